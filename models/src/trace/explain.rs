//! The median and the slowest transaction, step by step.
//!
//! Which they are is known only when a run is over. So the run is played again, which being
//! deterministic takes the same course, and this time each backend has a ledger of its own. A
//! step's costs are the difference between two readings of it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use pgsim_core::{Nanos, ProcessId};
use pgsim_workload::Release;
use serde::Serialize;

use super::window::text_of;
use super::{Event, Recorder, Wanted};
use crate::accounts::{Ledger, WaitEvent};
use crate::hardware::Task;
use crate::pgbench::{Ended, Fate};
use crate::{Failure, Progress, Scenario, Start};

/// Latencies that agree in so many leading bits count as one, which finds the median to 0.1%.
const SIGNIFICANT_BITS: u32 = 11;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explained {
    /// `median` or `slowest`.
    pub rank: &'static str,
    pub client: u32,
    /// When it was due, in seconds from the start of the measured part.
    pub start: f64,
    pub latency_ms: f64,
    pub retries: u32,
    /// The rest of its latency went to pgbench, the sockets, any pool, and waiting for its turn.
    pub steps: Vec<Step>,
}

/// One command, as the backend ran it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Step {
    pub text: String,
    /// From when the transaction was due.
    pub start_ms: f64,
    pub ms: f64,
    /// Milliseconds by operation and by wait event, which together make `ms`.
    pub cpu: BTreeMap<&'static str, f64>,
    pub waits: BTreeMap<&'static str, f64>,
    /// How many WAL records of each type it made.
    pub wal: BTreeMap<&'static str, u64>,
}

#[derive(Clone, Copy)]
struct Transaction {
    client: u32,
    from: Nanos,
    to: Nanos,
    retries: u32,
}

impl Transaction {
    fn latency(&self) -> Nanos {
        self.to - self.from
    }
}

/// The transactions that lie wholly in the measured part and succeeded, by latency.
pub struct Ranking {
    origin: Nanos,
    /// How many there were of each latency, and the latest.
    by_latency: BTreeMap<u64, (u64, Transaction)>,
    slowest: Option<Transaction>,
}

impl Ranking {
    pub fn new(origin: Nanos) -> Self {
        Self { origin, by_latency: BTreeMap::new(), slowest: None }
    }

    pub fn add(&mut self, ended: &Ended) {
        let (from, latency) = (ended.at - ended.latency, ended.latency);
        if ended.fate != Fate::Done || from < self.origin {
            return;
        }
        let it = Transaction { client: ended.client, from, to: ended.at, retries: ended.retries };
        let dropped = (u64::BITS - latency.0.leading_zeros()).saturating_sub(SIGNIFICANT_BITS);
        let entry = self.by_latency.entry(latency.0 >> dropped << dropped).or_insert((0, it));
        *entry = (entry.0 + 1, it);
        if self.slowest.is_none_or(|slowest| latency > slowest.latency()) {
            self.slowest = Some(it);
        }
    }

    fn extremes(&self) -> Option<[(&'static str, Transaction); 2]> {
        let (all, mut seen) = (self.by_latency.values().map(|it| it.0).sum::<u64>(), 0);
        let (_, median) = self.by_latency.values().find(|(count, _)| {
            seen += count;
            2 * seen >= all
        })?;
        Some([("median", *median), ("slowest", self.slowest?)])
    }
}

/// A step that is under way.
struct Open {
    since: Nanos,
    /// The backend's ledger at that moment.
    cpu: Vec<Nanos>,
    waits: Vec<Nanos>,
    step: Step,
}

struct Followed {
    transaction: Transaction,
    explained: Explained,
    /// The backend that is serving it.
    open: Option<(ProcessId, Open)>,
}

pub struct Follower {
    /// For the command line's backends, which are the first processes.
    ledgers: Vec<Ledger>,
    followed: RefCell<Vec<Followed>>,
}

impl Open {
    fn new(ledger: &Ledger, since: Nanos) -> Self {
        let cpu = ledger.cpu().map(|(_, time)| time).collect();
        let waits = ledger.waits.iter().map(|time| time.get()).collect();
        Self { since, cpu, waits, step: Step::default() }
    }

