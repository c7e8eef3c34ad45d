//! Answers, held to systems whose behaviour is known.

use pgsim_experiments::{Axis, Experiment, Inputs, Metric, Point, Results, Run, Sweep, Verdict};
use pgsim_models::Outcome;
use pgsim_workload::{MemoryFiles, SourceFile};

/// Clients who work for 1 ms and then queue for a lock. It lets 16,000 through in a second, and
/// with the patch 20,000. Each seed has a pace of its own, and each run a little noise.
fn saturating(replicates: u32) -> Results {
    let (clients, mut runs) = ([1, 2, 4, 8, 16, 32, 64], Vec::new());
    for clients in clients {
        for (patched, most) in [16_000.0, 20_000.0].into_iter().enumerate() {
            for replicate in 1..=replicates {
                let noise = 1.0 + 0.001 * patched as f64 * (f64::from(replicate) - 2.0);
                let pace = noise * (1.0 - 0.1 * f64::from(replicate - 1));
                let tps = pace * f64::min(1000.0 * f64::from(clients), most);
                let mut outcome = Outcome { tps, transactions: tps as u64, ..Outcome::default() };
                let working = tps / 1000.0 / pace;
                outcome.cpu.insert("parse".into(), working);
                // The same lock, as two releases name it.
                let lock = ["LWLock:CLogControlLock", "LWLock:XactSLRU"][patched];
                outcome.wait_events.insert(lock.into(), f64::from(clients) - working);
                let point = vec![clients.to_string(), ["off", "on"][patched].into()];
                runs.push(Run::new(point, replicate, 0, &outcome));
            }
        }
    }
    let axis = |name: &str, values| Axis { name: name.into(), values, ..Axis::default() };
    let axes = vec![
        axis("pgbench.clients", clients.map(|it| it.to_string()).to_vec()),
        axis("feature.patch", vec!["off".into(), "on".into()]),
    ];
    Results { runs, axes, ..Results::new("", "", Inputs { replicates, ..Inputs::default() }) }
}

#[test]
fn the_answer_says_where_a_patch_helps_and_why() {
    let answer = saturating(3).answer();
    // The noise is 0.1%, and 4.303 standard errors of that are 0.25%.
    let expected = [
        "Throughput, patch = on against off: no measurable difference from 1 to 16 clients (within \
         -0.2 to +0.2%); higher from 32 to 64 clients (+25.0%).",
        "Best: 32 clients, patch = on. Throughput is highest there, at 17,999 transactions/s. Not \
         measurably worse: the same with 64 clients.",
        "Knee [patch = off]: at 16 clients, with 14,400 transactions/s. Beyond it, the time goes to \
         LWLock:CLogControlLock (+1.11 ms a transaction).",
    ];
    assert_eq!(answer.findings[..3], expected);
    // By Little's law 64 clients take 64 / 14,400 s, and then 64 / 18,000 s.
    let why = "from 4.44 ms to 3.56 ms, most of all in LWLock:XactSLRU (-889 µs).";
    assert!(answer.reasons[0].ends_with(why), "{:?}", answer.reasons);
    assert!(answer.trust[0].contains("the model's usual error in speed"));
    assert_eq!(answer.comparisons.rows[6][4..6], ["+25.0", "+24.7 to +25.3"]);
}

#[test]
fn one_run_is_never_called_a_measurable_difference_or_none() {
    let answer = saturating(1).answer();
    assert!(!answer.findings.concat().contains("measurabl"));
    assert!(answer.trust[0].contains("may be chance"));
}

/// Of 200 true 95% intervals, fewer than 4 or more than 18 exclude 0 less than one time in fifty.
#[test]
fn a_configuration_differs_from_itself_one_time_in_twenty() {
    const REPLICATES: usize = 3;
    let text = "bench = '-n -f work.sql -c 2 -t 25'\nreplicates = 1200";
    let script = "\\set us random_exponential(100, 3000, 3)\nSELECT 1;\n\\sleep :us us\n";
    let experiment =
        Experiment::read("same", &SourceFile::decode("same.toml", text.as_bytes()).unwrap());
    let files = MemoryFiles::new().with("work.sql", script);
    let results =
        Sweep::new(experiment.unwrap(), &files, &[], &files).unwrap().run(None, &|_| {}).unwrap();
    let differs = |runs: &&[Run]| {
        let [one, other] = [&runs[..REPLICATES], &runs[REPLICATES..]]
            .map(|runs| Point { place: Vec::new(), runs });
        Verdict::of(&one.change(&other, &Metric::at("tps")).unwrap())
            != Verdict::NoMeasurableDifference
    };
    let false_alarms = results.runs.chunks(2 * REPLICATES).filter(differs).count();
    println!("{false_alarms} of 200 intervals exclude 0");
    assert!((4..=18).contains(&false_alarms), "{false_alarms} of 200");
}
