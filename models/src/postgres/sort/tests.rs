//! Holds the account to what EXPLAIN ANALYZE says on real servers.

use std::collections::BinaryHeap;

use super::*;
use crate::postgres::testing::parameters;

#[derive(Clone, Copy)]
struct Case {
    rows: i64,
    bigints: usize,
    /// The length of a last column of text, if there is one.
    text: usize,
    work_mem_kb: u64,
    limit: Option<u64>,
}

impl Case {
    /// The keys are those of `measure_sorts.py`.
    fn run(self, features: &Features) -> Summary {
        let (mut types, mut row) = (vec![Type::Int8; self.bigints], vec![0.into(); self.bigints]);
        if self.text > 0 {
            types.push(Type::Text);
            row.push("x".repeat(self.text).into());
        }
        let mut sort = Sort::new(features, self.work_mem_kb * 1024, &types, self.limit);
        let (length, mut best) = (sort.length_of(&types, &row), BinaryHeap::new());
        for key in (1..=self.rows).map(|n| n * 7919 % 10007) {
            if self.limit.is_none_or(|limit| best.len() < limit as usize) {
                best.extend(self.limit.map(|_| key));
                sort.put(length);
            } else {
                best.push(key);
                sort.put_beyond_bound(length, (best.pop() != Some(key)).then_some(length));
            }
        }
        sort.finish(None)
    }
}

/// Memory is exact. A file is within 2%, or a block for each of six tapes.
#[test]
fn every_release_reports_what_its_server_does() {
    let lines: Vec<Vec<&str>> = include_str!("measured.tsv")
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect())
        .collect();
    let mut misses = Vec::new();
    for release in lines.chunk_by(|a, b| a[0] == b[0]) {
        let features = parameters(release[0][0], &[]).features;
        for fields in release {
            let number = |field: usize| fields[field].parse::<u64>().unwrap();
            let case = Case {
                rows: number(1) as i64,
                bigints: number(2) as usize,
                text: number(3) as usize,
                work_mem_kb: number(4),
                limit: Some(number(5)).filter(|limit| *limit > 0),
            };
            let (summary, on_disk) = (case.run(&features), fields[6] == "Disk");
            let slack = if on_disk { (number(7) / 50).max(48) } else { 0 };
            if summary.on_disk != on_disk || summary.space_kb.abs_diff(number(7)) > slack {
                misses.push(format!("{}: {summary:?}", fields.join(" ")));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn the_reference_cases_have_their_measured_figures() {
    let cases = [
        ("18", 1_000_000, 1, 1024, 24_577),
        ("15", 10_000, 2, 64, 931),
        ("14", 1_000_000, 8, 1024, 165_202),
        ("18", 1_000_000, 16, 16, 135_040),
        ("14", 10_000, 32, 64, 5541),
        ("15", 10_000, 32, 64, 3275),
        ("17", 10_000, 32, 64, 3041),
    ];
    for (release, rows, bigints, work_mem_mb, space_kb) in cases {
        let case = Case { rows, bigints, text: 0, work_mem_kb: work_mem_mb * 1024, limit: None };
        assert_eq!(case.run(&parameters(release, &[]).features).space_kb, space_kb, "{release}");
    }
}

#[test]
fn runs_beyond_the_merge_order_take_further_passes() {
    let features = parameters("18", &[]).features;
    let passes = |work_mem_kb| {
        let summary =
            Case { rows: 100_000, bigints: 1, text: 0, work_mem_kb, limit: None }.run(&features);
        (summary.runs, summary.merge_passes)
    };
    // 24 bytes a value, and six runs to a merge.
    assert_eq!([4096, 1024, 128, 64].map(passes), [(0, 0), (3, 1), (19, 2), (37, 3)]);
}

fn page_faults(features: &Features, rows: i64, bigints: usize) -> u64 {
    let case = Case { rows, bigints, text: 0, work_mem_kb: 1 << 20, limit: None };
    case.run(features).page_faults(features, &mut Malloc::default())
}

/// `time_sorts.py` wrote the file. Holes in the heap get reused at a million rows.
#[test]
fn page_faults_are_those_that_the_kernel_counted() {
    for line in include_str!("timed.csv").lines().skip(1) {
        let fields: Vec<&str> = line.split(',').collect();
        let number = |field: usize| fields[field].parse::<u64>().unwrap();
        let features = parameters(fields[0], &[]).features;
        let faults = page_faults(&features, number(1) as i64, number(2) as usize);
        let percent = if number(1) > 10_000 { 10 } else { 3 };
        assert!(faults.abs_diff(number(4)) <= number(4) * percent / 100, "{line}: {faults}");
    }
}

#[test]
fn one_large_block_or_quadrupled_blocks_stay_with_the_process() {
    let faults = |changes, rows| page_faults(&parameters("14", changes).features, rows, 29);
    let (fixed, quadrupled) =
        ([("feature.sort_allocator", "generation")], [("feature.sort_block_growth", "quadruple")]);
    assert_eq!((faults(&fixed, 10_000), faults(&quadrupled, 10_000)), (0, 0));
    assert_eq!(faults(&fixed, 100_000), faults(&[], 100_000));
}

fn tally(mut keys: Vec<u64>) -> quicksort::Tally {
    let tally = quicksort::sort(&mut keys, u64::cmp);
    assert!(keys.is_sorted());
    tally
}

/// `count_comparisons.py` wrote the file.
#[test]
fn quicksort_makes_as_many_comparisons_as_the_servers() {
    for line in include_str!("comparisons.csv").lines().skip(1) {
        let fields: Vec<u64> = line.split(',').map(|field| field.parse().unwrap()).collect();
        let [rows, factor, modulus, divisor, comparisons] = fields[..] else { panic!("{line}") };
        let keys = (1..=rows).map(|n| n * factor % modulus / divisor);
        assert_eq!(tally(keys.collect()).comparisons, comparisons, "{line}");
    }
}

#[test]
fn random_keys_surprise_the_cpu_half_the_time_and_long_runs_seldom() {
    let percent = |keys| {
        let tally = tally(keys);
        100 * tally.surprises / tally.comparisons
    };
    let mut random = pgsim_core::Seed(7).stream("keys", 0);
    assert!((40..=50).contains(&percent((0..10_000).map(|_| random.below(1 << 30)).collect())));
    assert!(percent((0..10_000).map(|n| n / 100 * 37 % 101).collect()) < 5);
}
