//! Snapshots, the lock manager and the logs of subtransactions and multixacts.

use pgsim_models::{Failure, Outcome};

use crate::{assert_close, run, try_run, try_script};

fn acquires(outcome: &Outcome, lock: &str) -> (u64, u64) {
    outcome.lwlocks.get(lock).map_or((0, 0), |lock| (lock.shared, lock.exclusive))
}

/// The locks that one planned query takes in the shared table, on a table with 99 indexes.
fn shared_table_locks(flags: &str) -> u64 {
    let setup = format!("CREATE TABLE t (a int);\n{}", "CREATE INDEX ON t (a);\n".repeat(99));
    let files = [("setup.sql", &setup[..]), ("script.sql", "SELECT * FROM t WHERE a = 1;")];
    let outcome = try_run(&format!("--setup setup.sql -f script.sql -n -t 100 {flags}"), &files);
    outcome.unwrap().operations["heavy_lock"] / 100
}

#[test]
fn planning_locks_every_index_and_the_fast_path_takes_what_fits() {
    assert_eq!(shared_table_locks("--postgres 17"), 100 - 16);
    assert_eq!(shared_table_locks("--postgres 17 --set conf.max_locks_per_transaction=128"), 84);
    assert_eq!(shared_table_locks(""), 100 - 64);
    assert_eq!(shared_table_locks("--set conf.max_locks_per_transaction=10"), 100 - 16);
    assert_eq!(shared_table_locks("--set conf.max_locks_per_transaction=65"), 0);
    assert_eq!(shared_table_locks("--set feature.fast_path_slots=0"), 100);
    assert_eq!(shared_table_locks("-M prepared"), 0, "a kept plan locks only what it uses");
}

#[test]
fn a_strong_lock_waits_for_weak_ones_that_missed_the_fast_path() {
    let script = "BEGIN;\n\\if :client_id = 0\nSELECT * FROM pgbench_branches;\n\\sleep 1 s\n\
                  \\else\n\\sleep 100 ms\nLOCK pgbench_branches;\n\\endif\nEND;";
    for slots in [0, 16] {
        let flags = format!("-c 2 -j 2 -t 1 --set feature.fast_path_slots={slots}");
        assert_close(try_script(&flags, script).unwrap().wait_events["Lock:relation"], 0.9, 2.0);
    }
}

/// One client sits on `subxids` subtransactions, while another updates a row and reads it back.
fn beside_subtransactions(subxids: usize, flags: &str) -> Outcome {
    let nested = "SAVEPOINT s; INSERT INTO pgbench_history (aid) VALUES (1); RELEASE s;\n";
    let update = "UPDATE pgbench_branches SET bbalance = 1;\nSELECT * FROM pgbench_branches;\n";
    let script = format!(
        "\\if :client_id = 0\nBEGIN;\n{}\\sleep 1 s\nEND;\n\\else\n\\sleep 100 ms\n{}\\endif",
        nested.repeat(subxids),
        update.repeat(5)
    );
    try_script(&format!("-c 2 -j 2 -t 1 {flags}"), &script).unwrap()
}

#[test]
fn the_sixty_fifth_subtransaction_sends_other_sessions_to_the_parents_log() {
    assert_eq!(acquires(&beside_subtransactions(64, ""), "SubtransSLRU"), (0, 64));
    let (reads, writes) = acquires(&beside_subtransactions(65, ""), "SubtransSLRU");
    assert!(reads >= 10 && writes == 65, "{reads} {writes}");
    let old = beside_subtransactions(65, "--postgres 12");
    assert!(acquires(&old, "SubtransControlLock").0 >= 10);
    let patched = beside_subtransactions(65, "--set feature.cached_subxids=128");
    assert_eq!(acquires(&patched, "SubtransSLRU"), (0, 65));
}

#[test]
fn the_parents_log_takes_a_page_for_2048_xids_and_writes_out_what_does_not_fit() {
    let pages_written = |flags: &str| {
        let script = "SELECT txid_current();";
        let line = format!("-n -M prepared -t {} {flags}", 20 * 2048);
        try_script(&line, script).unwrap().operations["subtrans_page"]
    };
    // Twenty pages begin beside the first, which the checkpoint left clean.
    assert_eq!(pages_written("--set conf.subtransaction_buffers=16"), 20 - 16);
    assert_eq!(pages_written("--postgres 16"), 0);
}

#[test]
fn sharing_a_row_lock_writes_both_multixact_logs() {
    let script = "BEGIN;\nSELECT * FROM pgbench_branches FOR KEY SHARE;\n\\sleep 1 ms\nEND;";
    let outcome = try_script("-c 4 -j 4 -t 600", script).unwrap();
    let records = |kind: &str| &outcome.wal.by_type[&format!("MultiXact/{kind}")];
    let made = records("CREATE_ID").count;
    assert!(made > 2048, "{made}");
    // A transaction also takes the lock exclusively before its first read.
    let first_reads = acquires(&outcome, "MultiXactGen").1 - made;
    assert!((1..=outcome.transactions).contains(&first_reads), "{first_reads}");
    assert_eq!(records("ZERO_OFF_PAGE").count, 1);
    // A record has 38 bytes, and 8 for each member.
    let members = (records("CREATE_ID").record_bytes - 38 * made) / 8;
    assert_eq!(records("ZERO_MEM_PAGE").count, (members - 1) / 1636);
    let reads = acquires(&outcome, "MultiXactGen").0;
    assert!(reads >= first_reads);
    assert_eq!(acquires(&outcome, "MultiXactOffsetSLRU"), (0, made + reads + 1));
}

#[test]
fn buffers_that_are_not_whole_banks_are_refused() {
    for name in ["transaction", "subtransaction", "multixact_offset", "multixact_member"] {
        let refused = try_run(&format!("--set conf.{name}_buffers=20"), &[]);
        assert!(matches!(refused, Err(Failure::Refused(it)) if it.message.contains(name)));
    }
}

#[test]
fn idle_connections_slow_every_snapshot_that_is_not_reused() {
    let kept = |flags: &str| {
        let line = format!("-S -M prepared -t 300 --set conf.max_connections=10100 {flags}");
        run(&format!("{line} --set pgbench.idle=10000")).tps / run(&line).tps
    };
    assert!(kept("--postgres 13") < 0.8);
    assert!(kept("--postgres 14 --set feature.snapshot_reuse=off") < 0.8);
    assert_close(kept("--postgres 14"), 1.0, 1.0);
}

#[test]
fn adding_pages_for_the_waiters_shortens_the_queue_to_extend() {
    let setup = "CREATE UNLOGGED TABLE t (a text);";
    let script = "INSERT INTO t SELECT repeat('x', 1500) FROM generate_series(1, 20);";
    let waited = |policy| {
        let line = format!(
            "--setup setup.sql -f script.sql -n -M prepared -c 48 -j 8 -t 20 \
             --set feature.bulk_extension={policy}"
        );
        let outcome = try_run(&line, &[("setup.sql", setup), ("script.sql", script)]).unwrap();
        assert_eq!(outcome.relations["t"].n_tup_ins, 48 * 20 * 20);
        outcome.wait_events["Lock:extend"]
    };
    let [singly, in_bulk] = ["none", "one_per_waiter"].map(waited);
    assert!(in_bulk < singly / 4.0, "{in_bulk} {singly}");
}
