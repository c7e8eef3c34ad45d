//! Runs processes on one thread, in the order of their events.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Waker};

use prefetch_index::prefetch_index;

use crate::prefetch::{LINE, prefetch_bytes};
use crate::process::CROWD;
use crate::{Nanos, Process, ProcessId, Sim};

/// How long background processes may go on alone before the others are taken to be stuck.
const PATIENCE: Nanos = Nanos::from_millis(24 * 3_600_000);
/// They also get this many steps. One of them may hold a lock for days, and few steps cost little.
const PATIENCE_STEPS: u64 = 1_000_000;
/// The outer calls of a future, which every poll goes through, are at its start.
const OUTER_CALLS: usize = 16 * LINE;
const BOXED_CALLS: usize = 8 * LINE;

type Code<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

struct Body<'a> {
    code: Code<'a>,
    /// The address of its [`Process`], beside which a model keeps what else each step needs.
    handle: usize,
    is_background: bool,
}

impl Body<'_> {
    /// Asks our own CPU for what a poll will touch first.
    #[inline]
    fn expect(&self, boxes: [usize; 3]) {
        let start = std::ptr::from_ref(&*self.code).addr();
        prefetch_bytes(start, size_of_val(&*self.code).min(OUTER_CALLS));
        prefetch_bytes(self.handle - 2 * LINE, 4 * LINE);
        boxes.into_iter().take_while(|it| *it != 0).for_each(|it| prefetch_bytes(it, BOXED_CALLS));
    }
}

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
    pub fn spawn(&mut self, process: &Process<'_>, code: impl Future<Output = ()> + 'a) {
        self.add(process, Box::pin(code), false);
    }

    /// As [`spawn`](Self::spawn), for a process that the run does not wait for.
    pub fn spawn_background(&mut self, process: &Process<'_>, code: impl Future<Output = ()> + 'a) {
        self.add(process, Box::pin(code), true);
    }

    fn add(&mut self, process: &Process<'_>, code: Code<'a>, is_background: bool) {
        let body = Body { code, handle: std::ptr::from_ref(process).addr(), is_background };
        let index = process.id().index();
        if self.bodies.len() <= index {
            self.bodies.resize_with(index + 1, || None);
        }
        assert!(self.bodies[index].replace(body).is_none(), "a process has one body");
        self.sim.schedule(process.id(), process.now());
    }

    /// Runs until all but the background processes have finished, or one has
    /// [stopped](Sim::stop) the simulation.
    ///
    /// # Errors
    /// When processes remain and nothing wakes them.
    pub fn run(mut self) -> Result<(), Stalled> {
        let mut context = Context::from_waker(Waker::noop());
        let (mut unfinished, mut last_progress) = (self.awaited().count(), Nanos::ZERO);
        let mut steps_alone = 0;
        while unfinished > 0 && !self.sim.is_stopped() {
            let Some(process) = self.sim.next() else { return Err(self.stalled(last_progress)) };
            if self.bodies.len() > CROWD {
                self.expect_followers();
            }
            let slot = &mut self.bodies[process.index()];
            let body = slot.as_mut().expect("only a live process has events");
            let is_background = body.is_background;
            if body.code.as_mut().poll(&mut context).is_ready() {
                *slot = None;
                unfinished -= usize::from(!is_background);
            }
            if !is_background {
                (last_progress, steps_alone) = (self.sim.now(), 0);
            } else if steps_alone < PATIENCE_STEPS {
                steps_alone += 1;
            } else if self.sim.now() - last_progress > PATIENCE {
                if self.awaited().all(|process| self.sim.endless_wait(process).is_some()) {
                    return Err(self.stalled(last_progress));
                }
                last_progress = self.sim.now();
            }
        }
        Ok(())
    }

    /// Finding what the next process needs would itself miss the caches, so that is asked for a
    /// step earlier still.
    #[inline]
    fn expect_followers(&self) {
        self.sim.expect_second().inspect(|second| prefetch_index(&self.bodies, second.index()));
        if let Some((next, boxes)) = self.sim.expect_next() {
            self.bodies[next.index()].iter().for_each(|body| body.expect(boxes));
        }
    }

    fn awaited(&self) -> impl Iterator<Item = ProcessId> {
        let is_awaited =
            |body: &Option<Body<'_>>| body.as_ref().is_some_and(|body| !body.is_background);
        (0..)
            .map(ProcessId)
            .zip(&self.bodies)
            .filter(move |(_, body)| is_awaited(body))
            .map(|(process, _)| process)
    }

    fn stalled(&self, time: Nanos) -> Stalled {
        Stalled { time, stuck: self.awaited().map(|process| self.stuck(process)).collect() }
    }

    fn stuck(&self, process: ProcessId) -> Stuck {
        let wait = self.sim.endless_wait(process).expect("a process without an event is parked");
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
