//! The swept parameters, and the values that parameters are given.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use pgsim_workload::Refusal;
use serde::{Deserialize, Serialize};

/// The axis whose values are the names of variants.
pub(crate) const VARIANT: &str = "variant";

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
    /// The parameters that move with it, each with as many values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<Listed>,
}

/// A parameter with several values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub name: String,
    pub values: Vec<String>,
}

impl Axis {
    /// Refuses values that cannot be meant. A lone value that moves with the axis is for all of it.
    pub(crate) fn check(&mut self) -> Result<(), Refusal> {
        if self.has("seed") {
            let remedy = "each replicate has its own seed: set \"replicates\", and --seed";
            return Err(Refusal::new("the seed cannot be swept", remedy));
        }
        let Self { name, values, with, .. } = self;
        if values.is_empty() {
            return Err(Refusal::new(format!("\"{name}\" has no values"), "list at least one"));
        }
        let mut seen = BTreeSet::new();
        if let Some(again) = values.iter().find(|value| !seen.insert(as_switch(value))) {
            let remedy = "list each value once; \"replicates\" repeats a point";
            return Err(Refusal::new(format!("\"{name}\" has the value {again} twice"), remedy));
        }
        for other in with {
            if let [only] = &other.values[..] {
                other.values = vec![only.clone(); values.len()];
            } else if other.values.len() != values.len() {
                let message = format!(
                    "\"{}\" moves with \"{name}\", and lacks a value for each of its",
                    other.name
                );
                return Err(Refusal::new(
                    message,
                    format!("give \"{}\" {} values, or one for all", other.name, values.len()),
                ));
            }
        }
        Ok(())
    }

    /// Whether it sweeps the parameter, by itself or with another.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// Its own name, then those that move with it.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&*self.name).chain(self.with.iter().map(|other| &*other.name))
    }

    /// Each of those with its `at`th value.
    pub fn settings(&self, at: usize) -> impl Iterator<Item = (&str, &str)> {
        let lists = std::iter::once(&self.values).chain(self.with.iter().map(|it| &it.values));
        self.names().zip(lists.map(move |values| &*values[at]))
    }

    /// Gives one of its parameters other values. Where the axis keeps some of its own, they keep
    /// what moves with them; a new one has nothing until it is given something.
    pub(crate) fn replace(&mut self, name: &str, values: Vec<String>) {
        if let Some(other) = self.with.iter_mut().find(|other| other.name == name) {
            other.values = values;
            return;
        }
        let kept: Option<Vec<usize>> = values.iter().map(|value| self.find(value)).collect();
        for other in self.with.iter_mut().filter(|it| it.values.len() == self.values.len()) {
            let old = std::mem::take(&mut other.values);
            other.values.extend(kept.iter().flatten().map(|at| old[*at].clone()));
        }
        self.values = values;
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
        self.name == VARIANT || !self.values.iter().all(is_amount)
    }

    /// The values as numbers, if they all are quantities. A release is a name, whatever it looks like.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        let number = |value: &String| value.parse().ok().filter(|n: &f64| n.abs() < 1e100);
        (!["postgres", VARIANT].contains(&&*self.name))
            .then(|| self.values.iter().map(number).collect())
            .flatten()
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
