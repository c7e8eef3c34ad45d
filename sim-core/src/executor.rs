//! Runs processes on one thread, in the order of their events.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Waker};

use crate::{Nanos, Process, ProcessId, Sim};

type Body<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

/// Owns the code of each process, which may borrow anything that outlives it.
pub struct Executor<'a> {
    sim: &'a Sim,
    bodies: Vec<Option<Body<'a>>>,
}

impl<'a> Executor<'a> {
    pub fn new(sim: &'a Sim) -> Self {
        Self { sim, bodies: Vec::new() }
    }

    /// Gives `process` its code, which starts at the time on its clock.
    pub fn spawn(&mut self, process: &Process<'_>, body: impl Future<Output = ()> + 'a) {
        let index = process.id().index();
        if self.bodies.len() <= index {
            self.bodies.resize_with(index + 1, || None);
        }
        assert!(self.bodies[index].is_none(), "a process has one body");
        self.bodies[index] = Some(Box::pin(body));
        self.sim.schedule(process.id(), process.now());
    }

    /// Runs until every process has finished or one has [stopped](Sim::stop) the simulation.
    ///
    /// # Errors
    /// When processes remain and nothing can ever wake them.
    pub fn run(mut self) -> Result<(), Stalled> {
        let mut context = Context::from_waker(Waker::noop());
        while let Some(process) = self.sim.next() {
            let slot = &mut self.bodies[process.index()];
            let body = slot.as_mut().expect("only a live process has events");
            if body.as_mut().poll(&mut context).is_ready() {
                *slot = None;
            }
            if self.sim.is_stopped() {
                return Ok(());
            }
        }
        let live = (0..).map(ProcessId).zip(&self.bodies).filter(|(_, body)| body.is_some());
        let stuck: Vec<Stuck> = live.map(|(process, _)| self.stuck(process)).collect();
        if stuck.is_empty() { Ok(()) } else { Err(Stalled { time: self.sim.now(), stuck }) }
    }

    fn stuck(&self, process: ProcessId) -> Stuck {
        let wait = self.sim.wait_of(process).expect("a process without an event is parked");
        let holder = wait.holder.map(|holder| self.sim.name(holder));
        Stuck { process: self.sim.name(process), waits_for: wait.what, holder }
    }
}

/// A process that will never wake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stuck {
    pub process: String,
    pub waits_for: &'static str,
    pub holder: Option<String>,
}

/// A run in which every remaining process waits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stalled {
    pub time: Nanos,
    pub stuck: Vec<Stuck>,
}

impl fmt::Display for Stalled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        write!(f, "the run stalled after {:.6} s:", self.time.seconds())?;
        // Waits with a known holder are the ones that show a cycle.
        let (held, others): (Vec<_>, Vec<_>) = self.stuck.iter().partition(|s| s.holder.is_some());
        for stuck in held.into_iter().chain(others).take(SHOWN) {
            write!(f, "\n  {} waits for {}", stuck.process, stuck.waits_for)?;
            if let Some(holder) = &stuck.holder {
                write!(f, ", held by {holder}")?;
            }
        }
        if self.stuck.len() > SHOWN {
            write!(f, "\n  and {} more", self.stuck.len() - SHOWN)?;
        }
        Ok(())
    }
}

impl std::error::Error for Stalled {}
