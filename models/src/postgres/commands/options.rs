//! The storage options of tables and indexes: `WITH (..)`, `SET (..)` and `RESET (..)`.

use pgsim_workload::Refusal;
use pgsim_workload::sql::Options;

use crate::postgres::Backend;
use crate::postgres::btree::Shape;
use crate::postgres::catalog::Table;

#[derive(Clone, Copy)]
enum Takes {
    Switch,
    SwitchOrAuto,
    Number(f64, f64),
}

const COUNT: Takes = Takes::Number(-1.0, i32::MAX as f64);
const FACTOR: Takes = Takes::Number(0.0, 100.0);
const FILLFACTOR: Takes = Takes::Number(10.0, 100.0);

/// Each option, what it takes, and whether a mechanism reads it.
type Known = &'static [(&'static str, Takes, bool)];

const OF_TABLES: Known = &[
    ("autovacuum_analyze_scale_factor", FACTOR, true),
    ("autovacuum_analyze_threshold", COUNT, true),
    ("autovacuum_enabled", Takes::Switch, true),
    ("autovacuum_freeze_max_age", COUNT, false),
    ("autovacuum_freeze_min_age", COUNT, false),
    ("autovacuum_freeze_table_age", COUNT, false),
    ("autovacuum_multixact_freeze_max_age", COUNT, false),
    ("autovacuum_multixact_freeze_min_age", COUNT, false),
    ("autovacuum_multixact_freeze_table_age", COUNT, false),
    ("autovacuum_vacuum_cost_delay", Takes::Number(-1.0, 100.0), true),
    ("autovacuum_vacuum_cost_limit", Takes::Number(1.0, 10_000.0), true),
    ("autovacuum_vacuum_insert_scale_factor", FACTOR, true),
    ("autovacuum_vacuum_insert_threshold", COUNT, true),
    ("autovacuum_vacuum_max_threshold", COUNT, true),
    ("autovacuum_vacuum_scale_factor", FACTOR, true),
    ("autovacuum_vacuum_threshold", COUNT, true),
    ("enable_warm", Takes::Switch, true),
    ("fillfactor", FILLFACTOR, true),
    ("log_autovacuum_min_duration", COUNT, false),
    ("oids", Takes::Switch, false),
    ("parallel_workers", Takes::Number(0.0, 1024.0), false),
    ("toast_tuple_target", Takes::Number(128.0, 8160.0), true),
    ("user_catalog_table", Takes::Switch, false),
    ("vacuum_index_cleanup", Takes::SwitchOrAuto, true),
    ("vacuum_max_eager_freeze_failure_rate", Takes::Number(0.0, 1.0), false),
    ("vacuum_truncate", Takes::Switch, true),
    ("wal_delta", Takes::Switch, true), // No release has it: it came with the pgrb patch.
];

const OF_BTREES: Known = &[
    ("deduplicate_items", Takes::Switch, true),
    ("fillfactor", FILLFACTOR, true),
    ("vacuum_cleanup_index_scale_factor", Takes::Number(0.0, 1e10), false),
];

/// The value in one spelling: a switch is `true` or `false`.
fn read(name: &str, takes: Takes, value: &str) -> Result<String, Refusal> {
    let word = value.trim().to_ascii_lowercase();
    let (value, wanted) = match takes {
        Takes::Number(min, max) => {
            let number = word.parse::<f64>().ok().filter(|it| (min..=max).contains(it));
            (number.map(|it| it.to_string()), format!("a number from {min} to {max}"))
        }
        Takes::SwitchOrAuto if word == "auto" => return Ok(word),
        _ => match word.as_str() {
            "on" | "true" | "t" | "yes" | "y" | "1" => return Ok("true".into()),
            "off" | "false" | "f" | "no" | "n" | "0" => return Ok("false".into()),
            _ => (None, "on or off".into()),
        },
    };
    value.ok_or_else(|| {
        Refusal::new(
            format!("invalid value \"{word}\" for option {name}"),
            format!("give {wanted}"),
        )
    })
}

fn checked(me: &Backend<'_>, known: Known, options: &Options) -> Result<Options, Refusal> {
    let check = |(name, value): &(String, String)| {
        let own = name.strip_prefix("toast.").unwrap_or(name);
        let (_, takes, is_read) = known.iter().find(|option| option.0 == own).ok_or_else(|| {
            Refusal::unknown("storage option", name, known.iter().map(|option| option.0))
        })?;
        let is_read = *is_read && (own != "enable_warm" || me.features().warm);
        if !is_read || own != name && !own.contains("vacuum") {
            me.db_mut().note(format!("the storage option {name} has no effect"));
        }
        Ok((name.clone(), read(name, *takes, value)?))
    };
    options.iter().map(check).collect()
}

fn percent(value: &str) -> u8 {
    value.parse::<f64>().map_or(100, |it| it.round_ties_even() as u8)
}

pub fn set_on_table(me: &Backend<'_>, table: &mut Table, options: &Options) -> Result<(), Refusal> {
    for (name, value) in checked(me, OF_TABLES, options)? {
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
    for (name, value) in checked(me, OF_BTREES, options)? {
        match name.as_str() {
            "fillfactor" => shape.fillfactor = percent(&value),
            "deduplicate_items" => shape.deduplicate = value == "true",
            _ => {}
        }
    }
    Ok(())
}
