//! Counts how far many simulations have come between them.

use std::sync::atomic::{AtomicUsize, Ordering};

use pgsim_models::{Failure, Outcome, Progress, Scenario, Start};

/// Progress is counted in these parts of a run.
const PARTS: usize = 1000;

/// How far some runs have come.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub runs_done: usize,
    /// Of all the runs, from 0 to 1, with those under way counted in part.
    pub fraction: f64,
    /// What one of the unfinished simulations is doing.
    pub phase: &'static str,
}

pub(crate) struct Tracker<'a> {
    runs: usize,
    runs_done: AtomicUsize,
    parts_done: AtomicUsize,
    report: &'a (dyn Fn(Status) + Sync),
}

impl<'a> Tracker<'a> {
    pub fn new(runs: usize, report: &'a (dyn Fn(Status) + Sync)) -> Self {
        Self { runs, runs_done: AtomicUsize::new(0), parts_done: AtomicUsize::new(0), report }
    }

    pub fn prepare(&self, scenario: &Scenario) -> Result<Start, Failure> {
        Start::prepare(scenario, &mut |progress: Progress| self.tell(progress.phase))
    }

    pub fn run(&self, scenario: &Scenario, start: Start) -> Result<Outcome, Failure> {
        let mut counted = 0;
        let mut count = |fraction: f64| {
            let more = ((fraction * PARTS as f64) as usize).saturating_sub(counted);
            counted += more;
            self.parts_done.fetch_add(more, Ordering::Relaxed);
        };
        let outcome = start.run(scenario, &mut |progress: Progress| {
            count(scenario.fraction_done(progress));
            self.tell(progress.phase);
        });
        count(1.0);
        self.runs_done.fetch_add(1, Ordering::Relaxed);
        outcome
    }

    fn tell(&self, phase: &'static str) {
        let fraction = self.parts_done.load(Ordering::Relaxed) as f64 / (self.runs * PARTS) as f64;
        (self.report)(Status {
            runs_done: self.runs_done.load(Ordering::Relaxed),
            fraction,
            phase,
        });
    }
}
