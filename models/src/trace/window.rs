//! Turns events into spans, and keeps those that touch the window.
//!
//! Each process's open span is followed from the start of the run, so that a wait which began long
//! before the window is in it. A span is kept when it closes.

use std::sync::Arc;

use pgsim_core::{Nanos, ProcessId};
use pgsim_workload::Release;
use pgsim_workload::script::{Action, Command};
use rustc_hash::FxHashMap;

use super::{Event, Hold, Kind, Lock, Process, Span, State, Statement, Trace};
use super::{Transfer, Wakeup, Wanted};
use crate::accounts::{Tranche, WaitEvent};
use crate::hardware::{Line, Task};
use crate::postgres::Database;
use crate::postgres::ids::{Block, RelationId};
use crate::postgres::lwlock::Mode;

/// An LWLock, known by the address of its line. No address reaches the trace.
#[derive(Clone, Copy)]
struct Sought {
    address: usize,
    tranche: Tranche,
    mode: Mode,
}

/// What a process is in the middle of.
#[derive(Clone)]
struct Open {
    since: Nanos,
    state: State,
    lock: Option<Sought>,
    leader: Option<ProcessId>,
    group: u32,
    statement: Option<(Nanos, Arc<str>)>,
    is_main: bool,
}

#[derive(Clone, Copy, Default)]
struct Known {
    tranche: Option<Tranche>,
    page: Option<(RelationId, Block)>,
}

pub struct Window {
    /// The start of the measured part.
    origin: Nanos,
    from: Nanos,
    to: Nanos,
    room: usize,
    keeps_lwlocks: bool,
    open: Vec<Open>,
    lock_numbers: FxHashMap<usize, u32>,
    locks: Vec<Known>,
    text_numbers: FxHashMap<Arc<str>, usize>,
    pub trace: Trace,
}

fn address(line: &Line) -> usize {
    std::ptr::from_ref(line).addr()
}

fn waiting(event: WaitEvent) -> State {
    State::Waiting(event as usize)
}

pub fn text_of(command: &Command) -> Arc<str> {
    match &command.action {
        Action::Sql(query) => query.sql.clone(),
        _ => command.text.clone(),
    }
}

impl Window {
    pub fn new(origin: Nanos, wanted: &Wanted) -> Self {
        let from = origin + Nanos::from_seconds(wanted.from);
        let length = if wanted.records == 0 { Some(0.0) } else { wanted.seconds };
        Self {
            origin,
            from,
            to: length.map_or(Nanos::NEVER, |seconds| from + Nanos::from_seconds(seconds)),
            room: wanted.records,
            keeps_lwlocks: wanted.lwlocks,
            open: Vec::new(),
            lock_numbers: FxHashMap::default(),
            locks: Vec::new(),
            text_numbers: FxHashMap::default(),
            trace: Trace::default(),
        }
    }

    pub fn enrol(&mut self, process: ProcessId, name: &str) {
        let unborn = Open {
            since: Nanos::ZERO,
            state: waiting(WaitEvent::Idle),
            lock: None,
            leader: None,
            group: 0,
            statement: None,
            is_main: false,
        };
        self.open.resize(process.index() + 1, unborn);
        self.trace.processes.resize_with(process.index() + 1, Process::default);
        self.trace.processes[process.index()].name = name.to_owned();
    }

    pub fn cast(&mut self, process: ProcessId, kind: Kind, is_main: bool) {
        self.trace.processes[process.index()].kind = kind;
        self.open[process.index()].is_main = is_main;
    }

    /// Whether it belongs to the command line's clients.
    pub fn is_main(&self, process: ProcessId) -> bool {
        self.open[process.index()].is_main
    }

    pub fn statement_of(&self, process: ProcessId) -> &str {
        self.open[process.index()].statement.as_ref().map_or("", |(_, text)| text)
    }

    pub fn seconds(&self, time: Nanos) -> f64 {
        time.seconds() - self.origin.seconds()
    }

    /// Makes room for a record that lasts from `from` to `to`, and gives its times in the trace,
    /// if it touches the window.
    pub fn admit(&mut self, from: Nanos, to: Nanos) -> Option<(u64, u64)> {
        if to <= self.from || from >= self.to || self.from == self.to {
            return None;
        }
        self.room = self.room.saturating_sub(1);
        Some(((from.max(self.from) - self.origin).0, (to - self.origin).0))
    }

    pub fn record(&mut self, me: &Task<'_>, event: Event<'_>) {
        let (id, now) = (me.id(), me.now());
        // No process will act earlier than global time, so all before it is or will be on record.
        if self.room == 0 && me.machine.sim.now() > self.from && me.machine.sim.now() < self.to {
            (self.to, self.trace.is_full) = (me.machine.sim.now(), true);
        }
        match event {
            Event::LeavesCpu(event) => self.enter(id, now, waiting(event)),
            Event::SeeksCpu => self.enter(id, now, waiting(WaitEvent::Runnable)),
            Event::Runs => self.enter(id, now, State::Running(me.place())),
            Event::Lingered(event, since) => {
                self.enter(id, since, waiting(event));
                self.enter(id, now, State::Running(me.place()));
            }
            Event::Wakes(woken) => {
                let wakeup = |(at, _)| Wakeup { at, waker: id.0, woken: woken.0 };
                let wakeup = self.admit(now, now + Nanos(1)).map(wakeup);
                self.trace.wakeups.extend(wakeup);
            }
            Event::Queues(line, tranche, mode) => {
                self.open[id.index()].lock = Some(Sought { address: address(line), tranche, mode });
            }
            Event::Follows(leader) => self.open[id.index()].leader = Some(leader),
            Event::Gathers(members) => {
                let open = &mut self.open[id.index()];
                (open.group, open.leader) = (members as u32, None);
            }
            Event::Begins(command) => {
                self.close_statement(id, now);
                self.open[id.index()].statement = Some((now, text_of(command)));
            }
            Event::Answers => self.close_statement(id, now),
            _ if self.keeps_lwlocks => self.record_lwlock(me, event),
            _ => {}
        }
    }

