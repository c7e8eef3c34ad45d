//! The storage options of tables and indexes: `WITH (..)`, `SET (..)` and `RESET (..)`.

use std::ops::RangeFrom;

use pgsim_workload::Release::{V9_5, V9_6, V11, V12, V13, V18};
use pgsim_workload::sql::Options;
use pgsim_workload::{Refusal, Release};

use crate::postgres::Backend;
use crate::postgres::btree::Shape;
use crate::postgres::catalog::Table;
use crate::postgres::datum::Type;

#[derive(Clone, Copy)]
enum Takes {
    Switch,
    SwitchOrAuto,
    Integer(i32, i32),
    Real(f64, f64),
}

const COUNT: Takes = Takes::Integer(0, i32::MAX);
const COUNT_OR_OFF: Takes = Takes::Integer(-1, i32::MAX);
const FACTOR: Takes = Takes::Real(0.0, 100.0);
const FILLFACTOR: Takes = Takes::Integer(10, 100);
const MIN_AGE: Takes = Takes::Integer(0, 1_000_000_000);

const fn age_from(least: i32) -> Takes {
    Takes::Integer(least, 2_000_000_000)
}

/// Each option, the releases that have it, what it takes, and whether a mechanism reads it.
type Known = &'static [(&'static str, RangeFrom<Release>, Takes, bool)];

/// These can also be given to a table's TOAST table, as `toast.NAME`.
const OF_VACUUM: Known = &[
    ("autovacuum_enabled", V9_5.., Takes::Switch, true),
    ("autovacuum_freeze_max_age", V9_5.., age_from(100_000), false),
    ("autovacuum_freeze_min_age", V9_5.., MIN_AGE, true),
    ("autovacuum_freeze_table_age", V9_5.., age_from(0), true),
    ("autovacuum_multixact_freeze_max_age", V9_5.., age_from(10_000), false),
    ("autovacuum_multixact_freeze_min_age", V9_5.., MIN_AGE, false),
    ("autovacuum_multixact_freeze_table_age", V9_5.., age_from(0), false),
    ("autovacuum_vacuum_cost_delay", V9_5.., Takes::Real(0.0, 100.0), true),
    ("autovacuum_vacuum_cost_limit", V9_5.., Takes::Integer(1, 10_000), true),
    ("autovacuum_vacuum_insert_scale_factor", V13.., FACTOR, true),
    ("autovacuum_vacuum_insert_threshold", V13.., COUNT_OR_OFF, true),
    ("autovacuum_vacuum_max_threshold", V18.., COUNT_OR_OFF, true),
    ("autovacuum_vacuum_scale_factor", V9_5.., FACTOR, true),
    ("autovacuum_vacuum_threshold", V9_5.., COUNT, true),
    ("log_autovacuum_min_duration", V9_5.., COUNT_OR_OFF, false),
    ("vacuum_index_cleanup", V12.., Takes::SwitchOrAuto, true),
    ("vacuum_max_eager_freeze_failure_rate", V18.., Takes::Real(0.0, 1.0), false),
    ("vacuum_truncate", V12.., Takes::Switch, true),
];

const OF_TABLES: Known = &[
    ("autovacuum_analyze_scale_factor", V9_5.., FACTOR, true),
    ("autovacuum_analyze_threshold", V9_5.., COUNT, true),
    ("fillfactor", V9_5.., FILLFACTOR, true),
    ("oids", V9_5.., Takes::Switch, false),
    ("parallel_workers", V9_6.., Takes::Integer(0, 1024), false),
    ("toast_tuple_target", V11.., Takes::Integer(128, 8160), true),
    ("user_catalog_table", V9_5.., Takes::Switch, false),
    // These came with the WARM and pgrb patches, which go with any release.
    ("enable_warm", V9_5.., Takes::Switch, true),
    ("wal_delta", V9_5.., Takes::Switch, true),
];

const OF_BTREES: Known = &[
    ("deduplicate_items", V13.., Takes::Switch, true),
    ("fillfactor", V9_5.., FILLFACTOR, true),
    ("vacuum_cleanup_index_scale_factor", V11.., Takes::Real(0.0, 1e10), false),
];

/// The value in one spelling: a switch is `true` or `false`.
fn read(name: &str, takes: Takes, value: &str) -> Result<String, Refusal> {
    let word = value.trim().to_ascii_lowercase();
    let within = |number: Option<f64>, min: f64, max: f64| {
        let number = number.filter(|it| (min..=max).contains(it));
        (number.map(|it| it.to_string()), format!("a number from {min} to {max}"))
    };
    let (value, wanted) = match takes {
        Takes::Integer(min, max) => {
            within(word.parse().ok().map(f64::round_ties_even), min.into(), max.into())
        }
        Takes::Real(min, max) => within(word.parse().ok(), min, max),
        Takes::SwitchOrAuto if word == "auto" => return Ok(word),
        Takes::Switch | Takes::SwitchOrAuto => {
            let switch = Type::Bool.parse(&word).ok().and_then(|it| it.as_bool());
            (switch.map(|it| it.to_string()), "on or off".into())
        }
    };
    value.ok_or_else(|| {
        Refusal::new(
            format!("invalid value \"{word}\" for option {name}"),
            format!("give {wanted}"),
        )
    })
}

/// An option that only other releases have is skipped, so that one dump serves for all of them.
fn checked(
    me: &Backend<'_>,
    (own, shared): (Known, Known),
    options: &Options,
) -> Result<Options, Refusal> {
    let (release, mut kept) = (me.settings().release(), Options::new());
    for (name, value) in options {
        let (bare, own) = name.strip_prefix("toast.").map_or((&**name, own), |it| (it, &[]));
        let known = || own.iter().chain(shared);
        let (_, releases, takes, is_read) = known()
            .find(|option| option.0 == bare)
            .ok_or_else(|| Refusal::unknown("storage option", name, known().map(|it| it.0)))?;
        let value = read(name, *takes, value)?;
        if !releases.contains(&release) {
            me.db_mut().note(format!(
                "{name} is skipped: PostgreSQL {release} has no such storage option"
            ));
            continue;
        } else if !is_read || bare == "enable_warm" && !me.features().warm {
            me.db_mut().note(format!("the storage option {name} has no effect"));
        }
        kept.push((name.clone(), value));
    }
    Ok(kept)
}

fn percent(value: &str) -> u8 {
    value.parse().expect("a fillfactor has been checked")
}

pub fn set_on_table(me: &Backend<'_>, table: &mut Table, options: &Options) -> Result<(), Refusal> {
    for (name, value) in checked(me, (OF_TABLES, OF_VACUUM), options)? {
        if table.partitioning.is_some() && name != "oids" {
            let message = "a partitioned table cannot have storage options";
            return Err(Refusal::new(message, "give them to its partitions"));
        }
        if name == "fillfactor" {
            table.fillfactor = percent(&value).into();
        }
        table.options.retain(|(set, _)| *set != name);
        table.options.push((name, value));
    }
    Ok(())
}

pub fn set_on_btree(me: &Backend<'_>, shape: &mut Shape, options: &Options) -> Result<(), Refusal> {
    for (name, value) in checked(me, (OF_BTREES, &[]), options)? {
        match name.as_str() {
            "fillfactor" => shape.fillfactor = percent(&value),
            "deduplicate_items" => shape.deduplicate = value == "true",
            _ => {}
        }
    }
    Ok(())
}
