use std::cell::RefCell;

use super::*;
use crate::hardware::Profile;
use crate::hardware::testing::{bare_profile, run_tasks};

use Mode::{Exclusive, Shared};

/// Each task arrives at its time and holds the lock for 100 µs. Returns when each one got it.
fn acquire_times(script: &[(u64, Mode)], wake_latency_us: u64) -> Vec<u64> {
    let profile = Profile { wake_latency: Nanos::from_micros(wake_latency_us), ..bare_profile() };
    let (lock, shared) = (LwLock::new(Tranche::Clog), LwLocks::new(true));
    let times = RefCell::new(vec![0; script.len()]);
    run_tasks(&profile, script.len() as u32, &(), async |task, ()| {
        let me = Locker { task, shared: &shared };
        let (arrival, mode) = script[task.id().index()];
        task.work_times(Op::Operator, arrival);
        let held = lock.acquire(me, mode).await;
        times.borrow_mut()[task.id().index()] = task.now().0 / 1000;
        task.work_times(Op::Operator, 100);
        held.release(me).await;
    });
    times.into_inner()
}

#[test]
fn waiting_readers_wake_together_past_a_waiting_writer() {
    let script = [(0, Exclusive), (10, Shared), (20, Exclusive), (30, Shared)];
    assert_eq!(acquire_times(&script, 0), [0, 100, 200, 100]);
}

#[test]
fn a_newcomer_takes_the_lock_while_the_woken_waiter_is_on_its_way() {
    let script = [(0, Exclusive), (10, Exclusive), (102, Exclusive)];
    assert_eq!(acquire_times(&script, 5), [0, 207, 102]);
}

#[test]
fn overlapping_readers_starve_a_writer() {
    let script = [(0, Shared), (10, Exclusive), (90, Shared), (180, Shared)];
    assert_eq!(acquire_times(&script, 0), [0, 280, 90, 180]);
}

#[test]
fn a_writer_is_always_alone_and_no_wake_up_is_lost() {
    let profile = Profile {
        sockets: 4,
        cores_per_socket: 4,
        line_transfer: Nanos(50),
        remote_line_transfer: Nanos(300),
        l3_latency: Nanos(20),
        cas_retry: 0.5,
        wake_call: Nanos(900),
        wake_latency: Nanos(3000),
        spin_limit: Nanos(3000),
        ..bare_profile()
    };
    let (lock, shared) = (LwLock::new(Tranche::Clog), LwLocks::new(true));
    let (readers, writers) = (Cell::new(0), Cell::new(0));
    run_tasks(&profile, 40, &(), async |task, ()| {
        let me = Locker { task, shared: &shared };
        let mut random = pgsim_core::Seed(7).stream("lock", task.id().0.into());
        for _ in 0..500 {
            task.work_times(Op::Operator, random.below(20));
            let (mode, inside) =
                if random.chance(0.3) { (Exclusive, &writers) } else { (Shared, &readers) };
            let held = lock.acquire(me, mode).await;
            add(inside, 1);
            task.work_times(Op::Operator, random.below(3));
            task.sync().await;
            assert!(writers.get() == 0 || (writers.get(), readers.get()) == (1, 0));
            add(inside, -1);
            held.release(me).await;
        }
    });
    let report = shared.stats[Tranche::Clog as usize].report(Nanos::ZERO);
    assert_eq!(report.shared + report.exclusive, 40 * 500);
    assert!(report.blocked > 0 && report.dequeued_self > 0 && report.spin_delays > 0, "{report:?}");
}
