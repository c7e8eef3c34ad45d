//! A sentence of a lesson, and the checks on the simulation that it rests on.
//!
//! A check reads `METRIC @ POINT < NUMBER` or `METRIC @ POINT / POINT > NUMBER`. A point is the
//! knob's value, then the switch's if there is one. It stands for the mean of its replicates, or
//! after `min` or `max` for their extreme. Besides the metrics of experiments there is
//! `share.CAUSE`, a [cause's](super::verdict) share of the clients' time.

use pgsim_experiments::{Metric, Run, Spread, significant};
use pgsim_models::Outcome;
use pgsim_workload::Refusal;
use serde::{Deserialize, Serialize};

use super::setup::{Knob, Setup};
use super::verdict::{self, CAUSES};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub says: String,
    #[serde(skip_serializing)]
    checks: Vec<String>,
}

/// A run of the curve, by its places among the knob's and the switch's values.
pub type Sample = ((usize, usize), Outcome);

pub struct Evidence {
    pub holds: bool,
    /// The check, and the figure that was found.
    pub text: String,
}

enum Quantity {
    Metric(Metric),
    Share(&'static str),
}

struct Operand {
    place: (usize, usize),
    pick: fn(Spread) -> f64,
}

struct Check {
    quantity: Quantity,
    above: Operand,
    below: Option<Operand>,
    is_upper_bound: bool,
    bound: f64,
}

impl Operand {
    fn read(text: &str, setup: &Setup) -> Result<Self, Refusal> {
        let mut words = text.split_whitespace().peekable();
        let pick: fn(Spread) -> f64 = match words.next_if(|word| ["min", "max"].contains(word)) {
            Some("min") => |it| it.min,
            Some(_) => |it| it.max,
            None => |it| it.mean,
        };
        let mut place = |knob: &Knob| {
            let word = words.next().unwrap_or_default();
            let place = knob.values.iter().position(|value| value == word);
            place.ok_or_else(|| Refusal::unknown("value", word, &knob.values))
        };
        Ok(Self { place: (place(&setup.x)?, setup.series.as_ref().map_or(Ok(0), place)?), pick })
    }

    fn value(&self, quantity: &Quantity, samples: &[Sample]) -> f64 {
        let value = |(_, outcome): &Sample| match quantity {
            Quantity::Metric(metric) => Run::new(Vec::new(), 1, 0, outcome).value(metric),
            Quantity::Share(cause) => Some(verdict::share(outcome, cause)),
        };
        let own = samples.iter().filter(|(place, _)| *place == self.place);
        Spread::of(own.filter_map(value)).map_or(f64::NAN, self.pick)
    }
}

impl Check {
    fn read(text: &str, setup: &Setup) -> Result<Self, Refusal> {
        let malformed = || {
            let remedy = "write it as \"tps @ 256 / 128 < 1\"";
            Refusal::new(format!("cannot read the check \"{text}\""), remedy)
        };
        let (quantity, rest) = text.split_once(" @ ").ok_or_else(malformed)?;
        let (points, bound) = rest.split_once(['<', '>']).ok_or_else(malformed)?;
        let (above, below) =
            points.split_once(" / ").map_or((points, None), |it| (it.0, Some(it.1)));
        let causes = || CAUSES.iter().map(|cause| cause.name);
        let quantity = match quantity.strip_prefix("share.") {
            Some(name) => Quantity::Share(
                causes()
                    .find(|it| *it == name)
                    .ok_or_else(|| Refusal::unknown("cause", name, causes()))?,
            ),
            None => Quantity::Metric(Metric::read(quantity)?),
        };
        Ok(Self {
            quantity,
            above: Operand::read(above, setup)?,
            below: below.map(|text| Operand::read(text, setup)).transpose()?,
            is_upper_bound: rest.contains('<'),
            bound: bound.trim().parse().map_err(|_| malformed())?,
        })
    }
}

impl Claim {
    pub fn validate(&self, setup: &Setup) -> Result<(), Refusal> {
        if self.checks.is_empty() {
            return Err(Refusal::new(format!("nothing checks \"{}\"", self.says), "add a check"));
        }
        self.checks.iter().try_for_each(|check| Check::read(check, setup).map(drop))
    }

    pub fn test(&self, setup: &Setup, samples: &[Sample]) -> Result<Vec<Evidence>, Refusal> {
        let test = |text: &String| {
            let check = Check::read(text, setup)?;
            let value = |operand: &Operand| operand.value(&check.quantity, samples);
            let found = value(&check.above) / check.below.as_ref().map_or(1.0, value);
            Ok(Evidence {
                holds: if check.is_upper_bound { found < check.bound } else { found > check.bound },
                text: format!("{text}: found {}", significant(found)),
            })
        };
        self.checks.iter().map(test).collect()
    }
}
