//! Spreads runs over threads, when groups of them begin from one large and costly start.
//!
//! A thread prepares a new start only when no prepared one has a run left to give, and a group's last
//! run takes the start itself instead of a copy. So no thread waits while there is work, and there are
//! never more starts kept than threads.
//!
//! Nobody knows beforehand how much memory a run will take. When the process nears its budget, the
//! task that began last is abandoned and queued again, and fewer go on at once until there is room.
//! The allocator may keep what an abandoned task took, for that thread's use alone. So the first gives
//! way well short of the budget and each further one a little later, and a thread that has just ended a
//! task has the first claim on the next.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pgsim_models::Failure;

/// As much as a main thread has, so that what `bench` can run a sweep can.
pub(super) const STACK: usize = 8 << 20;
const BETWEEN_READINGS: Duration = Duration::from_millis(if cfg!(test) { 0 } else { 10 });
/// Of the budget: where the first task gives way, and what the last one left may grow to.
const SHARES: (f64, f64) = (0.6, 0.95);

/// The work, with runs named by their index. It calls `pulse` often, which may not return.
pub(super) trait Work: Sync {
    type Start: Clone + Send + Sync;
    type Output: Send;

    fn prepare(&self, run: usize, pulse: &dyn Fn()) -> Self::Start;
    fn run(
        &self,
        run: usize,
        start: Self::Start,
        pulse: &dyn Fn(),
    ) -> Result<Self::Output, Failure>;
}

pub(super) struct Budget<'a> {
    pub bytes: u64,
    pub in_use: &'a (dyn Fn() -> u64 + Sync),
}

/// What unwinds a simulation that is no longer wanted.
pub(super) struct Abandoned;

enum Task<S> {
    Prepare(Vec<usize>),
    Run(usize, Arc<S>),
}

struct Queue<W: Work> {
    unprepared: Vec<Vec<usize>>,
    ready: Vec<(Arc<W::Start>, Vec<usize>)>,
    /// The first run of each task that is under way, from the oldest.
    busy: Vec<usize>,
    most_busy: usize,
    /// The most memory in use since a task last ended.
    peak: u64,
    outputs: Vec<(usize, W::Output)>,
    failure: Option<Failure>,
}

struct Shared<'a, W: Work> {
    queue: Mutex<Queue<W>>,
    changed: Condvar,
    jobs: usize,
    budget: Budget<'a>,
}

/// Does every run of every group, none of which is empty, and returns the outputs by run.
/// A failure stops all work.
pub(super) fn run_all<W: Work>(
    work: &W,
    groups: Vec<Vec<usize>>,
    jobs: usize,
    budget: Budget,
) -> Result<Vec<(usize, W::Output)>, Failure> {
    let queue = Mutex::new(Queue::<W> {
        unprepared: groups,
        ready: Vec::new(),
        busy: Vec::new(),
        most_busy: jobs,
        peak: 0,
        outputs: Vec::new(),
        failure: None,
    });
    let shared = Shared { queue, changed: Condvar::new(), jobs, budget };
    let threads =
        rayon::ThreadPoolBuilder::new().num_threads(jobs.max(1)).stack_size(STACK).build();
    let threads = threads
        .map_err(|error| Failure::Failed(format!("cannot start {jobs} threads: {error}")))?;
    threads.broadcast(|_| {
        let mut queue = shared.lock();
        while let Some(task) = shared.take(queue) {
            queue = shared.perform(work, task);
        }
    });
    let mut queue = shared.queue.into_inner().unwrap_or_else(PoisonError::into_inner);
    queue.outputs.sort_by_key(|(run, _)| *run);
    queue.failure.map_or(Ok(queue.outputs), Err)
}

impl<W: Work> Queue<W> {
    /// Tasks are taken from the end. Axes tend to grow, so the short runs are left to even out the finish.
    fn next(&mut self) -> Option<Task<W::Start>> {
        let Some((start, mut runs)) = self.ready.pop() else {
            let runs = self.unprepared.pop()?;
            self.busy.push(runs[0]);
            return Some(Task::Prepare(runs));
        };
        let run = runs.pop()?;
        if !runs.is_empty() {
            self.ready.push((start.clone(), runs));
        }
        self.busy.push(run);
        Some(Task::Run(run, start))
    }
}

