//! Who waits for whom over heavyweight locks, and the cycles that the deadlock detector finds.

use pgsim_core::{Nanos, ProcessId};

use super::window::Window;
use super::{Deadlock, Edge, Link};
use crate::hardware::Task;
use crate::postgres::Database;
use crate::postgres::locks::{LockMode, Tag};

const DEADLOCKS_KEPT: usize = 20;

/// An edge of the wait-for graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocked {
    pub waiter: ProcessId,
    pub blocker: ProcessId,
    pub tag: Tag,
    pub mode: LockMode,
}

impl Blocked {
    fn wants(&self, database: &Database) -> String {
        let name = |relation| &database.relation(relation).name;
        let object = match self.tag {
            Tag::Relation(relation) => format!("relation {}", name(relation)),
            Tag::Extend(relation) => format!("the extension of {}", name(relation)),
            Tag::Tuple(relation, tid) => {
                format!("tuple ({},{}) of {}", tid.block, tid.offset, name(relation))
            }
            Tag::Transaction(xid) => format!("transaction {}", xid.0),
            Tag::Advisory(key) => format!("advisory lock {key}"),
        };
        format!("{:?}Lock on {object}", self.mode)
    }
}

#[derive(Default)]
pub struct Waits {
    /// Each with when it began.
    open: Vec<(Blocked, Nanos)>,
    closed: Vec<(Blocked, (u64, u64))>,
    /// When each was found, and its members with their statements.
    deadlocks: Vec<(f64, Vec<(Blocked, String)>)>,
}

impl Waits {
    pub fn update(&mut self, window: &mut Window, me: &Task<'_>, tag: Tag, waiters: &[Blocked]) {
        let key = |it: &Blocked| (it.waiter, it.blocker);
        let mut waiters: Vec<(Blocked, bool)> = waiters.iter().map(|it| (*it, true)).collect();
        waiters.sort_by_key(|(it, _)| key(it));
        self.open.retain(|(edge, since)| {
            if edge.tag != tag {
                return true;
            }
            let place = waiters.binary_search_by_key(&key(edge), |(it, _)| key(it));
            match place {
                Ok(place) => waiters[place].1 = false,
                Err(_) => self.closed.extend(window.admit(*since, me.now()).map(|at| (*edge, at))),
            }
            place.is_ok()
        });
        let new = waiters.into_iter().filter(|(_, is_new)| *is_new);
        self.open.extend(new.map(|(edge, _)| (edge, me.now())));
    }

    pub fn deadlock(&mut self, window: &mut Window, me: &Task<'_>, cycle: &[Blocked]) {
        window.trace.deadlock_count += 1;
        if self.deadlocks.len() < DEADLOCKS_KEPT {
            let member = |it: &Blocked| (*it, window.statement_of(it.waiter).to_owned());
            self.deadlocks.push((window.seconds(me.now()), cycle.iter().map(member).collect()));
        }
    }

    pub fn end(mut self, window: &mut Window, database: &Database, now: Nanos) {
        for (edge, since) in self.open {
            self.closed.extend(window.admit(since, now).map(|at| (edge, at)));
        }
        let edge = |(it, (from, to)): (Blocked, _)| Edge {
            waiter: it.waiter.0,
            blocker: it.blocker.0,
            from,
            to,
            wants: it.wants(database),
        };
        let link = |(it, statement): (Blocked, _)| Link {
            process: it.waiter.0,
            wants: it.wants(database),
            statement,
        };
        let deadlock = |(seconds, cycle): (f64, Vec<_>)| Deadlock {
            seconds,
            cycle: cycle.into_iter().map(link).collect(),
        };
        window.trace.edges = self.closed.into_iter().map(edge).collect();
        window.trace.deadlocks = self.deadlocks.into_iter().map(deadlock).collect();
    }
}
