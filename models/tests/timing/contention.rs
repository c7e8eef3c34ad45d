use crate::{assert_close, run, try_script};

const STEADY_DISK: &str = "--set hardware.wal_disk.flush=10ms --set hardware.wal_disk.spread=0";

#[test]
fn one_client_pays_a_flush_for_each_commit_and_many_share_one() {
    let alone = run(&format!("-s 10 -N -c 1 -t 100 {STEADY_DISK}"));
    assert_eq!(alone.wal.flushes, 100);
    assert_close(alone.wait_events["IO:WalSync"], 1.0, 1.0);

    // Those who commit during a flush wait for the next, so two groups take turns.
    let crowd = run(&format!("-s 10 -N -c 40 -j 8 -t 100 {STEADY_DISK}"));
    assert_close(crowd.transactions as f64 / crowd.wal.flushes as f64, 20.0, 5.0);
}

#[test]
fn the_cpu_time_of_a_flush_is_part_of_its_latency() {
    let with =
        |cpu| run(&format!("-s 10 -N -c 1 -t 100 {STEADY_DISK} --set hardware.flush_cpu={cpu}"));
    let (idle, busy) = (with("0"), with("4ms"));
    assert_close(busy.cpu["flush"], 0.4, 1.0);
    assert_close(busy.seconds, idle.seconds, 0.1);
    // A flush that keeps its CPU would otherwise also spare a wake-up.
    let free = "--set hardware.context_switch=0 --set hardware.deep_idle_exit=0";
    let quick = |cpu| run(&format!("-s 1 -N -c 1 -t 100 {free} --set hardware.flush_cpu={cpu}"));
    assert_close(quick("10ms").seconds, quick("0").seconds, 1.0);
}

#[test]
fn a_commit_that_does_not_wait_is_flushed_by_the_wal_writer() {
    // With so little WAL, only the writer's timer sets off a flush.
    let line = "-s 10 -N -T 1 -R 500 --set conf.full_page_writes=off";
    let outcome = run(&format!("{line} --set conf.synchronous_commit=off {STEADY_DISK}"));
    assert!(outcome.latency_ms.max < 10.0, "{:?}", outcome.latency_ms);
    assert!((4..=6).contains(&outcome.wal.flushes), "one in 200 ms: {}", outcome.wal.flushes);
}

#[test]
fn a_hot_row_lets_one_transaction_through_at_a_time() {
    let script = "BEGIN;\nUPDATE pgbench_branches SET bbalance = bbalance + 1 WHERE bid = 1;\n\\sleep 50 ms\nEND;";
    let outcome = try_script("-c 10 -T 20", script).unwrap();
    assert_close(outcome.tps, 20.0, 2.0);
    let waiting = outcome.wait_events["Lock:transactionid"] + outcome.wait_events["Lock:tuple"];
    assert_close(waiting / outcome.seconds, 9.0, 2.0);
}

/// Real PostgreSQL 18, with 32 buffers, missed nothing until a million transactions had filled them.
#[test]
fn the_commit_log_misses_only_once_it_outgrows_its_buffers() {
    let misses = |age: u32| {
        let line = format!("-s 30 -N -M prepared -t 5000 --set feature.clog_buffers=4 --age {age}");
        run(&line).operations["clog_read_page"]
    };
    assert_eq!(misses(100_000), 0);
    assert!(misses(250_000) > 250);
}

#[test]
fn the_group_update_does_the_same_commits_under_fewer_holds() {
    let line = "--postgres 9.6 --hardware xeon-e7-8-socket -s 100 -M prepared -c 96 -j 96 -t 100";
    let [plain, grouped] =
        ["off", "on"].map(|on| run(&format!("{line} --set feature.clog_group_update={on}")));
    assert_eq!([plain.operations["clog_set"], grouped.operations["clog_set"]], [9600, 9600]);
    assert_eq!(plain.lwlocks["CLogControlLock"].exclusive, 9600);
    assert!(grouped.lwlocks["CLogControlLock"].exclusive < 9600 / 2);
    assert!(grouped.wait_events["IPC:ClogGroupUpdate"] > 0.0);
}

#[test]
fn a_cold_start_reads_from_the_disk_and_a_warm_one_reads_nothing() {
    let [setup, warm, cold] = ["setup", "warm", "cold"]
        .map(|start| run(&format!("-s 5 -S -t 2000 --set cache.start={start}")));
    let reads = |outcome: &pgsim_models::Outcome| {
        outcome.relations.values().map(|it| it.blks_read).sum::<u64>()
    };
    assert_eq!(reads(&warm), 0);
    assert!(reads(&setup) > 0 && !setup.wait_events.contains_key("IO:DataFileRead"));
    assert_close(cold.wait_events["IO:DataFileRead"] / reads(&cold) as f64, 104e-6, 3.0);
}

#[test]
fn wait_events_have_each_releases_names() {
    for (release, name) in
        [("9.6", "CLogControlLock"), ("12", "CLogControlLock"), ("13", "XactSLRU")]
    {
        assert!(run(&format!("--postgres {release} -t 10")).lwlocks[name].shared > 0);
    }
}
