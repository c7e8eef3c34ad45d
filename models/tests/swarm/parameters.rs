//! Settings, features and machines: some that bring rare paths within a short run's reach, and some
//! from anywhere in each parameter's range.

use std::sync::LazyLock;

use pgsim_models::{Parameter, machines, parameters, parse_seconds};
use pgsim_workload::conf::Kind;
use pgsim_workload::{Release, Settings};

use crate::dice::Dice;

static ALL: LazyLock<Vec<Parameter>> = LazyLock::new(parameters);
static MACHINES: LazyLock<Vec<String>> =
    LazyLock::new(|| machines().into_iter().map(|it| it.name).collect());

/// One time in how many each is set, and to what.
const PRESSURES: &[(u64, &str, &[&str])] = &[
    (2, "conf.shared_buffers", &["128kB", "256kB", "512kB", "1MB", "4MB"]),
    (1, "conf.deadlock_timeout", &["1ms", "5ms", "5ms", "100ms"]),
    (2, "conf.autovacuum_naptime", &["1s"]),
    (4, "conf.autovacuum_vacuum_cost_limit", &["1", "20"]),
    (4, "conf.checkpoint_timeout", &["30s"]),
    (4, "conf.vacuum_freeze_min_age", &["0", "10"]),
    (4, "conf.wal_buffers", &["32kB", "64kB"]),
    (3, "conf.synchronous_commit", &["off"]),
    (6, "conf.work_mem", &["64kB"]),
    (6, "conf.default_transaction_isolation", &["repeatable read"]),
    (3, "conf.enable_seqscan", &["off"]),
    (4, "feature.warm", &["on"]),
    (3, "feature.warm_chain_conversion", &["on"]),
    (5, "feature.cached_subxids", &["0", "1"]),
    (5, "feature.fast_path_slots", &["0", "2"]),
    (3, "engine.quantum", &["0", "1us", "10ms", "1s"]),
    (5, "hardware.cores_per_socket", &["1", "2"]),
    (4, "hardware.data_disk", &["hdd", "sata-ssd", "cloud"]),
    (6, "hardware.wal_disk", &["hdd", "consumer-nvme"]),
];

/// Flags for `pgsim bench`.
pub fn draw(seed: u64, release: Release) -> Vec<String> {
    let dice = &mut Dice::new(seed, "parameters");
    let mut chosen = vec![("hardware", dice.pick(&MACHINES))];
    for (odds, name, values) in PRESSURES {
        if dice.one_in(*odds) {
            chosen.push((name, dice.pick(values).into()));
        }
    }
    let settings = Settings::defaults(release);
    for (prefix, odds, most) in [
        ("feature.", 2, 20),
        ("conf.", 2, 8),
        ("hardware.", 2, 5),
        ("lock.", 3, 3),
        ("cost.", 8, 2),
        ("footprint.", 4, 1),
    ] {
        // Each parameter has dice of its own, so that a new one leaves most seeds as they were.
        let family = ALL.iter().filter(|it| it.name.starts_with(prefix));
        let mut family: Vec<_> = family.collect();
        family.sort_by_cached_key(|it| {
            Dice::new(seed, &format!("{} rank", it.name)).between(0, 1 << 32)
        });
        family.truncate(if dice.one_in(odds) { dice.between(1, most) as usize } else { 0 });
        for parameter in family {
            let value = value(&mut Dice::new(seed, &parameter.name), parameter, &settings);
            chosen.extend(value.map(|it| (&*parameter.name, it)));
        }
    }
    // An operation may take seconds and a run then days, in which autovacuum would look every second.
    if chosen.iter().any(|(name, _)| name.starts_with("cost.")) {
        chosen.push(("conf.autovacuum_naptime", "1h".into()));
    }
    chosen.iter().map(|(name, value)| format!("--set '{name}={value}'")).collect()
}

/// `None` for free text, for a setting that the release lacks, and for the one that turns off the
/// foreign keys that the judge relies on.
fn value(dice: &mut Dice, parameter: &Parameter, settings: &Settings) -> Option<String> {
    if let Some(name) = parameter.name.strip_prefix("conf.") {
        return Some(match &settings.definition(name)?.kind {
            _ if name == "session_replication_role" => return None,
            Kind::Bool => dice.pick(&["on", "off"]).into(),
            Kind::Integer { min, max } => dice.within(*min as f64, *max as f64).round().to_string(),
            Kind::Real { min, max } => format!("{:e}", dice.within(*min, *max)),
            Kind::Enum(values) => dice.pick(values).into(),
            Kind::Text => return None,
        });
    }
    let Some((low, high)) = parameter.range else {
        return Some(dice.pick(&parameter.unit.split('|').collect::<Vec<_>>()).into());
    };
    let mut draw = |read: fn(&str) -> f64| dice.within(read(low), read(high));
    Some(match &*parameter.unit {
        "time" => format!("{}ns", draw(|text| parse_seconds(text).unwrap() * 1e9).round()),
        "size" => format!("{}B", draw(bytes).round()),
        unit if unit == "count" || parameter.name.ends_with(".partitions") => {
            draw(|text| text.parse().unwrap()).round().to_string()
        }
        _ => draw(|text| text.parse().unwrap()).to_string(),
    })
}

fn bytes(text: &str) -> f64 {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let power = ["", "kB", "MB", "GB", "TB"].iter().position(|unit| *unit == &text[digits.len()..]);
    digits.parse::<f64>().unwrap() * (1_u64 << (10 * power.unwrap())) as f64
}
