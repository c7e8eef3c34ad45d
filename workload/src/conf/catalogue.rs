//! Every release's settings, as its `pg_settings` lists them after `initdb`.

/// One setting, as a range of releases defines it.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// In lower case.
    pub name: &'static str,
    pub kind: Kind,
    /// What a number without a unit counts, such as `8kB` or `ms`; empty for a plain number.
    pub unit: &'static str,
    /// The value after `initdb`, in `unit`s.
    pub default: &'static str,
    pub context: Context,
}

/// The values that a setting takes.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Bool,
    Integer { min: i64, max: i64 },
    Real { min: f64, max: f64 },
    Enum(Vec<&'static str>),
    Text,
}

/// When a setting can be changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// Never: it is fixed by the build or by `initdb`.
    Fixed,
    /// In the configuration, before the server starts.
    Start,
    /// In the configuration, by a reload.
    Reload,
    /// Also by `SET`.
    Session,
}
