//! The models as one `nexosim` model that schedules its own events, on one thread.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use nexosim::model::{Context, Model, schedulable};
use nexosim::simulation::{Mailbox, SimInit};
use nexosim::time::MonotonicTime;
use pgsim_core::Stream;

use crate::{draw, stream};

static SERVED: AtomicU64 = AtomicU64::new(0);
static TOTAL: AtomicU64 = AtomicU64::new(0);

fn first_stream() -> Stream {
    stream(0)
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Server {
    model: crate::Model,
    #[serde(skip, default = "first_stream")]
    random: Stream,
    queue: VecDeque<u64>,
}

fn now(context: &Context<Server>) -> u64 {
    context.time().duration_since(MonotonicTime::EPOCH).as_nanos() as u64
}

#[Model]
impl Server {
    #[nexosim(init)]
    async fn init(&mut self, context: &Context<Self>) {
        (0..self.model.processes.max(1)).for_each(|_| self.expect_arrival(context));
    }

    #[nexosim(schedulable)]
    fn arrive(&mut self, _: (), context: &Context<Self>) {
        self.queue.push_back(now(context));
        if self.queue.len() == 1 {
            self.serve(context);
        }
        if self.model.processes == 0 {
            self.expect_arrival(context);
        }
    }

    #[nexosim(schedulable)]
    fn depart(&mut self, _: (), context: &Context<Self>) {
        let time = now(context) - self.queue.pop_front().expect("it was being served");
        TOTAL.store(TOTAL.load(Relaxed) + time, Relaxed);
        SERVED.store(SERVED.load(Relaxed) + 1, Relaxed);
        if !self.queue.is_empty() {
            self.serve(context);
        }
        if self.model.processes > 0 {
            self.expect_arrival(context);
        }
    }

    fn expect_arrival(&mut self, context: &Context<Self>) {
        let delay = Duration::from_nanos(draw(&mut self.random, self.model.gap).0);
        context.schedule_event(delay, schedulable!(Self::arrive), ()).expect("it is in the future");
    }

    fn serve(&mut self, context: &Context<Self>) {
        let delay = Duration::from_nanos(draw(&mut self.random, self.model.service).0);
        context.schedule_event(delay, schedulable!(Self::depart), ()).expect("it is in the future");
    }
}

pub fn run(model: crate::Model, cycles: u64) -> f64 {
    let server = Server { model, random: first_stream(), queue: VecDeque::new() };
    let bench = SimInit::with_num_threads(1).add_model(server, Mailbox::new(), "server");
    let mut simulation = bench.init(MonotonicTime::EPOCH).expect("the model is whole");
    while SERVED.load(Relaxed) < cycles {
        simulation.step().expect("an event is always due");
    }
    TOTAL.load(Relaxed) as f64
}
