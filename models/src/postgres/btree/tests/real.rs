//! Page counts and WAL against real servers. `measure.sh` took the figures in `measured.txt`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use super::*;

const MEASURED: &str = include_str!("measured.txt");
const ROWS_PER_PAGE: u16 = 185;

type KeyOf = fn(i64) -> Vec<Value>;

fn scattered(g: i64) -> i64 {
    (g * g * 7919 + g * 104_729) % 1_000_000_007
}

fn index(name: &str) -> (Shape, KeyOf) {
    let bigint = Shape::on(vec![Type::Int8]);
    let unique = |types| Shape { unique: true, ..Shape::on(types) };
    match name {
        "ascending" => (primary_key(), |g| vec![g.into()]),
        "descending" => {
            let order = vec![Order { descending: true, nulls_first: true }];
            (Shape { order, fillfactor: 70, ..bigint }, |g| vec![g.into()])
        }
        "random" => (bigint, |g| vec![scattered(g).into()]),
        "five" => (bigint, |g| vec![(scattered(g) % 5).into()]),
        "thousand" => (bigint, |g| vec![Some(scattered(g) % 1000).filter(|key| *key != 0).into()]),
        "composite" => {
            (unique(vec![Type::Int4, Type::Int8]), |g| vec![(g % 20).into(), (g / 20).into()])
        }
        "text" => (Shape::on(vec![Type::Text]), |g| {
            vec![format!("{}{}", "x".repeat(scattered(g) as usize % 40), scattered(g)).into()]
        }),
        "wide" => (Shape::on(vec![Type::Text, Type::Int8]), |g| {
            vec![format!("{:0200}", g / 700).into(), (g % 7).into()]
        }),
        "covering" => {
            let types = vec![Type::Int8, Type::Int8];
            (Shape { types, ..unique(vec![Type::Int8]) }, |g| vec![scattered(g).into(), g.into()])
        }
        _ => unreachable!("{name} is not in measure.sh"),
    }
}

/// The rows of these heap pages.
fn rows(pages: Range<i64>) -> Range<i64> {
    pages.start * i64::from(ROWS_PER_PAGE)..pages.end * i64::from(ROWS_PER_PAGE)
}

/// Where the heap's `n`th row version is. No step fills a hole, so each one goes at the end.
fn version(n: i64) -> Tid {
    let per_page = i64::from(ROWS_PER_PAGE);
    Tid { block: (n / per_page) as u32, offset: 1 + (n % per_page) as u16 }
}

/// The index's pages and the WAL since the last call, as `measure.sh` prints them.
fn report(client: &mut Client) -> String {
    client.tree.check();
    let mut totals = BTreeMap::<_, (u32, u32)>::new();
    for record in client.log.drain(..) {
        let total = totals.entry(record.kind.name().trim_start_matches("Btree/")).or_default();
        *total = (total.0 + 1, total.1 + record.size(|_| false).total());
    }
    let mut line = client.tree.pages().to_string();
    for (kind, (records, bytes)) in totals {
        write!(line, " {kind}={records}/{bytes}").unwrap();
    }
    line
}

/// A report for each step of `measure.sh`.
fn play(release: u32, name: &str, seed: u64) -> Vec<String> {
    let (shape, key_of) = index(name);
    let loaded = rows(0..60).map(|g| (key_of(g), version(g)));
    let mut client = Client::new(build(shape, rules(release), loaded));
    client.random = Seed(seed).stream("tree", 0);
    let mut reports = vec![report(&mut client)];
    let live = rows(60..160);
    for round in 0..4 {
        let moved = round * (live.end - live.start);
        for g in live.clone() {
            client.insert(&key_of(g), version(g + moved), round > 0);
        }
        reports.push(report(&mut client));
        client.heap.dead.extend((0..live.start + moved).map(version));
    }
    client.vacuum(quiet(100));
    reports.push(report(&mut client));
    client.tree.clean_up(quiet(101), &mut client.log);
    reports.push(report(&mut client));
    rows(160..220).for_each(|g| client.insert(&key_of(g), version(g), false));
    reports.push(report(&mut client));
    reports
}

/// The pages, records and bytes of a report.
fn totals(report: &str) -> [f64; 3] {
    let mut numbers = report.split([' ', '=', '/']).filter_map(|word| word.parse::<f64>().ok());
    let mut totals = [numbers.next().unwrap(), 0.0, 0.0];
    numbers.enumerate().for_each(|(at, number)| totals[1 + at % 2] += number);
    totals
}

/// For an index that cannot come out the same to the byte: how many of our runs to average, and the
/// error allowed in their totals.
fn allowance(rules: Rules, name: &str) -> Option<(u64, f64)> {
    match name {
        // The walk over duplicates is random, and two real runs differ by as much.
        "five" | "thousand" | "wide" if !rules.heap_tid_key => Some((4, 0.05)),
        // Of two equally good split points, the real server takes whichever its quicksort puts
        // first. Such ties are common among tuples of many lengths and among unmerged duplicates.
        "random" | "text" if rules.split_strategies => Some((1, 0.005)),
        "thousand" | "wide" if !rules.deduplication => Some((1, 0.005)),
        _ => None,
    }
}

fn is_close(real: &str, runs: &[&str], share: f64) -> bool {
    totals(real).into_iter().enumerate().all(|(at, real)| {
        let mean = runs.iter().map(|run| totals(run)[at]).sum::<f64>() / runs.len() as f64;
        (mean - real).abs() <= share * real
    })
}

fn assert_as_measured(label: &str, release: u32) {
    let lines: Vec<Vec<&str>> = MEASURED
        .lines()
        .map(|line| line.splitn(4, ' ').collect::<Vec<_>>())
        .filter(|fields| fields[0] == label)
        .collect();
    assert!(!lines.is_empty(), "{label} was not measured");
    let mut misses = String::new();
    for steps in lines.chunk_by(|a, b| a[1] == b[1]) {
        let name = steps[0][1];
        let allowance = allowance(rules(release), name);
        let seeds = 0..allowance.map_or(1, |(runs, _)| runs);
        let runs: Vec<_> = seeds.map(|seed| play(release, name, seed)).collect();
        for (at, fields) in steps.iter().enumerate() {
            let (step, real) = (fields[2], fields[3]);
            let ours: Vec<&str> = runs.iter().map(|run| run[at].as_str()).collect();
            let close = allowance.is_some_and(|(_, share)| is_close(real, &ours, share));
            // These releases read the index because the table has grown; see `BTree::clean_up`.
            let left_out = step == "recycle" && (11..=12).contains(&release);
            if ours != [real] && !close && !left_out {
                writeln!(misses, "{name}, {step}:\n  real {real}\n  ours {ours:?}").unwrap();
            }
        }
    }
    assert!(misses.is_empty(), "\n{misses}");
}

#[test]
fn pages_and_wal_are_those_of_release_9_6() {
    assert_as_measured("9.6", 9);
}

#[test]
fn pages_and_wal_are_those_of_release_11() {
    assert_as_measured("11", 11);
}

#[test]
fn pages_and_wal_are_those_of_release_12() {
    assert_as_measured("12", 12);
}

#[test]
fn pages_and_wal_are_those_of_release_13() {
    assert_as_measured("13", 13);
}

#[test]
fn pages_and_wal_are_those_of_release_14() {
    assert_as_measured("14", 14);
}

#[test]
fn pages_and_wal_are_those_of_release_18() {
    assert_as_measured("18", 18);
}