    fn close(self, ledger: &Ledger, now: Nanos, due: Nanos, release: Release) -> Step {
        let spent = |((name, after), before): ((_, Nanos), Nanos)| {
            (after > before).then(|| (name, (after - before).millis()))
        };
        let waited = |event: &WaitEvent| (event.name(release), ledger.waits[*event as usize].get());
        Step {
            start_ms: self.since.since(due).millis(),
            ms: (now - self.since).millis(),
            cpu: ledger.cpu().zip(self.cpu).filter_map(spent).collect(),
            waits: WaitEvent::ALL.iter().map(waited).zip(self.waits).filter_map(spent).collect(),
            ..self.step
        }
    }
}

impl Followed {
    fn record(&mut self, me: &Task<'_>, ledger: &Ledger, event: Event<'_>, release: Release) {
        let (Transaction { client, from, to, .. }, now) = (self.transaction, me.now());
        if matches!(event, Event::Serves(it) if it == client as usize && (from..to).contains(&now))
        {
            self.open = Some((me.id(), Open::new(ledger, now)));
        }
        let Some((backend, mut open)) = self.open.take_if(|(backend, _)| *backend == me.id())
        else {
            return;
        };
        match event {
            Event::Begins(command) => {
                if !open.step.text.is_empty() {
                    self.explained.steps.push(open.close(ledger, now, from, release));
                    open = Open::new(ledger, now);
                }
                open.step.text = text_of(command).to_string();
            }
            Event::Logs(_, _, record) => *open.step.wal.entry(record.kind.name()).or_default() += 1,
            Event::Answers => {
                // The one request that is no command of the script follows an error.
                if open.step.text.is_empty() {
                    open.step.text = "ROLLBACK".to_owned();
                }
                return self.explained.steps.push(open.close(ledger, now, from, release));
            }
            _ => {}
        }
        self.open = Some((backend, open));
    }
}

impl Follower {
    pub fn ledger(&self, process: ProcessId) -> Option<&Ledger> {
        self.ledgers.get(process.index())
    }

    pub fn record(&self, me: &Task<'_>, event: Event<'_>, release: Release) {
        let followed = &mut *self.followed.borrow_mut();
        match (event, self.ledger(me.id())) {
            (Event::Serves(_) | Event::Begins(_) | Event::Logs(..) | Event::Answers, Some(own)) => {
                followed.iter_mut().for_each(|it| it.record(me, own, event, release));
            }
            (Event::Ends(_), _)
                if followed.iter().all(|it| it.transaction.to <= me.machine.sim.now()) =>
            {
                me.machine.sim.stop();
            }
            _ => {}
        }
    }
}

/// Plays again the run that `first` watched for its [extremes](Wanted::extremes), from the same
/// `start`. The result is empty if no transaction succeeded.
pub fn explain(
    start: Start,
    scenario: &Scenario,
    first: &Recorder,
    progress: &mut dyn FnMut(Progress),
) -> Result<Vec<Explained>, Failure> {
    let Some(extremes) = first.ranking.as_ref().and_then(|it| it.borrow().extremes()) else {
        return Ok(Vec::new());
    };
    let follow = |(rank, transaction): (_, Transaction)| Followed {
        transaction,
        explained: Explained {
            rank,
            client: transaction.client,
            start: first.window.borrow().seconds(transaction.from),
            latency_ms: transaction.latency().millis(),
            retries: transaction.retries,
            steps: Vec::new(),
        },
        open: None,
    };
    let follower = Follower {
        ledgers: (0..scenario.loads[0].connections()).map(|_| Ledger::default()).collect(),
        followed: RefCell::new(extremes.map(follow).into()),
    };
    let second =
        Recorder { follower: Some(follower), ..Recorder::new(scenario, Wanted::default()) };
    start.run_and_record(scenario, progress, None, &second)?;
    let followed = second.follower.into_iter().flat_map(|it| it.followed.into_inner());
    Ok(followed.map(|it| it.explained).collect())
}
