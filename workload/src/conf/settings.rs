//! The values of one release's settings.
#![allow(unused_variables)]

use super::{Definition, Release};
use crate::Refusal;

/// A release's defaults and the changes made to them. Cheap to clone.
///
/// Names are matched in any case. A getter gives `None` for a setting that the release lacks or
/// that is of another type. Getters search by name, so keep them out of inner loops.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    release: Release,
}

impl Settings {
    /// The settings of a cluster that `initdb` has just made.
    pub fn defaults(release: Release) -> Self {
        Self { release }
    }
    pub fn release(&self) -> Release {
        self.release
    }
    /// Changes a setting as `postgresql.conf` or `ALTER SYSTEM` would.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Refusal> {
        todo!()
    }
    /// Changes a setting as `SET` would, refusing those that a session cannot change.
    pub fn set_in_session(&mut self, name: &str, value: &str) -> Result<(), Refusal> {
        todo!()
    }
    /// Gives a setting the value that it has in `base`, as `RESET` does.
    pub fn reset(&mut self, name: &str, base: &Self) -> Result<(), Refusal> {
        todo!()
    }
    pub fn bool(&self, name: &str) -> Option<bool> {
        todo!()
    }
    /// A size in bytes; `None` also for the -1 that means "automatic" or "no limit".
    pub fn bytes(&self, name: &str) -> Option<u64> {
        todo!()
    }
    /// A time in microseconds; `None` also for the -1 that means "off" or "inherit".
    pub fn duration(&self, name: &str) -> Option<u64> {
        todo!()
    }
    /// Any number, in the setting's own unit.
    pub fn real(&self, name: &str) -> Option<f64> {
        todo!()
    }
    /// A whole number in the setting's own unit: `shared_buffers` gives pages.
    pub fn integer(&self, name: &str) -> Option<i64> {
        todo!()
    }
    /// A string, or an enum's value under its usual name (`true` gives `on`).
    pub fn text(&self, name: &str) -> Option<&str> {
        todo!()
    }
    /// Any setting as `SHOW` prints it, such as `128MB`.
    pub fn show(&self, name: &str) -> Option<String> {
        todo!()
    }
    /// The names that were set, in lower case and alphabetical order.
    pub fn changed(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }
    /// Every setting of the release, in alphabetical order.
    pub fn definitions(&self) -> impl Iterator<Item = &'static Definition> {
        std::iter::empty()
    }
}
