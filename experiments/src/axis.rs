//! The swept parameters, and the values that parameters are given.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use pgsim_workload::Refusal;
use serde::{Deserialize, Serialize};

/// A swept parameter. Its first value is its baseline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    pub name: String,
    /// As `--set` would take them.
    pub values: Vec<String>,
    /// What a bare number counts; empty if unknown.
    #[serde(default)]
    pub unit: String,
    /// What legends and headings call the values, if the experiment says.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
}

impl Axis {
    pub(crate) fn new(name: &str, values: Vec<String>) -> Result<Self, Refusal> {
        if name == "seed" {
            let remedy = "each replicate has its own seed: set \"replicates\", and --seed";
            return Err(Refusal::new("the seed cannot be swept", remedy));
        }
        if values.is_empty() {
            return Err(Refusal::new(format!("\"{name}\" has no values"), "list at least one"));
        }
        let mut seen = BTreeSet::new();
        if let Some(again) = values.iter().find(|value| !seen.insert(as_switch(value))) {
            let remedy = "list each value once; \"replicates\" repeats a point";
            return Err(Refusal::new(format!("\"{name}\" has the value {again} twice"), remedy));
        }
        Ok(Self { name: name.to_owned(), values, ..Self::default() })
    }

    /// Where `value` is among the values. `on` finds `true`, and `off` finds `false`.
    pub fn find(&self, value: &str) -> Option<usize> {
        self.values.iter().position(|own| same_value(own, value))
    }

    /// Whether the values are names, with nothing in between them, rather than amounts or releases.
    pub fn is_nominal(&self) -> bool {
        let is_amount = |value: &String| {
            value.trim_end_matches(char::is_alphabetic).trim().parse::<f64>().is_ok()
        };
        !self.values.iter().all(is_amount)
    }

    /// The values as numbers, if they all are quantities. A release is a name, whatever it looks like.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        let number = |value: &String| value.parse().ok().filter(|n: &f64| n.abs() < 1e100);
        (self.name != "postgres").then(|| self.values.iter().map(number).collect()).flatten()
    }
}

/// A parameter with a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub name: String,
    pub value: String,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.value)
    }
}

/// A switch's value in PostgreSQL's spelling; any other value as it is.
pub(crate) fn as_switch(value: &str) -> &str {
    match value {
        "true" => "on",
        "false" => "off",
        other => other,
    }
}

pub(crate) fn same_value(a: &str, b: &str) -> bool {
    as_switch(a) == as_switch(b)
}
