//! `pgsim whatif`, and the parameters of locks that it turns.

use serde_json::Value;

use crate::Desk;

fn json(desk: &Desk, line: &str) -> Value {
    desk.run(&format!("{line} --json")).parse().unwrap()
}

#[test]
fn neutral_values_for_every_lock_change_nothing() {
    let (desk, line) = (Desk::with(&[]), "bench -s 2 -M prepared -c 24 -j 4 -T 0.05");
    let plain = json(&desk, line);
    let neutral =
        |lock: &String| format!(" --set lock.{lock}.hold=1 --set lock.{lock}.partitions=1");
    let neutral: String = plain["lwlocks"].as_object().unwrap().keys().map(neutral).collect();
    assert_eq!(json(&desk, &format!("{line}{neutral}")), plain);
}

/// Each transaction holds XidGen once, for far longer than anything else takes. A saturated server
/// of service time S completes 1 / S a second, so what halving the hold gains follows from the
/// baseline alone: S shrinks by half the hold, and the hand-over stays.
#[test]
fn a_saturated_lock_comes_first_with_the_gain_of_a_saturated_queue() {
    let desk = Desk::with(&[
        ("t.sql", "CREATE UNLOGGED TABLE t (n int);"),
        ("add.sql", "INSERT INTO t VALUES (1);"),
    ]);
    let line = "--setup t.sql -f add.sql -n -M prepared -c 16 -j 4 --warmup 0.02 -T 0.2 \
                --set conf.synchronous_commit=off --set lock.XidGenLock.hold=2000";
    let (baseline, ranking) =
        (json(&desk, &format!("bench {line}")), json(&desk, &format!("whatif {line}")));
    let hold = baseline["lwlocks"]["XidGen"]["exclusive_hold_us"].as_f64().unwrap();
    let service = 1e6 / baseline["tps"].as_f64().unwrap();
    assert!(hold > 0.8 * service, "the lock is held for {hold} of every {service} µs");

    assert_eq!(ranking["baseline"]["bottleneck"], "LWLock:XidGen");
    let changes = ranking["changes"].as_array().unwrap();
    assert!(changes[0]["name"].as_str().unwrap().starts_with("lock.XidGen."), "{}", changes[0]);
    let halved = changes.iter().find(|change| change["name"] == "lock.XidGen.hold").unwrap();
    let (gain, expected) = (
        halved["gain_percent"].as_f64().unwrap(),
        100.0 * (service / (service - hold / 2.0) - 1.0),
    );
    println!("halving the hold gains {gain:.1}%, and by theory {expected:.1}%");
    assert!((gain - expected).abs() < 5.0, "{gain} against {expected}");
    assert!(ranking["skipped"].as_array().unwrap().contains(&"hardware.data_disk.read".into()));
}
