//! The parameters `lock.NAME.hold` and `lock.NAME.partitions`, where any release's name will do.

use pgsim_workload::{Refusal, Release};

use super::{Range, parse_within};
use crate::accounts::Tranche;
use crate::postgres::lwlock::Tunings;

const HOLD: Range = ("0", "10000");
const PARTITIONS: Range = ("1", "1024");

/// `None` when `name` is not one of them.
pub fn set(tunings: &mut Tunings, name: &str, text: &str) -> Option<Result<(), Refusal>> {
    let (lock, field) = name.strip_prefix("lock.")?.split_once('.')?;
    let is_it = |tranche: &&Tranche| tranche.all_names().any(|it| it.eq_ignore_ascii_case(lock));
    let tuning = &mut tunings.0[*Tranche::ALL.iter().find(is_it)? as usize];
    Some(match field {
        "hold" => parse_within(text, Some(HOLD)).map(|hold| tuning.hold = hold),
        "partitions" => parse_within(text, Some(PARTITIONS)).map(|it| tuning.partitions = it),
        _ => return None,
    })
}

/// Each one's name, meaning and range. All are factors, and 1 changes nothing.
pub fn parameters(release: Release) -> impl Iterator<Item = (String, String, Range)> {
    Tranche::ALL.iter().map(move |tranche| tranche.name(release)).flat_map(|lock| {
        [
            (
                format!("lock.{lock}.hold"),
                format!("Scales the CPU time spent holding {lock}."),
                HOLD,
            ),
            (
                format!("lock.{lock}.partitions"),
                format!("Splits each {lock} lock into so many."),
                PARTITIONS,
            ),
        ]
    })
}
