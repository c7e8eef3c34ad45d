//! Watches a run without touching it: who ran and who waited, for which lock, and what became of a page.
//!
//! The mechanisms tell a [`Recorder`] of each [`Event`] through [`Task::trace`]. Without a recorder
//! that is one branch. Nothing here spends simulated time or draws a random number, so a run has
//! the same course whether it is watched or not.

mod explain;
mod heavy;
mod page;
mod record;
mod window;

use std::cell::RefCell;

pub use explain::{Explained, Step, explain};
pub use heavy::Blocked;
pub use page::{Frame, PageHistory, Slot, Version};
use pgsim_core::{Nanos, ProcessId};
use pgsim_workload::Release;
use pgsim_workload::script::Command;
pub use record::{
    Deadlock, Edge, Hold, Kind, Link, Lock, Process, Span, State, Statement, Trace, Transfer,
    Wakeup,
};

use crate::Scenario;
use crate::accounts::{Ledger, Tranche, WaitEvent};
use crate::hardware::{Line, Place, Task};
use crate::pgbench::{Crew, Ended};
use crate::postgres::Database;
use crate::postgres::ids::{Block, RelationId};
use crate::postgres::locks::Tag;
use crate::postgres::lwlock::Mode;
use crate::postgres::wal::record::Record;

/// What a task has just done. A cache line stands for the LWLock that lives on it.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    LeavesCpu(WaitEvent),
    SeeksCpu,
    Runs,
    /// It has waited since then without leaving its CPU, for a wake-up that was on its way.
    Lingered(WaitEvent, Nanos),
    Wakes(ProcessId),
    /// It brings a line to its core from the place that has it, once the line is free.
    Claims(&'a Line, Place, Nanos),
    /// The line is the header of this page's buffer.
    Pins(&'a Line, RelationId, Block),
    /// It is about to sleep for an LWLock.
    Queues(&'a Line, Tranche, Mode),
    /// It has held an LWLock since then.
    Releases(&'a Line, Tranche, Mode, Nanos),
    /// It has joined a group with this leader, who may be itself.
    Follows(ProcessId),
    /// As the leader, under the lock, it has taken a group of so many.
    Gathers(usize),
    /// These are now the waiters for a heavyweight lock.
    Blocks(Tag, &'a [Blocked]),
    /// It has found itself in this cycle.
    Deadlocks(&'a [Blocked]),
    Logs(&'a RefCell<Database>, Option<RelationId>, &'a Record),
    /// A backend reads a request of this client's.
    Serves(usize),
    Begins(&'a Command),
    Answers,
    /// One of pgbench's threads has come to the end of a transaction.
    Ends(&'a Ended),
}

/// What to keep.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted {
    /// When the window opens, in seconds from the start of the measured part.
    pub from: f64,
    /// How long it stays open, unless it fills first. Without this, until the run ends.
    pub seconds: Option<f64>,
    /// It is full with so many records.
    pub records: usize,
    /// Each hold of an LWLock, and each move of its cache line.
    pub lwlocks: bool,
    /// The changes to this page of each table, whether in the window or not.
    pub page: Option<Block>,
    /// The transactions that [`explain`] is to go through.
    pub extremes: bool,
}

pub struct Recorder {
    release: Release,
    window: RefCell<window::Window>,
    heavy: RefCell<heavy::Waits>,
    pages: RefCell<page::Pages>,
    ranking: Option<RefCell<explain::Ranking>>,
    follower: Option<explain::Follower>,
}

impl Recorder {
    pub fn new(scenario: &Scenario, wanted: Wanted) -> Self {
        let (warmup, profile) =
            (scenario.parameters.options.warmup.0, &scenario.parameters.profile);
        let mut window = window::Window::new(warmup, &wanted);
        (window.trace.sockets, window.trace.cores_per_socket) =
            (profile.sockets, profile.cores_per_socket);
        Self {
            release: scenario.parameters.release,
            window: RefCell::new(window),
            heavy: RefCell::default(),
            pages: RefCell::new(page::Pages::new(wanted.page)),
            ranking: wanted.extremes.then(|| RefCell::new(explain::Ranking::new(warmup))),
            follower: None,
        }
    }

    /// Hears of a new task, and gives it a ledger of its own if its costs are to be told apart.
    pub(crate) fn enrol(&self, process: ProcessId, name: &str) -> Option<&Ledger> {
        self.window.borrow_mut().enrol(process, name);
        self.follower.as_ref()?.ledger(process)
    }

    /// The first crew is the command line's.
    pub(crate) fn begin(&self, database: &Database, crews: &[Crew<'_>]) {
        let window = &mut *self.window.borrow_mut();
        for (number, crew) in crews.iter().enumerate() {
            crew.backends.iter().for_each(|it| window.cast(it.id(), Kind::Backend, number == 0));
            crew.threads.iter().for_each(|it| window.cast(it.id(), Kind::Client, number == 0));
        }
        self.pages.borrow_mut().begin(database);
    }

    pub(crate) fn end(&self, database: &Database, now: Nanos) {
        let window = &mut *self.window.borrow_mut();
        self.heavy.take().end(window, database, now);
        window.end(database, self.release, now);
    }

    /// What it has seen, of a run that has ended or failed.
    pub fn take_trace(&self) -> Trace {
        Trace { pages: self.pages.take().histories(), ..self.window.borrow_mut().take() }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn record(&self, me: &Task<'_>, event: Event<'_>) {
        let window = &mut *self.window.borrow_mut();
        match event {
            Event::Blocks(tag, waiters) => self.heavy.borrow_mut().update(window, me, tag, waiters),
            Event::Deadlocks(cycle) => self.heavy.borrow_mut().deadlock(window, me, cycle),
            Event::Logs(database, Some(relation), record) => {
                self.pages.borrow_mut().change(me.id(), database, relation, record);
            }
            Event::Ends(ended) if window.is_main(me.id()) => {
                self.ranking.iter().for_each(|ranking| ranking.borrow_mut().add(ended));
            }
            _ => window.record(me, event),
        }
        if let Some(follower) = self.follower.as_ref().filter(|_| window.is_main(me.id())) {
            follower.record(me, event, self.release);
        }
    }
}
