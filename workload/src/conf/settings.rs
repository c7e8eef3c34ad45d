//! The values of one release's settings.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::value::{BYTES, MICROSECONDS, Units, Value};
use super::{Context, Definition, Kind, Release, catalogue};
use crate::Refusal;

type Values = BTreeMap<String, Value>;

/// A release's defaults and the changes made to them. Cheap to clone.
///
/// Names are matched in any case. A getter gives `None` for a setting that the release lacks or
/// that is of another type. Getters search by name, so keep them out of inner loops.
///
/// ```
/// use pgsim_workload::{Release, Settings};
///
/// let mut settings = Settings::defaults(Release::V14);
/// settings.set("shared_buffers", "1.5GB")?;
/// assert_eq!(settings.integer("shared_buffers"), Some(196_608));
/// assert_eq!(settings.duration("checkpoint_timeout"), Some(300_000_000));
/// # Ok::<(), pgsim_workload::Refusal>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    release: Release,
    changes: Arc<Values>,
}

impl Settings {
    /// The settings of a cluster that `initdb` has just made.
    pub fn defaults(release: Release) -> Self {
        Self { release, changes: Arc::default() }
    }

    pub fn release(&self) -> Release {
        self.release
    }

    /// Changes a setting as `postgresql.conf` or `ALTER SYSTEM` would. A name with a dot in it is
    /// an extension's or an application's, and takes any text.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Refusal> {
        let name = name.to_ascii_lowercase();
        let value = match self.known(&name)? {
            Some(Definition { context: Context::Fixed, .. }) => {
                return Err(Refusal::new(format!("{name} cannot be changed"), "leave it out"));
            }
            Some(definition) => definition.parse(value, self.release)?,
            None => Value::Text(value.into()),
        };
        Arc::make_mut(&mut self.changes).insert(name, value);
        Ok(())
    }

    /// Refuses a unit in the wrong case, as the server does and [`Self::set`] does not.
    pub fn check_case(&self, name: &str, value: &str) -> Result<(), Refusal> {
        self.definition(name).map_or(Ok(()), |definition| definition.check_case(value))
    }

    /// Changes a setting as `SET` would, refusing those that a session cannot change.
    pub fn set_in_session(&mut self, name: &str, value: &str) -> Result<(), Refusal> {
        match self.definition(name) {
            Some(Definition {
                name,
                context: Context::Initdb | Context::Start | Context::Reload,
                ..
            }) => Err(Refusal::new(
                format!("SET cannot change {name}"),
                format!("put it in the --conf file, or use --set conf.{name}=VALUE"),
            )),
            _ => self.check_case(name, value).and_then(|()| self.set(name, value)),
        }
    }

    /// Gives a setting the value that it has in `base`, as `RESET` does.
    pub fn reset(&mut self, name: &str, base: &Self) -> Result<(), Refusal> {
        let name = name.to_ascii_lowercase();
        self.known(&name)?;
        let changes = Arc::make_mut(&mut self.changes);
        match base.changes.get(&name) {
            Some(value) => changes.insert(name, value.clone()),
            None => changes.remove(&name),
        };
        Ok(())
    }

    /// A switch, or whether an enum that can be `off` is anything else. That covers a setting such
    /// as `wal_compression`, which is a switch in some releases and an enum in others.
    pub fn bool(&self, name: &str) -> Option<bool> {
        match (self.value(name)?, &self.definition(name)?.kind) {
            (Value::Bool(on), _) => Some(*on),
            (Value::Text(text), Kind::Enum(values)) if values.contains(&"off") => {
                Some(&**text != "off")
            }
            _ => None,
        }
    }

    /// A size in bytes; `None` also for the -1 that means "automatic" or "no limit".
    pub fn bytes(&self, name: &str) -> Option<u64> {
        self.amount(name, BYTES)
    }

    /// A time in microseconds; `None` also for the -1 that means "off" or "inherit".
    /// `commit_delay` counts as one, though the server gives it no unit.
    pub fn duration(&self, name: &str) -> Option<u64> {
        if name.eq_ignore_ascii_case("commit_delay") {
            return self.real(name).map(|micros| micros as u64);
        }
        self.amount(name, MICROSECONDS)
    }

    /// Any number, in the setting's own unit.
    pub fn real(&self, name: &str) -> Option<f64> {
        match self.value(name)? {
            Value::Number(number) => Some(*number),
            _ => None,
        }
    }

    /// A whole number in the setting's own unit: `shared_buffers` gives pages.
    pub fn integer(&self, name: &str) -> Option<i64> {
        let is_integer = matches!(self.definition(name)?.kind, Kind::Integer { .. });
        self.real(name).filter(|_| is_integer).map(|number| number as i64)
    }

    /// A string, or an enum's value under its usual name (`true` gives `on`).
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.value(name)? {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Any setting as `SHOW` prints it, such as `128MB`.
    pub fn show(&self, name: &str) -> Option<String> {
        match self.definition(name) {
            Some(definition) => Some(definition.show(self.value(name)?)),
            None => self.text(name).map(str::to_owned),
        }
    }

    /// The names that were set, in lower case and alphabetical order.
    pub fn changed(&self) -> impl Iterator<Item = &str> {
        self.changes.keys().map(String::as_str)
    }

    /// Every setting of the release, in alphabetical order.
    pub fn definitions(&self) -> impl Iterator<Item = &'static Definition> + use<> {
        catalogue::definitions(self.release).iter()
    }

    pub fn definition(&self, name: &str) -> Option<&'static Definition> {
        catalogue::find(self.release, &name.to_ascii_lowercase())
    }

    /// The definition of a lower-case name; `None` for a custom one.
    fn known(&self, name: &str) -> Result<Option<&'static Definition>, Refusal> {
        let is_custom = name.contains('.') && !name.split('.').any(str::is_empty);
        match catalogue::find(self.release, name) {
            None if !is_custom => Err(catalogue::unknown(self.release, name)),
            found => Ok(found),
        }
    }

    fn value(&self, name: &str) -> Option<&Value> {
        let name = name.to_ascii_lowercase();
        self.changes.get(&name).or_else(|| default_values(self.release).get(&name))
    }

    fn amount(&self, name: &str, units: Units) -> Option<u64> {
        let size = self.definition(name)?.unit_size(units)?;
        let number = self.real(name).filter(|&number| number >= 0.0)?;
        Some((number * size as f64).round() as u64)
    }
}

fn default_values(release: Release) -> &'static Values {
    const COUNT: usize = Release::ALL.len();
    static BY_RELEASE: [OnceLock<Values>; COUNT] = [const { OnceLock::new() }; COUNT];
    BY_RELEASE[release as usize].get_or_init(|| {
        let default =
            |it: &Definition| Some((it.name.to_owned(), it.parse(it.default, release).ok()?));
        catalogue::definitions(release).iter().filter_map(default).collect()
    })
}
