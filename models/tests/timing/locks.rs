//! `lock.*`, and pins under a spinlock.

use pgsim_models::Outcome;

use crate::{assert_close, run, try_run, try_script};

/// Assigning an XID takes a millisecond, so XidGenLock is all that matters.
const ONE_LOCK: &str = "-s 10 -N -M prepared -c 16 -j 4 -t 60 --set cost.xid_assign=3500000 \
                        --set conf.synchronous_commit=off --set cache.start=warm";

#[test]
fn a_saturated_lock_lets_through_the_inverse_of_its_hold_time_for_each_part() {
    let tps = |setting: &str| run(&format!("{ONE_LOCK} {setting}")).tps;
    let plain = tps("");
    assert_close(tps("--set lock.XidGenLock.hold=4"), plain / 4.0, 5.0);
    assert_close(tps("--set lock.XidGen.partitions=2"), plain * 2.0, 8.0);
}

#[test]
fn no_split_or_scale_loses_an_update() {
    let locks =
        ["BufferContent", "BufferMapping", "ProcArray", "WALInsert", "WALWrite", "XactSLRU"];
    let tuned = locks.map(|it| format!("--set lock.{it}.partitions=3 --set lock.{it}.hold=0.5"));
    let outcome = run(&format!("-s 1 -c 12 -j 4 -t 50 {}", tuned.join(" ")));
    assert_eq!(outcome.relations["pgbench_branches"].n_tup_upd, 600);
    assert_close(outcome.wait_events.values().sum(), 12.0 * outcome.seconds, 1e-6);
}

#[test]
fn a_lock_that_does_not_exist_or_a_split_in_none_is_refused() {
    for (setting, expected) in
        [("Xid.hold=2", "lock.XidGen.hold"), ("XidGen.partitions=0", "range")]
    {
        let refusal = try_run(&format!("--set lock.{setting}"), &[]).unwrap_err().to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
}

/// Each transaction descends one index a hundred times, and so pins its root as often.
fn descents(clients: u32, flags: &str) -> Outcome {
    let keys: Vec<String> = (1..100).map(|key| (key * 1000).to_string()).collect();
    let script =
        format!("SELECT abalance FROM pgbench_accounts WHERE aid IN ({});", keys.join(","));
    let flags = format!(
        "-n -M prepared -c {clients} -j {clients} -t 10 --hardware xeon-e7-8-socket \
         --set cache.start=warm --set hardware.cas_retry=0 {flags}"
    );
    try_script(&flags, &script).unwrap()
}

#[test]
fn a_spinlock_on_the_buffer_header_costs_only_when_many_pin_one_page() {
    let tps = |clients, cas| descents(clients, &format!("--set feature.buffer_pin_cas={cas}")).tps;
    assert_close(tps(1, "off"), tps(1, "on"), 0.1);
    assert!(tps(48, "off") < 0.7 * tps(48, "on"), "{} {}", tps(48, "off"), tps(48, "on"));
}

#[test]
fn running_ahead_does_not_hide_a_line_that_every_client_visits_in_a_loop() {
    assert_close(descents(48, "").tps, descents(48, "--set engine.quantum=0").tps, 2.0);
}

#[test]
fn missing_the_fast_path_takes_no_further_snapshot() {
    let snapshots = |slots: u32| {
        let line =
            format!("--postgres 17 -S -M prepared -t 100 --set feature.fast_path_slots={slots}");
        run(&line).operations["snapshot"]
    };
    assert_eq!([snapshots(0), snapshots(16)], [200, 200]);
}
