//! The shared lock table: who holds what, who queues, and who waits for whom.

use petgraph::algo::{astar, has_path_connecting};
use petgraph::graphmap::DiGraphMap;
use pgsim_core::ProcessId;
use pgsim_workload::sql::TableLockMode as Mode;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::postgres::ids::{RelationId, Tid, Xid};
use crate::trace::Blocked;

/// What a heavyweight lock is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tag {
    Relation(RelationId),
    /// The right to add pages to a relation.
    Extend(RelationId),
    /// The place at the front of the queue for a row.
    Tuple(RelationId, Tid),
    /// Held by a transaction until it ends, so that others can wait for that.
    Transaction(Xid),
    Advisory(i64),
}

/// The conflict table of `lock.c`: bit `n` of a row is the mode numbered `n`.
fn conflicts(a: Mode, b: Mode) -> bool {
    const ROWS: [u8; 8] = [
        0b1000_0000,
        0b1100_0000,
        0b1111_0000,
        0b1111_1000,
        0b1110_1100,
        0b1111_1100,
        0b1111_1110,
        0b1111_1111,
    ];
    ROWS[a as usize] >> b as usize & 1 == 1
}

type Request = (ProcessId, Mode);

#[derive(Default)]
struct Lock {
    holders: SmallVec<[Request; 2]>,
    queue: Vec<Request>,
}

fn blockers(others: &[Request], (process, mode): Request) -> impl Iterator<Item = ProcessId> {
    others
        .iter()
        .filter(move |(other, held)| *other != process && conflicts(*held, mode))
        .map(|(other, _)| *other)
}

impl Lock {
    /// Whether `request` could be granted from `position` in the queue.
    fn admits(&self, request: Request, position: usize) -> bool {
        blockers(&self.holders, request)
            .chain(blockers(&self.queue[..position], request))
            .next()
            .is_none()
    }

    /// Follows `ProcLockWakeup`.
    fn grant_waiters(&mut self) -> Vec<ProcessId> {
        let (mut granted, mut position) = (Vec::new(), 0);
        while let Some(&request) = self.queue.get(position) {
            if self.admits(request, position) {
                self.holders.push(self.queue.remove(position));
                granted.push(request.0);
            } else if request.1 == Mode::AccessExclusive {
                break; // It is in the way of everyone behind it.
            } else {
                position += 1;
            }
        }
        granted
    }
}

/// What a deadlock check found.
pub enum Verdict {
    /// No deadlock, once these processes have jumped their queues and been given their locks.
    Reordered(Vec<ProcessId>),
    Deadlock,
}

#[derive(Default)]
pub struct LockTable {
    locks: FxHashMap<Tag, Lock>,
}

impl LockTable {
    /// Grants the lock, or else queues for it if `may_wait`, and names somebody in the way.
    pub fn request(
        &mut self,
        tag: Tag,
        request: Request,
        may_wait: bool,
    ) -> Result<(), Option<ProcessId>> {
        let lock = self.locks.entry(tag).or_default();
        // As in `ProcSleep`, a holder goes ahead of the waiters that it is itself holding up.
        let waits_for_us =
            |waiter: &Request| blockers(&lock.holders, *waiter).any(|holder| holder == request.0);
        let is_holder = lock.holders.iter().any(|(holder, _)| *holder == request.0);
        let ahead = if is_holder { lock.queue.iter().position(waits_for_us) } else { None };
        let position = ahead.unwrap_or(lock.queue.len());
        if lock.admits(request, position) {
            lock.holders.push(request);
            return Ok(());
        }
        if may_wait {
            lock.queue.insert(position, request);
        }
        Err(blockers(&lock.holders, request).next())
    }

    /// Enters a lock that was taken by the fast path.
    pub fn adopt(&mut self, tag: Tag, request: Request) {
        self.locks.entry(tag).or_default().holders.push(request);
    }

