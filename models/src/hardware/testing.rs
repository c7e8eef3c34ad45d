//! A machine with round figures, for tests whose answers are worked out by hand.

use pgsim_core::{Executor, Nanos, Seed, Sim};

use super::{Footprint, Machine, Profile, Task, Timing};
use crate::accounts::{Ledger, Op};
use crate::params::Bytes;

/// One socket of 64 cores at 1 GHz, where only work takes time.
pub fn bare_profile() -> Profile {
    Profile {
        sockets: 1,
        cores_per_socket: 64,
        threads_per_core: 1,
        ghz: 1.0,
        work_per_cycle: 1.0,
        turbo_all_cores: 1.0,
        socket_links: 3,
        sibling_gain: 1.25,
        miss_overlap: 1.0,
        stream_overlap: 1.0,
        spin_limit: Nanos::NEVER,
        time_slice: Nanos::from_millis(1),
        wal_bandwidth: Bytes(1 << 50),
        data_bandwidth: Bytes(1 << 50),
        data_iops: 1e9,
        data_queue_depth: 1,
        ..Profile::default()
    }
}

/// Runs `body` on each of `count` tasks, and returns when the last one ends. `Op::Operator`
/// takes 1000 cycles and every other operation none.
pub fn run_tasks<S>(
    profile: &Profile,
    count: u32,
    shared: &S,
    body: impl AsyncFn(&Task<'_>, &S),
) -> Nanos {
    let (sim, ledger) = (Sim::new(), Ledger::default());
    let mut costs = [0.0; Op::COUNT];
    costs[Op::Operator as usize] = 1000.0;
    let timing = Timing { clock_on: true, measure_from: Nanos::ZERO, quantum: Nanos::ZERO };
    let machine =
        Machine::new(&sim, profile, &Footprint::default(), &costs, count, timing, Seed(7));
    let tasks: Vec<_> =
        (0..count).map(|n| Task::new(&machine, &ledger, format!("task {n}"))).collect();
    let mut executor = Executor::new(&sim);
    for me in &tasks {
        executor.spawn(me.process(), async {
            me.start().await;
            body(me, shared).await;
            me.exit().await;
        });
    }
    executor.run().unwrap();
    sim.now()
}
