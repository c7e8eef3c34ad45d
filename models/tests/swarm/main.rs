//! A swarm: each seed draws a schema, scripts, settings, features and a machine, and is held to what
//! must be true of any run. `PGSIM_SEEDS=0..10000` chooses the seeds, and a single number also cuts
//! a failing case down. A failing case is written out as files and a `pgsim bench` line.

mod case;
mod dice;
mod judge;
mod parameters;
mod schema;
mod scripts;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::mpsc;
use std::time::Duration;

use case::Case;
use judge::{Ending, judge};

const QUICK_SEEDS: Range<u64> = 100..200;
/// These join them: a deadlock through a pin, one that would wait 24 days for its check, an index built
/// under an older snapshot, and twice autovacuum at a TOAST table when CLUSTER replaces it.
const RARE_SEEDS: [u64; 5] = [744, 1026, 2563, 2813, 6779];
/// It only turns a run that never ends into a message. Most seeds take a tenth of a second, but one
/// whose clients fill and scan a table without a pause through the warm-up can take minutes.
const PATIENCE: Duration = Duration::from_secs(1200);

fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("PGSIM_SEEDS").ok()?;
    let number = |text: &str| text.parse::<u64>().expect("PGSIM_SEEDS is N or FROM..TO");
    Some(match text.split_once("..") {
        Some((from, to)) => number(from)..number(to),
        None => number(&text)..number(&text) + 1,
    })
}

/// Judges a case on a thread of its own, so that a panic or an endless run is a finding like any other.
fn try_case(case: &Case) -> Result<Ending, String> {
    let ((sender, receiver), copy) = (mpsc::channel(), case.clone());
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    let thread = thread.spawn(move || sender.send(judge(&copy))).unwrap();
    match receiver.recv_timeout(PATIENCE) {
        Ok(verdict) => verdict,
        Err(mpsc::RecvTimeoutError::Timeout) => panic!("this does not end: {}", case.save()),
        Err(mpsc::RecvTimeoutError::Disconnected) => {
            let panic = thread.join().expect_err("it sent no verdict");
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Err(format!("panic: {}", text.or(panic.downcast_ref().copied()).unwrap_or("?")))
        }
    }
}

/// Leaves out every flag without which the case still fails in the same way.
fn shrink(mut case: Case, finding: &str) -> Case {
    let kind =
        |text: &str| text.chars().filter(|it| it.is_alphabetic()).take(40).collect::<String>();
    for at in (0..case.flags.len()).rev() {
        let mut smaller = case.clone();
        smaller.flags.remove(at);
        if try_case(&smaller).is_err_and(|other| kind(&other) == kind(finding)) {
            case = smaller;
        }
    }
    case
}

#[test]
fn every_drawn_case_ends_keeps_its_invariants_and_repeats_exactly() {
    let seeds: Vec<u64> = match chosen_seeds() {
        Some(seeds) => seeds.collect(),
        None => QUICK_SEEDS.chain(RARE_SEEDS).collect(),
    };
    let (mut endings, mut findings) = (BTreeMap::<_, usize>::new(), 0);
    for &seed in &seeds {
        let case = Case::draw(seed);
        if seeds.len() == 1 {
            println!("{}", case.save());
        }
        match try_case(&case) {
            Ok(Ending::Ran(reached)) => {
                for name in reached.into_iter().chain(["ran".into()]) {
                    *endings.entry(name).or_default() += 1;
                }
            }
            Ok(Ending::Stopped(reason)) => {
                *endings.entry(format!("stopped: {reason}")).or_default() += 1
            }
            Err(finding) => {
                findings += 1;
                let case = if seeds.len() == 1 { shrink(case, &finding) } else { case };
                println!("seed {seed}: {finding}\n  {}", case.save());
            }
        }
    }
    println!("Of {} seeds: {endings:#?}", seeds.len());
    assert_eq!(findings, 0, "seeds failed");
    if seeds.len() >= QUICK_SEEDS.count() {
        // A swarm whose cases are refused, or never meet, would pass without testing anything.
        assert!(endings["ran"] > seeds.len() * 3 / 4);
        for wanted in ["deadlock", "serialization failure", "Lock:relation", "TOAST", "checkpoint"]
        {
            assert!(endings.contains_key(wanted), "no seed reached {wanted}");
        }
    }
}
