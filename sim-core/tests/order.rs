//! The order of events, wake-ups, stalls and streams.

use std::cell::RefCell;

use pgsim_core::{Executor, Nanos, Seed, Semaphore, Sim, Wait, Woken};

const A_CALL: Wait = Wait { what: "a call", holder: None };

#[test]
fn events_due_together_leave_in_arrival_order() {
    let sim = Sim::new();
    let order = RefCell::new(Vec::new());
    let processes = [sim.process("a"), sim.process("b"), sim.process("c")];
    let mut executor = Executor::new(&sim);
    for (me, first_stop) in processes.iter().zip([30, 10, 20]) {
        let order = &order;
        executor.spawn(me, async move {
            me.advance(Nanos(first_stop));
            me.sync().await;
            me.advance(Nanos(100 - first_stop));
            me.sync().await;
            order.borrow_mut().push(first_stop);
        });
    }
    executor.run().unwrap();
    assert_eq!(order.into_inner(), [10, 20, 30]);
}

#[test]
fn a_wake_up_is_never_lost_and_an_overtaken_deadline_never_fires() {
    let sim = Sim::new();
    let (sleeper, caller) = (sim.process("sleeper"), sim.process("caller"));
    let ends = RefCell::new(Vec::new());
    let mut executor = Executor::new(&sim);
    executor.spawn(&sleeper, async {
        sleeper.advance(Nanos(15));
        sleeper.sync().await;
        for deadline in [1000, 60, 70, 2000, 3000] {
            let woken = sleeper.park_until(A_CALL, Nanos(deadline)).await;
            ends.borrow_mut().push((sleeper.now().0, woken));
        }
    });
    executor.spawn(&caller, async {
        for (now, due) in [(5, 10), (40, 50), (65, 80)] {
            caller.advance(Nanos(now) - caller.now());
            caller.sync().await;
            sim.wake(sleeper.id(), Nanos(due));
        }
    });
    executor.run().unwrap();
    let (called, late) = (Woken::ByAnother, Woken::ByDeadline);
    assert_eq!(ends.take(), [(15, called), (50, called), (70, late), (80, called), (3000, late)]);
}

#[test]
fn a_stalled_run_says_who_waits_for_what() {
    let sim = Sim::new();
    let (pen, paper) = (Semaphore::new("the pen", 1), Semaphore::new("the paper", 1));
    let (left, right) = (sim.process("left"), sim.process("right"));
    let mut executor = Executor::new(&sim);
    for (me, first, second) in [(&left, &pen, &paper), (&right, &paper, &pen)] {
        executor.spawn(me, async move {
            first.acquire(me).await;
            me.advance(Nanos::from_millis(2));
            second.acquire(me).await;
        });
    }
    assert_eq!(
        executor.run().unwrap_err().to_string(),
        "the run stalled after 0.002000 s:\n  left waits for the paper, held by right\n  \
         right waits for the pen, held by left"
    );
}

#[test]
fn a_background_process_neither_keeps_a_run_going_nor_hides_a_stall() {
    let outcome = |deadline| {
        let sim = Sim::new();
        let (client, ticker) = (sim.process("client"), sim.process("ticker"));
        let mut executor = Executor::new(&sim);
        executor.spawn(&client, async {
            client.park_until(A_CALL, deadline).await;
        });
        executor.spawn_background(&ticker, async {
            loop {
                ticker.advance(Nanos::from_millis(60_000));
                ticker.sync().await;
            }
        });
        executor.run().map_err(|stalled| stalled.stuck[0].process.clone())
    };
    assert_eq!(outcome(Nanos::from_seconds(3.0 * 86_400.0)), Ok(()));
    assert_eq!(outcome(Nanos::NEVER), Err("client".into()));
}

#[test]
fn a_background_process_may_take_days_to_wake_the_others() {
    let sim = Sim::new();
    let (client, holder) = (sim.process("client"), sim.process("holder"));
    let mut executor = Executor::new(&sim);
    executor.spawn(&client, async {
        client.park(A_CALL).await;
    });
    executor.spawn_background(&holder, async {
        for _ in 0..5 {
            holder.advance(Nanos::from_seconds(86_400.0));
            holder.sync().await;
        }
        sim.wake(client.id(), holder.now());
    });
    assert_eq!(executor.run(), Ok(()));
}

#[test]
fn a_stream_depends_on_its_seed_purpose_and_index_alone() {
    let first = |seed, purpose, index| Seed(seed).stream(purpose, index).bits();
    assert_eq!(first(1, "keys", 0), first(1, "keys", 0));
    let mut draws =
        vec![first(1, "keys", 0), first(2, "keys", 0), first(1, "disk", 0), first(1, "keys", 1)];
    draws.sort_unstable();
    draws.dedup();
    assert_eq!(draws.len(), 4);
}
