//! `--trace` and its kin: the flags that watch a run.

use super::flags::{self, Given};
use crate::Refusal;

/// A year, as for every other time.
const MOST_SECONDS: f64 = 365.0 * 86_400.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TraceOptions {
    /// Where to write a window in Chrome's trace format.
    pub file: Option<String>,
    /// When that window opens, in seconds from the start of the measured part, and for how long.
    pub from: f64,
    pub seconds: Option<f64>,
    /// Where to write deadlocks as DOT.
    pub deadlocks: Option<String>,
    /// Go through the median and the slowest transaction.
    pub explain: bool,
}

impl TraceOptions {
    /// `None` if nothing is to be watched.
    pub(super) fn read(given: &[Given]) -> Result<Option<Self>, Refusal> {
        let last = |name| flags::last(given, name);
        let (file, from, length) = (last("trace"), last("trace-from"), last("trace-for"));
        if let (None, Some(stray)) = (file, from.or(length)) {
            return Err(stray.refuse("there is no trace to apply this to", "add --trace FILE"));
        }
        let seconds = |flag: &Given, least: f64| {
            let remedy = "give a number of seconds, such as 0.05";
            flag.number(|it| (least..=MOST_SECONDS).contains(it), remedy)
        };
        let options = Self {
            file: file.map(|flag| flag.value.clone()),
            from: from.map_or(Ok(0.0), |flag| seconds(flag, 0.0))?,
            seconds: length.map(|flag| seconds(flag, 1e-9)).transpose()?,
            deadlocks: last("deadlocks").map(|flag| flag.value.clone()),
            explain: last("explain").is_some(),
        };
        if let Some(flag) = file.filter(|_| options.file == options.deadlocks) {
            return Err(flag.refuse("--deadlocks names the same file", "give each its own"));
        }
        Ok((options != Self::default()).then_some(options))
    }
}
