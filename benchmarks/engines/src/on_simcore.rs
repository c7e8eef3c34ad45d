//! The models as bare callbacks on `simcore`, with one handler for everything.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use pgsim_core::Stream;
use simcore::{Event, EventHandler, Simulation, SimulationContext};

use crate::{Model, draw, stream};

#[derive(Clone, serde::Serialize)]
struct Arrival;
#[derive(Clone, serde::Serialize)]
struct Departure;

struct Server {
    model: Model,
    context: SimulationContext,
    random: Stream,
    queue: VecDeque<f64>,
    served: u64,
    total: f64,
}

impl Server {
    fn expect_arrival(&mut self) {
        self.context.emit_self(Arrival, draw(&mut self.random, self.model.gap).0 as f64);
    }

    fn serve(&mut self) {
        self.context.emit_self(Departure, draw(&mut self.random, self.model.service).0 as f64);
    }
}

impl EventHandler for Server {
    fn on(&mut self, event: Event) {
        let is_arrival = event.data.is::<Arrival>();
        if is_arrival {
            self.queue.push_back(event.time);
        } else {
            self.total += event.time - self.queue.pop_front().expect("it was being served");
            self.served += 1;
        }
        if if is_arrival { self.queue.len() == 1 } else { !self.queue.is_empty() } {
            self.serve();
        }
        if is_arrival == (self.model.processes == 0) {
            self.expect_arrival();
        }
    }
}

pub fn run(model: Model, cycles: u64) -> f64 {
    let mut simulation = Simulation::new(1);
    let context = simulation.create_context("server");
    let (random, queue) = (stream(0), VecDeque::new());
    let server =
        Rc::new(RefCell::new(Server { model, context, random, queue, served: 0, total: 0.0 }));
    simulation.add_handler("server", server.clone());
    (0..model.processes.max(1)).for_each(|_| server.borrow_mut().expect_arrival());
    while server.borrow().served < cycles {
        simulation.step();
    }
    server.borrow().total
}
