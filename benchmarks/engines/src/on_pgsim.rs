//! The models as `async` processes on `sim-core`.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use pgsim_core::{Executor, Nanos, Semaphore, Sim, Wait};

use crate::{Model, draw, stream};

pub fn run(model: Model, cycles: u64) -> f64 {
    let (sim, served, total) = (Sim::new(), Cell::new(0), Cell::new(Nanos::ZERO));
    let count = |time: Nanos| {
        total.set(total.get() + time);
        if served.replace(served.get() + 1) + 1 == cycles {
            sim.stop();
        }
    };
    if model.processes > 0 {
        closed(&sim, model, &count)
    } else {
        open(&sim, model, &count)
    }
    total.get().0 as f64
}

fn closed(sim: &Sim, model: Model, count: &impl Fn(Nanos)) {
    let mutex = &Semaphore::new("the mutex", 1);
    let processes: Vec<_> = (0..model.processes).map(|_| sim.process("customer")).collect();
    let mut executor = Executor::new(sim);
    for me in &processes {
        executor.spawn(me, async move {
            let mut random = stream(me.id().0);
            loop {
                me.advance(draw(&mut random, model.gap));
                let asked = me.now();
                mutex.acquire(me).await;
                me.advance(draw(&mut random, model.service));
                mutex.release(me).await;
                count(me.now() - asked);
            }
        });
    }
    executor.run().expect("somebody can always run");
}

fn open(sim: &Sim, model: Model, count: &impl Fn(Nanos)) {
    let (source, server) = (sim.process("source"), sim.process("server"));
    let (queue, is_idle) = (RefCell::new(VecDeque::new()), Cell::new(false));
    let mut executor = Executor::new(sim);
    executor.spawn(&source, async {
        let mut random = stream(0);
        loop {
            source.advance(draw(&mut random, model.gap));
            source.sync().await;
            queue.borrow_mut().push_back(source.now());
            if is_idle.take() {
                sim.wake(server.id(), source.now());
            }
        }
    });
    executor.spawn(&server, async {
        let mut random = stream(1);
        loop {
            let Some(arrival) = queue.borrow_mut().pop_front() else {
                is_idle.set(true);
                server.park(Wait { what: "a customer", holder: None }).await;
                continue;
            };
            server.advance(draw(&mut random, model.service));
            server.sync().await;
            count(server.now() - arrival);
        }
    });
    executor.run().expect("the source can always run");
}
