//! Counts how far many simulations have come between them.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use pgsim_models::{Failure, Outcome, Progress, Scenario, Start};

/// Progress is counted in these parts of a run.
const PARTS: usize = 1000;

static NANOS_SIMULATING: AtomicU64 = AtomicU64::new(0);

/// The time that this process's threads have spent in simulations, added up.
pub fn time_simulating() -> Duration {
    Duration::from_nanos(NANOS_SIMULATING.load(Ordering::Relaxed))
}

fn timed<T>(simulate: impl FnOnce() -> T) -> T {
    let (began, result) = (Instant::now(), simulate());
    NANOS_SIMULATING.fetch_add(began.elapsed().as_nanos() as u64, Ordering::Relaxed);
    result
}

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

    pub fn prepare(&self, scenario: &Scenario, pulse: &dyn Fn()) -> Result<Start, Failure> {
        timed(|| {
            Start::prepare(scenario, &mut |progress: Progress| {
                self.tell(progress.phase);
                pulse();
            })
        })
    }

    pub fn run(
        &self,
        scenario: &Scenario,
        start: Start,
        pulse: &dyn Fn(),
    ) -> Result<Outcome, Failure> {
        let mut share = Share { of: &self.parts_done, parts: 0 };
        timed(|| {
            start.run(scenario, &mut |progress: Progress| {
                share.grow_to(scenario.fraction_done(progress));
                self.tell(progress.phase);
                pulse();
            })
        })
    }

    /// A run has ended, well or badly.
    pub fn count_run(&self) {
        self.parts_done.fetch_add(PARTS, Ordering::Relaxed);
        self.runs_done.fetch_add(1, Ordering::Relaxed);
        self.tell("running");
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

/// What a run that is under way adds to the parts done. It takes that back however it ends.
struct Share<'a> {
    of: &'a AtomicUsize,
    parts: usize,
}

impl Share<'_> {
    fn grow_to(&mut self, fraction: f64) {
        let more = ((fraction * PARTS as f64) as usize).saturating_sub(self.parts);
        self.parts += more;
        self.of.fetch_add(more, Ordering::Relaxed);
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.of.fetch_sub(self.parts, Ordering::Relaxed);
    }
}
