//! A share of a sweep's runs, for spreading one experiment over several machines.

use std::fmt;
use std::str::FromStr;

use pgsim_workload::Refusal;
use serde::{Deserialize, Serialize};

use crate::Results;
use crate::results::run_count;

/// Of the shards that are missing.
const MOST_NAMED: usize = 50;

/// Every `count`th run, from the `index`th on. Neighbouring runs cost about the same, so shards do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Counted from 1.
    index: usize,
    count: usize,
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { index: 1, count: 1 };

    /// Every one of `count` shards.
    pub fn all(count: usize) -> impl Iterator<Item = Self> {
        (1..=count).map(move |index| Self { index, count })
    }

    pub(crate) fn is_valid(self) -> bool {
        (1..=self.count).contains(&self.index)
    }

    pub(crate) fn has(self, run: usize) -> bool {
        run % self.count == self.index - 1
    }

    /// Its runs, in a sweep that has `all`.
    pub(crate) fn runs(self, all: usize) -> impl ExactSizeIterator<Item = usize> {
        (self.index - 1..all).step_by(self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = |(index, count): (&str, &str)| {
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = text.split_once('/').and_then(read).filter(|shard| shard.is_valid());
        shard.ok_or_else(|| "write I/N, with I from 1 to N".to_owned())
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Results {
    /// Joins every shard of one experiment, in any order. Each comes with what to call it.
    pub fn merge(parts: Vec<(String, Results)>) -> Result<Self, Refusal> {
        let mut shards = Vec::new();
        for (name, mut part) in parts {
            let shard = part.shard.take().ok_or_else(|| {
                let remedy = "name only folders that `pgsim run --shard I/N` has written";
                Refusal::new(format!("{name} holds a whole experiment, not a shard"), remedy)
            })?;
            shards.push((shard, name, std::mem::take(&mut part.runs), part));
        }
        shards.sort_by_key(|(shard, ..)| shard.index);
        let (Shard { count, .. }, first, _, head) = shards
            .first()
            .ok_or_else(|| Refusal::new("there is nothing to merge", "name a shard"))?;
        let expected = head.to_json();
        for (shard, name, _, other) in &shards {
            if shard.count != *count || other.to_json() != expected {
                let remedy = "run every shard with the same pgsim, files, --set, --seed and N";
                let message = format!("{first} and {name} are not shards of one experiment");
                return Err(Refusal::new(message, remedy));
            }
        }
        if let Some([(shard, one, ..), (_, other, ..)]) =
            shards.array_windows().find(|[one, other]| one.0 == other.0)
        {
            return Err(Refusal::new(
                format!("{one} and {other} are both shard {shard}"),
                "keep one",
            ));
        }
        let is_missing =
            |index: &usize| shards.binary_search_by_key(index, |it| it.0.index).is_err();
        let mut missing: Vec<String> = (1..=*count)
            .filter(is_missing)
            .take(MOST_NAMED)
            .map(|it| format!("{it}/{count}"))
            .collect();
        let unnamed = count - shards.len() - missing.len();
        missing.extend((unnamed > 0).then(|| format!("{unnamed} more")));
        match &missing[..] {
            [] => {}
            [one] => {
                return Err(Refusal::new(
                    format!("shard {one} is missing"),
                    "run it, and name its folder too",
                ));
            }
            [most @ .., last] => {
                let message = format!("shards {} and {last} are missing", most.join(", "));
                return Err(Refusal::new(message, "run them, and name their folders too"));
            }
        }
        let mut whole = head.clone();
        let all = run_count(&whole.axes, whole.inputs.replicates).unwrap_or(0);
        let mut runs: Vec<_> = (shards.into_iter())
            .flat_map(|(shard, _, runs, _)| shard.runs(all).zip(runs))
            .collect();
        runs.sort_by_key(|(index, _)| *index);
        whole.runs = runs.into_iter().map(|(_, run)| run).collect();
        Ok(whole.completed())
    }
}