    fn record_lwlock(&mut self, me: &Task<'_>, event: Event<'_>) {
        let (process, now, target) = (me.id().0, me.now(), me.place());
        match event {
            Event::Claims(line, source, free_at) if source != target => {
                let arrival = now.max(free_at) + me.machine.transfer(source, target);
                let Some((asked, to)) = self.admit(now, arrival) else { return };
                let lock = self.number(address(line));
                self.trace.transfers.push(Transfer { lock, process, asked, to, source, target });
            }
            Event::Pins(line, relation, block) if (self.from..self.to).contains(&now) => {
                let lock = self.number(address(line));
                let (tranche, page) = (Some(Tranche::BufferContent), Some((relation, block)));
                self.locks[lock as usize] = Known { tranche, page };
            }
            Event::Releases(line, tranche, mode, since) => {
                let group = std::mem::take(&mut self.open[me.id().index()].group);
                let Some((from, to)) = self.admit(since, now) else { return };
                let (lock, is_exclusive) =
                    self.identify(Sought { address: address(line), tranche, mode });
                self.trace.holds.push(Hold { lock, process, from, to, is_exclusive, group });
            }
            _ => {}
        }
    }

    fn number(&mut self, address: usize) -> u32 {
        *self.lock_numbers.entry(address).or_insert_with(|| {
            self.locks.push(Known::default());
            self.locks.len() as u32 - 1
        })
    }

    fn identify(&mut self, sought: Sought) -> (u32, bool) {
        let lock = self.number(sought.address);
        self.locks[lock as usize].tranche = Some(sought.tranche);
        (lock, sought.mode == Mode::Exclusive)
    }

    /// Closes the process's span, and opens one in `state`.
    fn enter(&mut self, process: ProcessId, now: Nanos, state: State) {
        let open = &mut self.open[process.index()];
        if open.state == state {
            return;
        }
        let (since, ended) = (open.since, open.state);
        (open.since, open.state) = (now, state);
        // What it is going to wait for is known while it still runs.
        let has_waited =
            matches!(ended, State::Waiting(_)) && ended != waiting(WaitEvent::Runnable);
        let lock = open.lock.take_if(|_| has_waited);
        let leader = open.leader.filter(|_| has_waited).map(|leader| leader.0);
        open.leader.take_if(|leader| has_waited && *leader != process);
        if since < now
            && let Some((from, to)) = self.admit(since, now)
        {
            let lock = lock.map(|sought| self.identify(sought));
            self.trace.spans.push(Span {
                process: process.0,
                from,
                to,
                state: ended,
                lock,
                leader,
            });
        }
    }

    fn close_statement(&mut self, process: ProcessId, now: Nanos) {
        let Some((since, text)) = self.open[process.index()].statement.take() else { return };
        let Some((from, to)) = self.admit(since, now) else { return };
        let text = *self.text_numbers.entry(text).or_insert_with_key(|text| {
            self.trace.texts.push(text.to_string());
            self.trace.texts.len() - 1
        });
        self.trace.statements.push(Statement { process: process.0, from, to, text });
    }

    /// Closes whatever is open, cuts all to the window, and gives things their names.
    pub fn end(&mut self, database: &Database, release: Release, now: Nanos) {
        self.to = self.to.min(now).max(self.from);
        for process in (0..self.open.len() as u32).map(ProcessId) {
            self.close_statement(process, self.to);
            self.enter(process, self.to, State::Waiting(WaitEvent::COUNT));
        }
        let (trace, end) = (&mut self.trace, (self.to - self.origin).0);
        (trace.from, trace.to) = ((self.from - self.origin).0, end);
        let cut = |from: u64, to: &mut u64| {
            *to = end.min(*to);
            from < end
        };
        trace.spans.retain_mut(|it| cut(it.from, &mut it.to));
        trace.statements.retain_mut(|it| cut(it.from, &mut it.to));
        trace.holds.retain_mut(|it| cut(it.from, &mut it.to));
        trace.edges.retain_mut(|it| cut(it.from, &mut it.to));
        trace.transfers.retain_mut(|it| cut(it.asked, &mut it.to));
        trace.wakeups.retain(|it| it.at < end);
        trace.wait_events = WaitEvent::ALL.iter().map(|event| event.name(release)).collect();
        let name = |known: &Known| Lock {
            tranche: known.tranche.map(|tranche| tranche.name(release)),
            page: known.page.map(|(id, block)| (database.relation(id).name.clone(), block)),
        };
        trace.locks = self.locks.iter().map(name).collect();
    }

    pub fn take(&mut self) -> Trace {
        std::mem::take(&mut self.trace)
    }
}