    /// Takes `request` off the lock, held or queued, and returns those who get the lock as a result.
    pub fn withdraw(&mut self, tag: Tag, request: Request) -> Vec<ProcessId> {
        let lock = self.locks.get_mut(&tag).expect("only a requested lock is withdrawn");
        if let Some(position) = lock.queue.iter().position(|queued| *queued == request) {
            lock.queue.remove(position);
        } else if let Some(position) = lock.holders.iter().position(|held| *held == request) {
            lock.holders.remove(position);
        }
        let granted = lock.grant_waiters();
        if lock.holders.is_empty() {
            self.locks.remove(&tag);
        }
        granted
    }

    pub fn waiters(&self, tag: Tag) -> usize {
        self.locks.get(&tag).map_or(0, |lock| lock.queue.len())
    }

    /// Each waiter with the holders in its way or, if none is, with the nearest waiter that is.
    pub fn blocked_on(&self, tag: Tag) -> Vec<Blocked> {
        let (Some(lock), mut edges) = (self.locks.get(&tag), Vec::new()) else { return Vec::new() };
        for (position, &(waiter, mode)) in lock.queue.iter().enumerate() {
            let (before, edge) = (edges.len(), |blocker| Blocked { waiter, blocker, tag, mode });
            edges.extend(blockers(&lock.holders, (waiter, mode)).map(edge));
            if edges.len() == before {
                edges.extend(blockers(&lock.queue[..position], (waiter, mode)).last().map(edge));
            }
        }
        edges
    }

    /// The same for every lock, in no order.
    pub fn all_blocked(&self) -> Vec<Blocked> {
        self.locks.keys().flat_map(|tag| self.blocked_on(*tag)).collect()
    }

    pub fn is_queued(&self, tag: Tag, request: Request) -> bool {
        self.locks.get(&tag).is_some_and(|lock| lock.queue.contains(&request))
    }

    /// Whether anyone holds or wants `tag` in a mode that the fast path cannot serve.
    #[inline]
    pub fn has_strong(&self, tag: Tag) -> bool {
        self.locks.get(&tag).is_some_and(|lock| {
            lock.holders.iter().chain(&lock.queue).any(|(_, mode)| *mode >= Mode::Share)
        })
    }

    /// Follows `DeadLockCheck`, for a process that is queuing.
    pub fn check_deadlock(&mut self, request: Request) -> Verdict {
        if self.is_in_cycle(request.0, false) {
            return Verdict::Deadlock;
        }
        let mut granted = Vec::new();
        while self.is_in_cycle(request.0, true) {
            let waiters = self.locks.iter().flat_map(|(tag, lock)| {
                lock.queue
                    .iter()
                    .filter(|waiter| lock.admits(**waiter, 0))
                    .map(|waiter| (*tag, *waiter))
            });
            let stuck = waiters.filter(|(_, waiter)| self.is_in_cycle(waiter.0, true));
            let Some((tag, waiter)) = stuck.min_by_key(|(_, waiter)| waiter.0) else {
                if self.advance_a_waiter() { continue } else { break }
            };
            let lock = self.locks.get_mut(&tag).expect("the process is queuing");
            lock.queue.retain(|queued| *queued != waiter);
            lock.holders.push(waiter);
            granted.push(waiter.0);
        }
        Verdict::Reordered(granted)
    }

    /// Takes a waiter out of its cycles by moving it to the front of its queue, where it still has
    /// a holder to wait for. Returns whether there was such a waiter.
    fn advance_a_waiter(&mut self) -> bool {
        let mut places: Vec<_> = (self.locks.iter())
            .flat_map(|(tag, lock)| {
                lock.queue.iter().enumerate().skip(1).map(|(at, waiter)| (waiter.0, *tag, at))
            })
            .collect();
        places.sort_by_key(|(process, ..)| *process);
        for (process, tag, at) in places {
            if self.is_in_cycle(process, true) {
                self.queue(tag)[..=at].rotate_right(1);
                if !self.is_in_cycle(process, true) {
                    return true;
                }
                self.queue(tag)[..=at].rotate_left(1);
            }
        }
        false
    }

    fn queue(&mut self, tag: Tag) -> &mut [Request] {
        &mut self.locks.get_mut(&tag).expect("the process is queuing").queue
    }

