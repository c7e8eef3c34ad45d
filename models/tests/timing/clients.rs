use pgsim_models::Failure;

use crate::{assert_close, run, try_script};

#[test]
fn each_client_runs_its_number_of_transactions_after_the_warm_up() {
    let outcome = run("-s 5 -c 6 -j 4 -t 50 --warmup 0.05");
    assert_eq!(outcome.transactions, 300);
    assert!(outcome.relations["pgbench_history"].pages_before > 0);
}

#[test]
fn preparing_saves_parsing_and_planning_but_no_round_trip() {
    let [simple, extended, prepared] =
        ["simple", "extended", "prepared"].map(|mode| run(&format!("-t 100 -M {mode}")));
    for outcome in [&simple, &extended, &prepared] {
        assert_eq!(outcome.operations["socket_send"], 700);
    }
    assert_eq!(
        [simple.operations["parse"], extended.operations["parse"], prepared.operations["parse"]],
        [500, 500, 0]
    );
    assert!(prepared.tps > simple.tps && simple.tps > extended.tps);
}

#[test]
fn a_pipeline_is_one_round_trip_and_one_transaction() {
    let update =
        "\\set id random(1, 100000)\nUPDATE pgbench_accounts SET abalance = 1 WHERE aid = :id;\n";
    let script = format!("\\startpipeline\n{}\\endpipeline\n", update.repeat(3));
    let outcome = try_script("-M prepared -t 100", &script).unwrap();
    assert_eq!(outcome.operations["socket_send"], 100);
    assert_eq!(outcome.wal.by_type["Transaction/COMMIT"].count, 100);
    assert_eq!(outcome.relations["pgbench_accounts"].n_tup_upd, 300);
}

/// Poisson arrivals at one client whose transactions all take as long form an M/D/1 queue.
#[test]
fn the_lag_behind_a_rate_is_a_queues_wait() {
    let outcome = try_script("-R 70 -T 3000", "\\sleep 10 ms").unwrap();
    assert_close(outcome.tps, 70.0, 1.0);
    assert_close(outcome.wait_events["Idle"] / outcome.seconds, 1.0 - 0.010 * outcome.tps, 2.0);
    assert_close(outcome.lag_ms.unwrap().mean, 10.0 * 0.7 / (2.0 * 0.3), 6.0);
}

#[test]
fn scripts_are_chosen_by_weight_and_the_timeline_adds_up() {
    let outcome = run("-b select-only@3 -b simple-update@1 -c 4 -T 1 -P 0.25");
    assert_close(outcome.scripts[0].transactions as f64 / outcome.transactions as f64, 0.75, 2.0);
    assert_eq!(outcome.timeline.len(), 4);
    assert_close(outcome.timeline.iter().map(|it| it.clients.tps / 4.0).sum(), outcome.tps, 0.5);
}

#[test]
fn two_clients_in_a_deadlock_lose_one_transaction_after_the_timeout() {
    let update = |tid| {
        format!("UPDATE pgbench_tellers SET tbalance = 1 WHERE tid = {tid};\n\\sleep 10 ms\n")
    };
    let script = format!("BEGIN;\n{}{}END;", update("1 + :client_id"), update("2 - :client_id"));
    let outcome = try_script("-c 2 -t 1", &script).unwrap();
    assert_eq!((outcome.transactions, outcome.deadlock_failures), (1, 1));
    assert_close(outcome.seconds, 1.02, 1.0);

    let retried = try_script("-c 2 -t 1 --max-tries=2", &script).unwrap();
    assert_eq!((retried.transactions, retried.failed, retried.retries), (2, 0, 1));
    let retries = retried.scripts[0].statements.iter().map(|statement| statement.retries);
    assert_eq!(retries.collect::<Vec<_>>(), [0, 0, 0, 1, 0, 0]);
}

#[test]
fn an_error_aborts_the_run_and_names_the_line() {
    let failure = |script| match try_script("-t 1", script) {
        Err(Failure::Failed(reason)) => reason,
        other => panic!("{other:?}"),
    };
    assert!(
        failure("\\set n 0\nSELECT 1 / :n;")
            .starts_with("script.sql:2: client 0 aborted: ERROR: division by zero")
    );
    assert!(failure("BEGIN;\nSELECT 1;").contains("without completing"));
}
