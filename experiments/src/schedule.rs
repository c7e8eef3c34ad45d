//! Spreads runs over threads, when groups of them begin from one large and costly start.
//!
//! A thread prepares a new start only when no prepared one has a run left to give, and a group's last
//! run takes the start itself instead of a copy. So no thread waits while there is work, and there are
//! never more starts kept than threads.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use pgsim_models::Failure;

/// The work, with runs named by their index.
pub(crate) trait Work: Sync {
    type Start: Clone + Send + Sync;
    type Output: Send;

    fn prepare(&self, run: usize) -> Result<Self::Start, Failure>;
    fn run(&self, run: usize, start: Self::Start) -> Result<Self::Output, Failure>;
}

enum Task<S> {
    Prepare(Vec<usize>),
    Run(usize, Arc<S>),
}

struct Queue<W: Work> {
    unprepared: Vec<Vec<usize>>,
    preparing: usize,
    ready: Vec<(Arc<W::Start>, Vec<usize>)>,
    outputs: Vec<(usize, W::Output)>,
    failures: Vec<(usize, Failure)>,
}

struct Shared<W: Work> {
    queue: Mutex<Queue<W>>,
    changed: Condvar,
}

/// `jobs` threads, or one for each CPU, but no more than there are runs.
pub(crate) fn threads(
    jobs: Option<NonZeroUsize>,
    runs: usize,
) -> Result<rayon::ThreadPool, Failure> {
    let jobs = jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.min(runs).max(1))
        // As much as a main thread has, so that what `bench` can run a sweep can.
        .stack_size(8 << 20)
        .build()
        .map_err(|error| Failure::Failed(format!("cannot start {jobs} threads: {error}")))
}

/// Does every run of every group, none of which is empty, and returns the outputs by run.
/// A failure stops new work from beginning, and is returned with its run.
pub(crate) fn run_all<W: Work>(
    work: &W,
    groups: Vec<Vec<usize>>,
    threads: &rayon::ThreadPool,
) -> Result<Vec<W::Output>, (usize, Failure)> {
    let queue = Queue::<W> {
        unprepared: groups,
        preparing: 0,
        ready: Vec::new(),
        outputs: Vec::new(),
        failures: Vec::new(),
    };
    let shared = Shared { queue: Mutex::new(queue), changed: Condvar::new() };
    threads.broadcast(|_| {
        while let Some(task) = shared.take() {
            shared.perform(work, task);
        }
    });
    let mut queue = shared.queue.into_inner().unwrap_or_else(PoisonError::into_inner);
    if let Some(failure) = queue.failures.into_iter().min_by_key(|(run, _)| *run) {
        return Err(failure);
    }
    queue.outputs.sort_by_key(|(run, _)| *run);
    Ok(queue.outputs.into_iter().map(|(_, output)| output).collect())
}

impl<W: Work> Shared<W> {
    fn lock(&self) -> MutexGuard<'_, Queue<W>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tasks are taken from the end. Axes tend to grow, so the short runs are left to even out the finish.
    fn take(&self) -> Option<Task<W::Start>> {
        let mut queue = self.lock();
        while queue.failures.is_empty() {
            if let Some((start, mut runs)) = queue.ready.pop() {
                let run = runs.pop()?;
                if !runs.is_empty() {
                    queue.ready.push((start.clone(), runs));
                }
                return Some(Task::Run(run, start));
            }
            if let Some(runs) = queue.unprepared.pop() {
                queue.preparing += 1;
                return Some(Task::Prepare(runs));
            }
            if queue.preparing == 0 {
                break;
            }
            queue = self.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    fn perform(&self, work: &W, task: Task<W::Start>) {
        match task {
            Task::Prepare(runs) => {
                let start = guarded(|| work.prepare(runs[0]));
                let mut queue = self.lock();
                queue.preparing -= 1;
                match start {
                    Ok(start) => queue.ready.push((Arc::new(start), runs)),
                    Err(failure) => queue.failures.push((runs[0], failure)),
                }
            }
            Task::Run(run, start) => match guarded(|| work.run(run, Arc::unwrap_or_clone(start))) {
                Ok(output) => self.lock().outputs.push((run, output)),
                Err(failure) => self.lock().failures.push((run, failure)),
            },
        }
        self.changed.notify_all();
    }
}

/// A broken invariant fails its run, instead of leaving the other threads waiting for it.
pub(crate) fn guarded<T>(task: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    let bug = || Failure::Failed("the simulation broke one of its own invariants".to_owned());
    catch_unwind(AssertUnwindSafe(task)).unwrap_or_else(|_| Err(bug()))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    /// Runs `10 * g..10 * g + 10` share the start `g`. Every live start holds a count on `token`.
    #[derive(Default)]
    struct Counting {
        token: Arc<()>,
        prepared: AtomicUsize,
        most_alive: AtomicUsize,
        broken_group: Option<usize>,
    }

    impl Work for Counting {
        type Start = (usize, Arc<()>);
        type Output = (usize, usize);

        fn prepare(&self, run: usize) -> Result<Self::Start, Failure> {
            assert_ne!(Some(run / 10), self.broken_group);
            self.prepared.fetch_add(1, SeqCst);
            Ok((run / 10, self.token.clone()))
        }

        fn run(&self, run: usize, start: Self::Start) -> Result<Self::Output, Failure> {
            self.most_alive.fetch_max(Arc::strong_count(&self.token) - 1, SeqCst);
            Ok((start.0, run))
        }
    }

    fn run(work: &Counting, jobs: usize) -> Result<Vec<(usize, usize)>, (usize, Failure)> {
        let groups = (0..50).map(|group| (10 * group..10 * group + 10).collect()).collect();
        run_all(work, groups, &rayon::ThreadPoolBuilder::new().num_threads(jobs).build().unwrap())
    }

    #[test]
    fn each_start_is_prepared_once_and_few_are_alive() {
        for jobs in [1, 2, 7] {
            let work = Counting::default();
            let expected: Vec<_> = (0..500).map(|run| (run / 10, run)).collect();
            assert_eq!(run(&work, jobs).ok(), Some(expected));
            assert_eq!(work.prepared.into_inner(), 50);
            assert!(work.most_alive.into_inner() <= 2 * jobs, "one kept and one in use a thread");
        }
    }

    #[test]
    fn a_panic_fails_its_run_and_strands_no_thread() {
        let work = Counting { broken_group: Some(0), ..Counting::default() };
        assert!(matches!(run(&work, 4), Err((0, Failure::Failed(_)))));
    }
}
