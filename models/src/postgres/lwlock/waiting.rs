//! An LWLock's wait list: rules 2 to 5.

use std::cell::RefCell;
use std::collections::VecDeque;

use pgsim_core::ProcessId;
use smallvec::SmallVec;

use super::{Locker, LwLock, Mode};
use crate::accounts::{Overhead, add};
use crate::hardware::{Copies, SpinLock, Task};
use crate::trace::Event;

struct Waiter {
    process: ProcessId,
    /// `None` waits only to hear that the lock is free (`LW_WAIT_UNTIL_FREE`).
    mode: Option<Mode>,
    node: Copies,
}

#[derive(Default)]
pub(super) struct WaitList {
    guard: SpinLock,
    waiters: RefCell<VecDeque<Waiter>>,
}

impl WaitList {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.waiters.borrow().is_empty()
    }

    /// Linking in changes the neighbour's node too.
    fn add(&self, me: &Task<'_>, mode: Option<Mode>) {
        let mut waiters = self.waiters.borrow_mut();
        let waiter = Waiter { process: me.id(), mode, node: Copies::written_at(me.place()) };
        if let Some(neighbour) =
            if mode.is_some() { waiters.back_mut() } else { waiters.front_mut() }
        {
            visit(me, neighbour);
            neighbour.node = waiter.node;
        }
        if mode.is_some() { waiters.push_back(waiter) } else { waiters.push_front(waiter) }
    }

    /// Takes off a process that has only just been added, and says whether it was still there.
    fn remove(&self, process: ProcessId, mode: Option<Mode>) -> bool {
        let mut waiters = self.waiters.borrow_mut();
        let is_it = |waiter: &Waiter| waiter.process == process;
        let position = match mode {
            Some(_) => waiters.iter().rposition(is_it),
            None => waiters.iter().position(is_it),
        };
        position.and_then(|position| waiters.remove(position)).is_some()
    }

    /// Rule 2: takes off those whom a release wakes. Also says whether any will want the lock.
    fn choose(&self, me: &Task<'_>) -> (SmallVec<[ProcessId; 8]>, bool) {
        let mut waiters = self.waiters.borrow_mut();
        let (mut chosen, mut will_retry) = (SmallVec::new(), false);
        while let Some(mut first) = waiters.pop_front_if(|_| !will_retry) {
            visit(me, &mut first);
            chosen.push(first.process);
            will_retry = first.mode.is_some();
            if first.mode == Some(Mode::Exclusive) {
                return (chosen, true);
            }
        }
        waiters.retain_mut(|waiter| {
            visit(me, waiter);
            let is_writer = waiter.mode == Some(Mode::Exclusive);
            chosen.extend((!is_writer).then_some(waiter.process));
            is_writer
        });
        (chosen, will_retry)
    }
}

/// Rule 5: reads one waiter's node, from this socket's L3 if it has been here since it changed.
fn visit(me: &Task<'_>, waiter: &mut Waiter) {
    if waiter.process != me.id() {
        let is_near = waiter.node.has(me.place());
        me.stall(
            Overhead::LineTransfer,
            if is_near { me.machine.profile.l3_latency } else { me.machine.topology.far_transfer },
        );
        waiter.node = waiter.node.with(me.place());
    }
}

impl LwLock {
    fn list(&self) -> &WaitList {
        &self.extras.get_or_init(Box::default).list
    }

    async fn lock_list(&self, me: Locker<'_, '_>) -> &WaitList {
        let delays = self.list().guard.lock(me.task, &self.line).await;
        add(&self.stats(me).spin_delays, u64::from(delays) * u64::from(me.task.is_measured()));
        self.list()
    }

    pub(super) async fn wait_for(&self, me: Locker<'_, '_>, mode: Mode) {
        while !self.queue_and_retry(me, mode, Some(mode)).await {
            me.task.sync().await;
            me.task.write_line(&self.line);
            self.release_ok.set(true);
            if self.attempt(me, mode).await {
                return;
            }
        }
    }

    /// Rule 4. Returns whether the second try took the lock; if not, the caller has slept.
    pub(super) async fn queue_and_retry(
        &self,
        me: Locker<'_, '_>,
        mode: Mode,
        waits_as: Option<Mode>,
    ) -> bool {
        let list = self.lock_list(me).await;
        list.add(me.task, waits_as);
        list.guard.unlock(me.task);
        if self.attempt(me, mode).await {
            self.dequeue_self(me, waits_as).await;
            return true;
        }
        add(&self.stats(me).blocked, u64::from(me.task.is_measured()));
        me.task.trace(Event::Queues(&self.line, self.tranche, mode));
        if self.admits(mode) && list.remove(me.task.id(), waits_as) {
            let profile = &me.task.machine.profile;
            let woken = self.booked_against(mode) + profile.wake_call + profile.wake_latency;
            me.task.block_until(self.tranche.event(), woken).await;
        } else {
            me.task.sleep(self.tranche.event(), self.writer.get()).await;
        }
        false
    }

    /// Follows `LWLockDequeueSelf`.
    async fn dequeue_self(&self, me: Locker<'_, '_>, waited_as: Option<Mode>) {
        add(&self.stats(me).dequeued_self, u64::from(me.task.is_measured()));
        let list = self.lock_list(me).await;
        if me.shared.dequeue_walks {
            let mut waiters = list.waiters.borrow_mut();
            let ahead = waiters.iter_mut().take_while(|waiter| waiter.process != me.task.id());
            ahead.for_each(|waiter| visit(me.task, waiter));
        }
        let was_listed = list.remove(me.task.id(), waited_as);
        list.guard.unlock(me.task);
        if !was_listed {
            // A release has already chosen us, and its wake-up must be absorbed.
            self.release_ok.set(true);
            me.task.sleep(self.tranche.event(), None).await;
        }
    }

    /// Follows `LWLockWakeup`: rules 2 and 3.
    pub(super) async fn wake_waiters(&self, me: Locker<'_, '_>) {
        let list = self.lock_list(me).await;
        let (chosen, will_retry) = list.choose(me.task);
        self.release_ok.set(!will_retry);
        list.guard.unlock(me.task);
        me.task.wake_all(&chosen);
    }
}
