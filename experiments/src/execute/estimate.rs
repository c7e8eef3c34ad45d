//! How long a sweep will take, from the first moments of a few of its runs.

use std::panic::resume_unwind;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use pgsim_models::{Failure, Progress, Scenario, Start};

use super::schedule::{Abandoned, STACK, guarded};

/// How long a run or an ageing is watched. A set-up, whose pace says nothing, gets longer.
const WATCH: Duration = Duration::from_millis(500);
const WATCH_SET_UP: Duration = Duration::from_secs(2);

/// The time that some work takes on one thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub seconds: f64,
    /// Whether a part was cut short before it showed its pace.
    pub is_least: bool,
}

impl Estimate {
    pub(crate) fn add(&mut self, other: Self, times: f64) {
        self.seconds += other.seconds * times;
        self.is_least |= other.is_least;
    }

    /// Of preparing a start, and of one run from it. `unaged` is the same without its ageing.
    pub(crate) fn of_run(scenario: Scenario, unaged: Scenario) -> Result<[Self; 2], Failure> {
        let prepare = |scenario: Scenario| {
            watch(WATCH_SET_UP, move |tell| {
                Start::prepare(&scenario, &mut |Progress { phase, fraction }| {
                    tell((phase == "ageing").then_some(fraction))
                })
            })
        };
        let (preparing, mut start) = prepare(scenario.clone())?;
        if start.is_none() && !preparing.is_least {
            start = prepare(unaged)?.1;
        }
        let Some(start) = start else {
            return Ok([preparing, Self { seconds: 0.0, is_least: true }]);
        };
        let (running, _) = watch(WATCH_SET_UP, move |tell| {
            start.run(&scenario, &mut |progress| tell(Some(scenario.fraction_done(progress))))
        })?;
        Ok([preparing, running])
    }
}

enum News<T> {
    Reached(Instant, f64),
    Ended(Result<T, Failure>),
}

/// Runs `work` until it ends, has shown its pace, or has taken `most`. It tells how far it has come
/// whenever it can, and is stopped at the first such chance after that.
fn watch<T: Send + 'static>(
    most: Duration,
    work: impl FnOnce(&dyn Fn(Option<f64>)) -> Result<T, Failure> + Send + 'static,
) -> Result<(Estimate, Option<T>), Failure> {
    let ((sender, news), began) = (mpsc::channel(), Instant::now());
    let thread = std::thread::Builder::new().stack_size(STACK).spawn(move || {
        let tell = |fraction: Option<f64>| {
            let is_heard = |at| sender.send(News::Reached(Instant::now(), at)).is_ok();
            if !fraction.map_or(began.elapsed() < most, is_heard) {
                resume_unwind(Box::new(Abandoned));
            }
        };
        // Nobody may be listening any more.
        let _ = sender.send(News::Ended(guarded(|| work(&tell))));
    });
    thread.map_err(|error| Failure::Failed(format!("cannot start a thread: {error}")))?;
    let mut first = None;
    while let Some(Ok(latest)) =
        most.checked_sub(began.elapsed()).map(|left| news.recv_timeout(left))
    {
        let seconds = began.elapsed().as_secs_f64();
        match latest {
            News::Ended(output) => {
                return Ok((Estimate { seconds, is_least: false }, Some(output?)));
            }
            News::Reached(now, fraction) => {
                let (then, before) = *first.get_or_insert((now, fraction));
                if now - then >= WATCH && fraction > before {
                    let left = (now - then).as_secs_f64() * (1.0 - fraction) / (fraction - before);
                    return Ok((Estimate { seconds: seconds + left, is_least: false }, None));
                }
            }
        }
    }
    Ok((Estimate { seconds: most.as_secs_f64(), is_least: true }, None))
}
