//! Load that changes over time: groups, events, a pool, `-C`, logs and the timeline.

use std::cell::RefCell;

use pgsim_models::{Outcome, Scenario, Start};
use pgsim_workload::{MemoryFiles, Workload, split_words};

use crate::{assert_close, run, try_script};

fn tps_by_interval(outcome: &Outcome) -> Vec<f64> {
    outcome.timeline.iter().map(|interval| interval.clients.tps.round()).collect()
}

/// Poisson arrivals at a pool, each holding a connection for an exponential time, form an M/M/c
/// queue, whose mean wait Erlang's C formula gives.
#[test]
fn a_pool_queues_as_erlang_predicts() {
    let script =
        "\\set us int(-100000 * ln(random(1, 1000000) / 1000000.0))\nBEGIN;\n\\sleep :us us\nEND;";
    let outcome = try_script("-c 60 -R 12 -T 8000 --set pgbench.pool=2", script).unwrap();
    // For two servers the wait is S ρ² / (1 - ρ²), and here ρ is 0.6.
    let wait = outcome.pool_wait_ms.unwrap().mean;
    assert_close(wait, 100.0 * 0.36 / 0.64, 6.0);
    assert_close(outcome.latency_ms.mean, 100.0 + wait, 1.0);
    let queued = outcome.wait_events["Pool:Queue"] / outcome.transactions as f64;
    assert_close(1000.0 * queued, wait, 0.1);
    assert_close(outcome.wait_events.values().sum(), 60.0 * outcome.seconds, 1e-6);
}

#[test]
fn a_pooled_connection_is_free_between_transactions() {
    let tps = |script| try_script("-c 10 -T 10 --set pgbench.pool=2", script).unwrap().tps;
    assert_close(tps("SELECT 1;\n\\sleep 100 ms"), 100.0, 2.0);
    assert_close(tps("BEGIN;\n\\sleep 100 ms\nEND;"), 20.0, 2.0);
}

#[test]
fn a_new_connection_for_each_transaction_holds_up_its_whole_thread() {
    let [one, four] = [1, 4].map(|jobs| run(&format!("-S -C -c 4 -j {jobs} -t 50")));
    assert_eq!([one.operations["connect"], one.operations["cold_session"]], [200, 200]);
    assert!(one.tps < 1000.0 / one.connection_ms.unwrap());
    assert!(four.tps > 2.5 * one.tps);
}

#[test]
fn a_connection_takes_its_session_locks_with_it() {
    let outcome = try_script("-C -c 3 -j 3 -t 5", "SELECT pg_advisory_lock(1);").unwrap();
    assert_eq!(outcome.transactions, 15);
}

#[test]
fn an_advisory_lock_is_released_only_by_what_ends_it() {
    let tps = |locking: &str| {
        let script = format!("BEGIN;\n{locking}\n\\sleep 100 ms\nEND;");
        try_script("-c 4 -j 4 -t 5", &script).unwrap().tps
    };
    assert_close(tps("SELECT pg_advisory_xact_lock(1);\nSELECT pg_advisory_unlock(1);"), 10.0, 3.0);
    let rolled_back = "SELECT pg_advisory_lock(1);\nSAVEPOINT s;\nSELECT pg_advisory_unlock(1);\n\
                       SELECT pg_advisory_xact_lock(2);\nROLLBACK TO s;";
    assert_close(tps(rolled_back), 40.0, 3.0);
}

#[test]
fn idle_connections_lengthen_each_snapshot() {
    let scanned = |idle: u32| {
        let line = format!("--postgres 13 -S -t 100 --set pgbench.idle={idle}");
        run(&line).operations["snapshot_per_backend"]
    };
    assert_eq!(scanned(49), 50 * scanned(0));
}

#[test]
fn a_group_runs_from_its_start_to_its_stop_and_is_counted_apart() {
    let group = "--set group.b.bench='-N -c 2 -R 500' --set group.b.start=2 --set group.b.stop=6";
    let outcome = run(&format!("-S -R 200 --warmup 1 -T 8 -P 2 {group}"));
    let is_active: Vec<_> = outcome.timeline.iter().map(|it| it.groups["b"].tps > 50.0).collect();
    assert_eq!(is_active, [false, true, true, false]);
    assert_close(outcome.tps, 200.0, 8.0);
    assert_close(outcome.groups["b"].tps, 500.0, 8.0);
    assert_eq!(outcome.relations["pgbench_history"].n_tup_ins, outcome.groups["b"].transactions);
    assert_close(outcome.groups["b"].wait_events.values().sum(), 2.0 * outcome.seconds, 1e-6);
}

#[test]
fn an_event_holds_its_lock_until_it_ends_and_each_interval_shows_the_wait() {
    let event = "--set event.e.sql='BEGIN; LOCK pgbench_branches;' --set event.e.at=1 --set event.e.until=4";
    let script = "SELECT count(*) FROM pgbench_branches;\n\\sleep 100 ms";
    let outcome = try_script(&format!("-c 2 -T 5 -P 1 {event}"), script).unwrap();
    assert_eq!(tps_by_interval(&outcome), [18.0, 2.0, 0.0, 0.0, 18.0]);
    assert_close(outcome.timeline[3].clients.wait_events["Lock:relation"], 2.0, 1e-6);
    assert_eq!((outcome.events[0].start, outcome.events[0].until), (1.0, Some(4.0)));
}

