//! What `--explain` prints.

use pgsim_experiments::grouped;
use pgsim_models::trace::{Explained, Step};

use super::abridged;

const LONGEST_STATEMENT: usize = 76;
/// A step's further costs are summed.
const MOST_COSTS: usize = 6;
const BETWEEN_STEPS: &str = "(outside the backend: pgbench, sleeps, wake-ups and queues)";

pub fn text(transactions: &[Explained]) -> String {
    if transactions.is_empty() {
        return "\nNo transaction both began and succeeded in the measured part: none to explain.\n"
            .to_owned();
    }
    transactions.iter().map(transaction).collect()
}

fn micros(millis: f64) -> String {
    grouped(1e3 * millis, 1)
}

fn transaction(it: &Explained) -> String {
    let Explained { rank, client, start, latency_ms, retries, steps } = it;
    let tries = if *retries > 0 { format!(" in {} tries", retries + 1) } else { String::new() };
    let mut text = format!(
        "\nThe {rank} transaction: {latency_ms:.3} ms{tries}, by client {client} at {start:.6} s\n"
    );
    let row =
        |at: &str, took: f64, what: &str| format!("  {at:>12}  {:>12}  {what}\n", micros(took));
    text += &format!("  {:>12}  {:>12}  step\n", "at (µs)", "took (µs)");
    for step in steps {
        text += &row(&micros(step.start_ms), step.ms, &abridged(&step.text, LONGEST_STATEMENT));
        text.extend(details(step).iter().map(|line| format!("{:30}{line}\n", "")));
    }
    text + &row("", latency_ms - steps.iter().map(|step| step.ms).sum::<f64>(), BETWEEN_STEPS)
}

fn details(step: &Step) -> Vec<String> {
    let waits = step.waits.iter().map(|(name, ms)| (format!("waiting for {name}"), *ms));
    let mut costs: Vec<_> =
        waits.chain(step.cpu.iter().map(|(name, ms)| ((*name).to_owned(), *ms))).collect();
    costs.sort_by(|a, b| b.1.total_cmp(&a.1));
    if costs.len() > MOST_COSTS + 1 {
        let rest = costs.split_off(MOST_COSTS);
        costs.push((format!("{} smaller costs", rest.len()), rest.iter().map(|it| it.1).sum()));
    }
    let mut lines: Vec<_> =
        costs.iter().map(|(name, ms)| format!("{:>11}  {name}", micros(*ms))).collect();
    let records: Vec<_> = step.wal.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    lines.extend((!records.is_empty()).then(|| format!("{:>11}  {}", "WAL", records.join(", "))));
    lines
}
