//! Doing one piece of locked work for many, as `ProcArrayGroupClearXid` and
//! `TransactionGroupUpdateXidStatus` do.
//!
//! Processes push themselves onto a list. The one that finds it empty leads: it waits for the lock,
//! during which more can join, takes the whole list, works for each member, and wakes them.

use std::cell::RefCell;

use pgsim_core::ProcessId;

use crate::accounts::Overhead;
use crate::hardware::{Line, Place, Task};
use crate::trace::Event;

pub enum Role {
    Leader,
    /// Must sleep until the leader wakes it.
    Follower,
    Refused,
}

pub struct Member<T> {
    process: ProcessId,
    place: Place,
    pub request: T,
}

impl<T> Member<T> {
    /// The leader reads the member's `PGPROC`.
    pub fn visit(&self, leader: &Task<'_>) {
        leader.stall(Overhead::LineTransfer, leader.machine.transfer(self.place, leader.place()));
    }
}

pub struct Group<T> {
    head: Line,
    members: RefCell<Vec<Member<T>>>,
}

impl<T> Default for Group<T> {
    fn default() -> Self {
        Self { head: Line::default(), members: RefCell::default() }
    }
}

impl<T> Group<T> {
    /// Joins the open group, unless its latest member's request does not `fit` with ours.
    pub async fn join(&self, me: &Task<'_>, request: T, fits: impl Fn(&T) -> bool) -> Role {
        loop {
            me.sync().await;
            if self.members.borrow().last().is_some_and(|last| !fits(&last.request)) {
                return Role::Refused;
            }
            if me.compare_and_swap(&self.head) {
                break;
            }
        }
        let mut members = self.members.borrow_mut();
        members.push(Member { process: me.id(), place: me.place(), request });
        me.trace(Event::Follows(members[0].process));
        if members.len() == 1 { Role::Leader } else { Role::Follower }
    }

    /// The leader, now holding the lock, takes the list. Whoever comes next starts a new group.
    pub async fn close(&self, me: &Task<'_>) -> Vec<Member<T>> {
        me.sync().await;
        me.write_line(&self.head);
        me.trace(Event::Gathers(self.members.borrow().len()));
        self.members.take()
    }

    /// Wakes the followers, latest first, after the lock has been released.
    pub fn dismiss(me: &Task<'_>, members: &[Member<T>]) {
        members[1..].iter().for_each(|member| me.expect_to_wake(member.process));
        for member in members[1..].iter().rev() {
            member.visit(me);
            me.wake(member.process);
        }
    }
}