#[test]
fn an_event_after_the_end_is_noted_and_so_is_one_that_is_cut_short() {
    let late = "--set event.late.sql='SELECT 1' --set event.late.at=1h";
    let outcome = run(&format!("-S -R 10 -T 1 {late} --set event.slow.sql='SELECT pg_sleep(5)'"));
    assert!(outcome.notes[0].contains("\"late\" is left out"), "{:?}", outcome.notes);
    assert!(outcome.notes[1].contains("\"slow\" had not finished"), "{:?}", outcome.notes);
    assert!(outcome.seconds < 1.1);
}

#[test]
fn a_timeline_adds_up_and_changes_nothing() {
    let line = "-s 2 -c 8 -j 2 -R 500 --warmup 1 -T 10 --set conf.shared_buffers=4MB --set cache.start=cold";
    let outcome = run(&format!("{line} -P 0.5"));
    for interval in &outcome.timeline {
        assert_close(interval.clients.wait_events.values().sum(), 8.0 * 0.5, 0.01);
    }
    let mean = |of: fn(&pgsim_models::outcome::Interval) -> f64| {
        outcome.timeline.iter().map(of).sum::<f64>() / 20.0
    };
    assert_close(mean(|it| it.wal.mb_per_second), outcome.wal.mb_per_second, 0.5);
    assert_close(mean(|it| it.io.reads_per_second), outcome.io.reads_per_second, 0.5);
    assert_eq!(Outcome { timeline: Vec::new(), ..outcome }, run(line));
}

/// The outcome, and the fields of each line of the log.
fn logged(line: &str) -> (Outcome, Vec<Vec<String>>) {
    let workload = Workload::read(&split_words(line).unwrap(), &MemoryFiles::new()).unwrap();
    let (scenario, lines) = (Scenario::new(&workload, &[]).unwrap(), RefCell::new(Vec::new()));
    let keep = |_, line: &str| lines.borrow_mut().push(line.split(' ').map(String::from).collect());
    let start = Start::prepare(&scenario, &mut |_| {}).unwrap();
    (start.run_and_log(&scenario, &mut |_| {}, &keep).unwrap(), lines.into_inner())
}

/// Real pgbench 18 writes 8 fields with these flags, and 15 with `--aggregate-interval`.
#[test]
fn a_log_has_pgbenchs_fields_and_agrees_with_the_report() {
    let line = "-c 2 -R 2000 -L 2 --max-tries=2 -T 2 -l";
    let (outcome, lines) = logged(line);
    assert!(lines.iter().all(|fields| fields.len() == 8));
    let micros: Vec<f64> = lines.iter().filter_map(|fields| fields[2].parse().ok()).collect();
    assert_eq!(micros.len() as u64, outcome.transactions);
    assert_close(
        micros.iter().sum::<f64>() / micros.len() as f64,
        1000.0 * outcome.latency_ms.mean,
        0.1,
    );
    assert!(outcome.skipped > 0);
    assert_eq!(
        lines.iter().filter(|fields| fields[2] == "skipped").count() as u64,
        outcome.skipped
    );

    let (_, summaries) = logged(&format!("{line} --aggregate-interval=1"));
    assert_eq!(summaries.iter().map(Vec::len).collect::<Vec<_>>(), [15, 15]);
    let in_first = lines.iter().filter(|it| it[4] == summaries[0][0] && it[2] != "skipped");
    assert_eq!(summaries[0][1], in_first.count().to_string());

    let (_, sample) = logged(&format!("{line} --sampling-rate=0.25"));
    assert_close(sample.len() as f64, lines.len() as f64 / 4.0, 10.0);
}

#[test]
fn a_group_or_an_event_that_cannot_run_is_refused() {
    for (flags, words) in [
        ("-T 1 --set group.g.clients=2", "group.g.bench"),
        ("-T 1 --set group.g.bench=-S --set group.g.strat=1", "\"group.g.start\""),
        ("-T 1 --set group.g.bench='-S -T 5'", "-T is not for a group"),
        ("-T 1 --set group.g.bench='-c 0'", "pgbench.clients"),
        ("-T 1 --set group.g.bench='-c 60' --set pgbench.idle=40", "max_connections=101"),
        ("-t 1 --set event.e.sql='SELECT 1'", "use -T"),
        ("-T 1 --set event.e.sql='SELECT * FROM nothing'", "event.e.sql:1"),
        (
            "-T 9 --set event.e.sql=CHECKPOINT --set event.e.at=2 --set event.e.until=1",
            "before it begins",
        ),
        ("--sampling-rate=0.5", "add -l"),
    ] {
        let failure = crate::try_run(flags, &[]).unwrap_err();
        assert!(matches!(failure, pgsim_models::Failure::Refused(_)), "{failure}");
        assert!(failure.to_string().contains(words), "{failure}");
    }
}

#[test]
fn a_backlog_from_the_warm_up_is_counted_like_any_other_transactions() {
    let outcome = try_script("-t 10 -R 10000 --warmup 1", "\\sleep 10 ms").unwrap();
    assert_close(outcome.tps, 100.0, 10.0);
}

/// The update keeps its page pinned while it waits for the row.
#[test]
fn a_freezing_vacuum_waits_out_a_pin_of_hours_in_few_steps() {
    let update = "UPDATE pgbench_branches SET bbalance = 1";
    let outcome = run(&format!(
        "-S -R 0.01 -T 3h --set conf.autovacuum=off \
         --set event.a.sql='BEGIN; {update}; END; BEGIN; {update}' --set event.a.until=2h \
         --set event.b.sql='{update}' --set event.b.at=1 \
         --set event.c.sql='VACUUM FREEZE pgbench_branches' --set event.c.at=2"
    ));
    assert_close(outcome.events[2].end.unwrap(), 7200.0, 4.0);
    assert!(outcome.operations["lwlock"] < 100_000);
}
