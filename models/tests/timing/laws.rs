use crate::{assert_close, run};

const CLOSED_RUNS: [&str; 4] = [
    "-s 10 -c 1 -T 1",
    "-s 10 -c 16 -j 4 -M prepared --warmup 0.1 -T 0.5",
    "-s 20 -c 90 -j 90 -M extended --postgres 9.6 --hardware xeon-e7-8-socket -T 1",
    "-s 5 -S -c 32 -j 2 -T 0.2 --set hardware.cores_per_socket=2 --set conf.shared_buffers=8MB",
];

#[test]
fn time_is_accounted_for_and_littles_law_holds() {
    for line in CLOSED_RUNS {
        let outcome = run(line);
        let clients = f64::from(outcome.run.clients);
        assert_close(outcome.wait_events.values().sum(), clients * outcome.seconds, 1e-6);
        assert_close(outcome.cpu.values().sum(), outcome.wait_events["CPU"], 1e-6);
        // Clients that have finished wait for the last one, and are not in the system meanwhile.
        let in_system = clients - outcome.wait_events["Idle"] / outcome.seconds;
        assert_close(outcome.tps * outcome.latency_ms.mean / 1000.0, in_system, 2.0);
    }
}

#[test]
fn backends_get_no_more_cpu_than_the_machine_has() {
    let outcome = run("-s 5 -S -c 40 -j 4 -T 0.2 --set hardware.cores_per_socket=1");
    let busy_threads = outcome.wait_events["CPU"] / outcome.seconds;
    assert!((2.0..4.0).contains(&busy_threads), "{busy_threads} of 4, which pgbench shares");
    assert!(outcome.wait_events["CPU:runnable"] > outcome.wait_events["CPU"]);
}

#[test]
fn running_ahead_by_the_default_quantum_stays_within_two_percent_of_exact() {
    let big = "--hardware xeon-e7-8-socket --postgres 9.6 --set conf.max_connections=300 -M prepared \
               --set conf.shared_buffers=8GB --set cache.start=warm";
    for flags in ["-s 100 -c 64 -j 64 -T 2", "-s 10 -S -c 128 -j 128 -T 0.1"] {
        let tps = |extra: &str| run(&format!("{big} {flags} {extra}")).tps;
        assert_close(tps(""), tps("--set engine.quantum=0"), 2.0);
    }
}

#[test]
fn a_seed_decides_the_outcome() {
    let line = "-s 5 -c 8 -j 2 -t 200";
    assert_eq!(run(line), run(line));
    assert_ne!(run(line).tps, run(&format!("{line} --random-seed=2")).tps);
}

#[test]
fn variants_of_one_seed_draw_the_same_keys() {
    let updates = |extra: &str| {
        let outcome = run(&format!("-s 5 -N -c 1 -t 2000 {extra}"));
        outcome.relations["pgbench_accounts"].n_tup_hot_upd
    };
    assert_eq!(updates(""), updates("--hardware xeon-e7-8-socket -M prepared"));
}

/// A list of keys is beyond the short cut, and a NULL in it matches nothing.
#[test]
fn a_lookup_by_key_takes_the_same_steps_as_the_whole_executor() {
    let [short_cut, executor] = ["= :aid", "IN (:aid, NULL)"].map(|test| {
        let script = format!(
            "\\set aid random(1, 300)\nBEGIN;
             UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid {test};
             SELECT abalance FROM pgbench_accounts WHERE aid {test} AND bid > 0;\nEND;"
        );
        crate::try_script("-M extended -c 8 -t 100", &script).unwrap()
    });
    assert_eq!(short_cut.operations, executor.operations);
    assert_eq!((short_cut.tps, short_cut.wait_events), (executor.tps, executor.wait_events));
}

/// A subquery in the filter may have to wait, so that no row is at hand.
#[test]
fn rows_at_hand_cost_what_the_others_do() {
    for (column, scan) in [("bid", "scan_tuple"), ("aid < 5000 AND aid % 3", "btree_next")] {
        let [at_hand, awaited] = ["0", "(SELECT 0)"].map(|zero| {
            let script = format!("SELECT count(*) FROM pgbench_accounts WHERE {column} > {zero};");
            crate::try_script("-t 2", &script).unwrap().operations
        });
        assert!(at_hand[scan] > 9000 && at_hand["aggregate_row"] > 6000, "{at_hand:?}");
        for operation in [scan, "operator", "aggregate_row"] {
            assert_eq!(at_hand[operation], awaited[operation], "{operation} of {column}");
        }
    }
}
