//! A real run beside its simulation.

use pgsim_experiments::{grouped, significant};
use pgsim_models::Outcome;
use serde_json::{Value, json};

use crate::columns;

/// What is compared, as paths of the JSON. A figure that is 0 on both sides is left out.
const OVERALL: [&str; 17] = [
    "tps",
    "latency_ms.mean",
    "latency_ms.p50",
    "latency_ms.p95",
    "latency_ms.p99",
    "lag_ms.mean",
    "transactions",
    "failed",
    "retries",
    "skipped",
    "late",
    "checkpoints",
    "wal.records",
    "wal.fpi",
    "wal.bytes",
    "wal.bytes_per_transaction",
    "sort.space_kb",
];
const OF_RELATIONS: [&str; 8] = [
    "pages_before",
    "pages",
    "blks_read",
    "n_tup_ins",
    "n_tup_upd",
    "n_tup_del",
    "hot_percent",
    "autovacuum_count",
];
/// A wait with a smaller share on both sides is left out.
const LEAST_PERCENT: f64 = 1.0;

pub fn comparison(real: &Value, outcome: &Outcome) -> String {
    let (simulated, run) = (json!(outcome), &outcome.run);
    let at = |path: &[&str]| {
        [real, &simulated].map(|side| path.iter().fold(side, |part, key| &part[*key]).as_f64())
    };
    let overall = OVERALL.map(|path| row(path, at(&Vec::from_iter(path.split('.')))));
    let relations = outcome.relations.keys().flat_map(|name| {
        OF_RELATIONS.map(|key| row(&format!("{name}.{key}"), at(&["relations", name, key])))
    });
    let sections = [
        table("", overall),
        table("relation", relations),
        table("latency (ms)", latencies(real, outcome)),
        table("tps until", intervals(real, outcome)),
        waits(real, outcome),
    ];
    let server = real["run"]["server"].as_str().unwrap_or_default();
    let mut text =
        format!("PostgreSQL {server} on this machine, beside its simulation on {}\n", run.hardware);
    if run.transactions_per_client.is_none() && run.rate.is_none() {
        text += "Under -T the counts follow the throughput; -t compares them like for like.\n";
    }
    sections.into_iter().flatten().fold(text, |text, section| text + "\n" + &section)
}

fn row(name: &str, [real, simulated]: [Option<f64>; 2]) -> Option<Vec<String>> {
    let (real, simulated) = real.zip(simulated).filter(|both| *both != (0.0, 0.0))?;
    let number = |it: f64| if it.fract() == 0.0 { grouped(it, 0) } else { significant(it) };
    let error = if real > 0.0 {
        format!("{:+.1}%", 100.0 * (simulated / real - 1.0))
    } else {
        String::new()
    };
    Some(vec![name.to_owned(), number(real), number(simulated), error])
}

fn table(heading: &str, rows: impl IntoIterator<Item = Option<Vec<String>>>) -> Option<String> {
    let rows: Vec<_> = rows.into_iter().flatten().collect();
    (!rows.is_empty()).then(|| columns::table(&[heading, "real", "simulated", "error"], &rows, 1))
}

/// Each of several scripts, and under `-r` each statement.
fn latencies(real: &Value, outcome: &Outcome) -> Vec<Option<Vec<String>>> {
    let mut rows = Vec::new();
    for (number, script) in outcome.scripts.iter().enumerate() {
        let real = &real["scripts"][number];
        if outcome.scripts.len() > 1 {
            rows.push(row(
                &script.name,
                [real["latency_ms"]["mean"].as_f64(), Some(script.latency_ms.mean)],
            ));
        }
        let commands =
            real["statements"].as_array().filter(|it| it.len() == script.statements.len());
        for (real, command) in commands.into_iter().flatten().zip(&script.statements) {
            let text: String = command.text.chars().take(60).collect();
            let both = [real["latency_ms"].as_f64(), Some(command.latency_ms)];
            rows.push(row(&text, both).filter(|_| !text.starts_with('\\')));
        }
    }
    rows
}

fn intervals(real: &Value, outcome: &Outcome) -> Vec<Option<Vec<String>>> {
    let both = real["timeline"].as_array().into_iter().flatten().zip(&outcome.timeline);
    both.map(|(real, it)| {
        row(&format!("{} s", it.seconds), [real["tps"].as_f64(), Some(it.clients.tps)])
    })
    .collect()
}

/// Shares of the clients' time, told apart no further than the server does.
fn waits(real: &Value, outcome: &Outcome) -> Option<String> {
    let real = real["wait_events"].as_object().filter(|events| !events.is_empty())?;
    let mut seconds = std::collections::BTreeMap::<&str, [f64; 2]>::new();
    for (event, time) in real {
        seconds.entry(event).or_default()[0] += time.as_f64()?;
    }
    for (event, time) in &outcome.wait_events {
        let event = match event.as_str() {
            "CPU:runnable" => "CPU",
            "Idle" => "Client:ClientRead",
            other => other,
        };
        seconds.entry(event).or_default()[1] += time;
    }
    let all = [0, 1].map(|side| seconds.values().map(|both| both[side]).sum::<f64>());
    let share = |(event, both): (&str, [f64; 2])| {
        (event.to_owned(), [0, 1].map(|side| 100.0 * super::ratio(both[side], all[side])))
    };
    let mut shares: Vec<_> =
        seconds.into_iter().map(share).filter(|(_, [a, b])| a.max(*b) >= LEAST_PERCENT).collect();
    shares.sort_by(|a, b| b.1[0].total_cmp(&a.1[0]));
    let line = |(event, [real, simulated]): (String, [f64; 2])| {
        vec![event, format!("{real:.0}%"), format!("{simulated:.0}%")]
    };
    let rows: Vec<_> = shares.into_iter().map(line).collect();
    Some(columns::table(&["wait event", "real, sampled", "simulated"], &rows, 1))
}