impl<W: Work> Shared<'_, W> {
    fn lock(&self) -> MutexGuard<'_, Queue<W>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The memory in use up to which so many tasks, two or more, may go on at once.
    fn ceiling(&self, busy: usize) -> u64 {
        let given_way = (self.jobs - busy) as f64 / (self.jobs - 1) as f64;
        (self.budget.bytes as f64 * (SHARES.0 + (SHARES.1 - SHARES.0) * given_way)) as u64
    }

    fn take(&self, mut queue: MutexGuard<'_, Queue<W>>) -> Option<Task<W::Start>> {
        while queue.failure.is_none() {
            let busy = queue.busy.len();
            let has_room = busy == 0
                || busy < queue.most_busy && (self.budget.in_use)() < self.ceiling(busy + 1);
            match has_room.then(|| queue.next()).flatten() {
                None if busy > 0 => {
                    queue = self.changed.wait(queue).unwrap_or_else(PoisonError::into_inner)
                }
                task => return task,
            }
        }
        None
    }

    /// Whether the task of `run` has to give way.
    fn is_unwanted(&self, run: usize) -> bool {
        let (in_use, mut queue) = ((self.budget.in_use)(), self.lock());
        queue.peak = queue.peak.max(in_use);
        let yields = queue.busy.len() > 1
            && queue.busy.last() == Some(&run)
            && in_use > self.ceiling(queue.busy.len());
        if yields {
            queue.most_busy = queue.busy.len() - 1;
        }
        yields || queue.failure.is_some()
    }

    fn perform(&self, work: &W, task: Task<W::Start>) -> MutexGuard<'_, Queue<W>> {
        let runs = match &task {
            Task::Prepare(runs) => runs.clone(),
            Task::Run(run, _) => vec![*run],
        };
        let (run, last_reading) = (runs[0], Cell::new(Instant::now()));
        let pulse = || {
            if last_reading.get().elapsed() >= BETWEEN_READINGS {
                last_reading.set(Instant::now());
                if self.is_unwanted(run) {
                    resume_unwind(Box::new(Abandoned));
                }
            }
        };
        let (mut prepared, mut output) = (None, None);
        let ended = catch_unwind(AssertUnwindSafe(|| match task {
            Task::Prepare(_) => prepared = Some(Arc::new(work.prepare(run, &pulse))),
            Task::Run(_, start) => {
                output = Some(work.run(run, Arc::unwrap_or_clone(start), &pulse))
            }
        }));
        let mut queue = self.lock();
        match (prepared, output) {
            (Some(start), _) => queue.ready.push((start, runs)),
            (_, Some(Ok(output))) => {
                queue.outputs.push((run, output));
                self.try_one_more(&mut queue);
            }
            (_, Some(Err(failure))) => drop(queue.failure.get_or_insert(failure)),
            _ if ended.is_err_and(|why| why.is::<Abandoned>()) => queue.unprepared.push(runs),
            _ => queue.failure = Some(broken_invariant()),
        }
        queue.busy.retain(|other| *other != run);
        self.changed.notify_all();
        queue
    }

    fn try_one_more(&self, queue: &mut Queue<W>) {
        let (peak, now) = (std::mem::take(&mut queue.peak), queue.most_busy as u64);
        if queue.most_busy < self.jobs
            && peak > 0
            && peak + peak / now < self.ceiling(queue.most_busy + 1)
        {
            queue.most_busy += 1;
        }
    }
}

/// A broken invariant fails its run, and no other.
pub(crate) fn guarded<T>(task: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(task)).unwrap_or_else(|why| match why.is::<Abandoned>() {
        true => resume_unwind(why),
        false => Err(broken_invariant()),
    })
}

fn broken_invariant() -> Failure {
    Failure::Failed("the simulation broke one of its own invariants".to_owned())
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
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
        type Output = usize;

        fn prepare(&self, run: usize, _: &dyn Fn()) -> Self::Start {
            assert_ne!(Some(run / 10), self.broken_group);
            self.prepared.fetch_add(1, SeqCst);
            (run / 10, self.token.clone())
        }

        fn run(&self, _: usize, start: Self::Start, _: &dyn Fn()) -> Result<usize, Failure> {
            self.most_alive.fetch_max(Arc::strong_count(&self.token) - 1, SeqCst);
            Ok(start.0)
        }
    }

    fn run(work: &Counting, jobs: usize) -> Result<Vec<(usize, usize)>, Failure> {
        let groups = (0..50).map(|group| (10 * group..10 * group + 10).collect()).collect();
        run_all(work, groups, jobs, Budget { bytes: u64::MAX, in_use: &|| 0 })
    }

    #[test]
    fn each_start_is_prepared_once_and_few_are_alive() {
        for jobs in [1, 2, 7] {
            let work = Counting::default();
            let expected: Vec<_> = (0..500).map(|run| (run, run / 10)).collect();
            assert_eq!(run(&work, jobs).ok(), Some(expected));
            assert_eq!(work.prepared.into_inner(), 50);
            assert!(work.most_alive.into_inner() <= 2 * jobs, "one kept and one in use a thread");
        }
    }

    #[test]
    fn a_panic_strands_no_thread() {
        let work = Counting { broken_group: Some(0), ..Counting::default() };
        assert!(matches!(run(&work, 4), Err(Failure::Failed(_))));
    }

    /// Each run takes a unit of memory. The first two take theirs only once both have begun, and
    /// keep it for as long as the other does.
    struct Hungry {
        memory: Arc<()>,
        begun: AtomicUsize,
        both: Barrier,
    }

    impl Work for Hungry {
        type Start = ();
        type Output = ();

        fn prepare(&self, _: usize, _: &dyn Fn()) {}

        fn run(&self, _: usize, (): (), pulse: &dyn Fn()) -> Result<(), Failure> {
            let is_early = self.begun.fetch_add(1, SeqCst) < 2;
            is_early.then(|| self.both.wait());
            let _taken = self.memory.clone();
            is_early.then(|| self.both.wait());
            pulse();
            while Arc::strong_count(&self.memory) > 2 {
                pulse();
            }
            Ok(())
        }
    }

    #[test]
    fn runs_that_outgrow_the_budget_together_take_turns() {
        let work = Hungry { memory: Arc::default(), begun: 0.into(), both: Barrier::new(2) };
        let in_use = || 60 * (Arc::strong_count(&work.memory) as u64 - 1);
        let done =
            run_all(&work, vec![vec![0, 1, 2, 3]], 2, Budget { bytes: 100, in_use: &in_use });
        assert_eq!(done.unwrap().len(), 4);
        assert_eq!(work.begun.into_inner(), 5, "one is abandoned, once");
    }
}
