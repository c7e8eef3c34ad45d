//! The models as `async` processes on `simcore`. A queue that holds one token is the mutex.

use std::cell::Cell;
use std::rc::Rc;

use simcore::Simulation;

use crate::{Model, draw, stream};

pub fn run(model: Model, cycles: u64) -> f64 {
    let mut simulation = Simulation::new(1);
    let context = Rc::new(simulation.create_context("customers"));
    let queue = Rc::new(simulation.create_queue::<f64, _>("queue"));
    let tally = Rc::new(Cell::new((0, 0.0)));
    let is_open = model.processes == 0;
    if is_open {
        let (context, queue, mut random) = (context.clone(), queue.clone(), stream(1));
        simulation.spawn(async move {
            loop {
                context.sleep(draw(&mut random, model.gap).0 as f64).await;
                queue.put(context.time());
            }
        });
    } else {
        queue.put(0.0);
    }
    for number in 0..model.processes.max(1) {
        let (context, queue, tally) = (context.clone(), queue.clone(), tally.clone());
        simulation.spawn(async move {
            let mut random = stream(number);
            loop {
                if !is_open {
                    context.sleep(draw(&mut random, model.gap).0 as f64).await;
                }
                let (asked, arrival) = (context.time(), queue.take().await);
                context.sleep(draw(&mut random, model.service).0 as f64).await;
                let time = context.time() - if is_open { arrival } else { asked };
                tally.set((tally.get().0 + 1, tally.get().1 + time));
                if !is_open {
                    queue.put(0.0);
                }
            }
        });
    }
    while tally.get().0 < cycles {
        simulation.step();
    }
    tally.get().1
}