    /// Each waiter with each holder in its way, and `through_queues` each waiter too, in no order.
    pub fn waits_for(&self, through_queues: bool) -> Vec<(ProcessId, ProcessId)> {
        let mut edges = Vec::new();
        for lock in self.locks.values() {
            for (position, &waiter) in lock.queue.iter().enumerate() {
                let ahead = &lock.queue[..if through_queues { position } else { 0 }];
                let all = blockers(&lock.holders, waiter).chain(blockers(ahead, waiter));
                edges.extend(all.map(|blocker| (waiter.0, blocker)));
            }
        }
        edges
    }

    fn is_in_cycle(&self, process: ProcessId, through_queues: bool) -> bool {
        let edges = self.waits_for(through_queues).into_iter();
        let graph: DiGraphMap<u32, ()> = edges.map(|(from, to)| (from.0, to.0)).collect();
        graph.neighbors(process.0).any(|next| has_path_connecting(&graph, next, process.0, None))
    }
}

/// The shortest way from `start` back to itself. `ends` gives an edge's waiter and its blocker.
pub fn cycle_through<E: Copy>(
    start: ProcessId,
    mut edges: Vec<E>,
    ends: impl Fn(&E) -> (ProcessId, ProcessId),
) -> Option<Vec<E>> {
    // The order that the table is read in must not choose between cycles.
    edges.sort_by_key(&ends);
    // `start` stands twice in the graph: as the way's start, and as its end.
    let link = |edge: &E| {
        let (waiter, blocker) = ends(edge);
        (Some(waiter.0), (blocker != start).then_some(blocker.0), *edge)
    };
    let graph: DiGraphMap<_, E> = edges.iter().map(link).collect();
    let (_, way) = astar(&graph, Some(start.0), |it| it.is_none(), |_| 1, |_| 0)?;
    Some(way.windows(2).map(|pair| graph[(pair[0], pair[1])]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: Tag = Tag::Relation(RelationId(0));
    const OTHER: Tag = Tag::Relation(RelationId(1));
    const A: ProcessId = ProcessId(0);
    const B: ProcessId = ProcessId(1);
    const C: ProcessId = ProcessId(2);

    #[test]
    fn a_reader_queues_behind_a_waiting_exclusive_lock() {
        let mut table = LockTable::default();
        assert_eq!(table.request(TABLE, (A, Mode::AccessShare), true), Ok(()));
        assert_eq!(table.request(TABLE, (B, Mode::AccessExclusive), true), Err(Some(A)));
        assert_eq!(table.request(TABLE, (C, Mode::AccessShare), true), Err(None));
        assert_eq!(table.withdraw(TABLE, (A, Mode::AccessShare)), [B]);
        assert_eq!(table.withdraw(TABLE, (B, Mode::AccessExclusive)), [C]);
    }

    #[test]
    fn a_queue_is_reordered_even_if_nobody_can_have_the_lock_yet() {
        let (mut table, outsider) = (LockTable::default(), ProcessId(3));
        for (tag, request) in [
            (TABLE, (outsider, Mode::Share)),
            (TABLE, (C, Mode::AccessShare)),
            (OTHER, (A, Mode::Exclusive)),
            (TABLE, (B, Mode::AccessExclusive)),
            (TABLE, (A, Mode::RowExclusive)),
            (OTHER, (C, Mode::Exclusive)),
        ] {
            let _ = table.request(tag, request, true);
        }
        let verdict = table.check_deadlock((C, Mode::Exclusive));
        assert!(matches!(verdict, Verdict::Reordered(granted) if granted.is_empty()));
        assert_eq!(table.withdraw(TABLE, (outsider, Mode::Share)), [A]);
    }

    #[test]
    fn only_a_member_of_a_cycle_is_in_deadlock() {
        let mut table = LockTable::default();
        for (tag, process) in [(TABLE, A), (OTHER, B), (OTHER, A), (TABLE, B), (TABLE, C)] {
            let _ = table.request(tag, (process, Mode::Exclusive), true);
        }
        assert!(matches!(table.check_deadlock((C, Mode::Exclusive)), Verdict::Reordered(_)));
        assert!(matches!(table.check_deadlock((B, Mode::Exclusive)), Verdict::Deadlock));
    }
}
