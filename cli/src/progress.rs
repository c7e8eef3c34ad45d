//! How far a long run has come, and how long it has to go.

use std::io::{self, IsTerminal};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pgsim_experiments::Status;

use crate::terminal;

const STEPS: f64 = 1000.0;
const BETWEEN_REDRAWS: Duration = Duration::from_millis(100);
/// Where stderr is a file or a pipe, a line is written this often instead.
const BETWEEN_LINES: Duration = Duration::from_secs(30);
/// A stage has to have gone on for this long before its pace says anything.
const BEFORE_ESTIMATE: Duration = Duration::from_secs(2);

/// A bar on a terminal, cleared when this is dropped.
pub struct Meter {
    bar: Option<ProgressBar>,
    stage: &'static str,
    stage_began: Instant,
    last_shown: Instant,
}

impl Meter {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {elapsed}  {msg}");
        let bar = ProgressBar::new(STEPS as u64)
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        let (bar, now) = (io::stderr().is_terminal().then_some(bar), Instant::now());
        Self { bar, stage: "", stage_began: now, last_shown: now }
    }

    /// `fraction` is of `stage`, and the estimate begins afresh with each.
    pub fn show(&mut self, stage: &'static str, fraction: f64, words: impl FnOnce() -> String) {
        let now = Instant::now();
        if std::mem::replace(&mut self.stage, stage) != stage {
            self.stage_began = now;
        }
        if now - self.last_shown < if self.bar.is_some() { BETWEEN_REDRAWS } else { BETWEEN_LINES }
        {
            return;
        }
        self.last_shown = now;
        let message = words() + &estimate(now - self.stage_began, fraction);
        match &self.bar {
            Some(bar) => {
                bar.set_position((fraction * STEPS) as u64);
                bar.set_message(message);
            }
            None => terminal::tell("status", format!("{:.0}%, {message}", 100.0 * fraction)),
        }
    }
}

/// A meter that the threads of `runs` simulations share.
pub fn of_runs(runs: usize) -> impl Fn(Status) + Sync {
    let meter = Mutex::new(Meter::new());
    move |Status { runs_done, fraction, phase }| {
        // A thread that finds another reporting has nothing to add.
        if let Ok(mut meter) = meter.try_lock() {
            meter.show("", fraction, || format!("{runs_done} of {runs} runs done, {phase}"));
        }
    }
}

fn estimate(spent: Duration, fraction: f64) -> String {
    if spent < BEFORE_ESTIMATE || fraction <= 0.0 {
        return String::new();
    }
    format!(", about {} left", duration(spent.as_secs_f64() * (1.0 - fraction) / fraction))
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..0.95 => format!("{seconds:.1} s"),
        ..100.0 => format!("{seconds:.0} s"),
        ..6000.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_is_the_pace_so_far() {
        let after = |seconds, fraction| estimate(Duration::from_secs(seconds), fraction);
        assert_eq!(after(10, 0.25), ", about 30 s left");
        assert_eq!(after(60, 0.1), ", about 9 min left");
        assert_eq!([after(1, 0.5), after(10, 0.0)], ["", ""]);
    }
}
