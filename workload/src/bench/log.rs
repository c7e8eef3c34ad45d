//! `-l`, and the flags that shape the log.

use super::flags::{self, Given};
use crate::Refusal;

/// How transactions are logged.
#[derive(Clone, Debug, PartialEq)]
pub struct LogOptions {
    /// The start of each file's name.
    pub prefix: String,
    /// With this, a line sums up an interval.
    pub aggregate_seconds: Option<u32>,
    /// With this, only that share of the transactions is logged.
    pub sampling_rate: Option<f64>,
}

impl LogOptions {
    /// `None` without `-l`.
    pub(super) fn read(given: &[Given]) -> Result<Option<Self>, Refusal> {
        let last = |name| flags::last(given, name);
        let (prefix, interval, rate) =
            (last("log-prefix"), last("aggregate-interval"), last("sampling-rate"));
        if last("log").is_none() {
            let stray = prefix.or(interval).or(rate);
            let refuse = |flag: &Given| flag.refuse("there is no log to apply this to", "add -l");
            return stray.map(refuse).map_or(Ok(None), Err);
        }
        if let (Some(_), Some(rate)) = (interval, rate) {
            return Err(rate.refuse("a log is either sampled or summed up", "keep one of the two"));
        }
        let seconds =
            |flag: &Given| flag.number(|it| *it > 0, "give a whole number of seconds, from 1");
        let share = |flag: &Given| {
            flag.number(|it| *it > 0.0 && *it <= 1.0, "give a share above 0 and up to 1")
        };
        let aggregate_seconds: Option<u32> = interval.map(seconds).transpose()?;
        if let Some((flag, interval)) = interval.zip(aggregate_seconds)
            && let Some(time) = last("time").and_then(|it| it.value.trim().parse::<u32>().ok())
            && !time.is_multiple_of(interval)
        {
            let message =
                format!("the duration ({time}) is no multiple of the interval ({interval})");
            return Err(flag.refuse(message, "give an interval that divides -T"));
        }
        Ok(Some(Self {
            prefix: prefix.map_or("pgbench_log", |flag| &flag.value).to_owned(),
            aggregate_seconds,
            sampling_rate: rate.map(share).transpose()?,
        }))
    }
}
