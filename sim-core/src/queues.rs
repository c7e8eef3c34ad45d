//! First-come, first-served queues in front of identical servers.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::{Nanos, Process, ProcessId, Wait};

/// Servers that a process holds for as long as it likes.
pub struct Semaphore {
    name: &'static str,
    servers: usize,
    holders: RefCell<Vec<ProcessId>>,
    waiters: RefCell<VecDeque<ProcessId>>,
}

impl Semaphore {
    pub fn new(name: &'static str, servers: usize) -> Self {
        Self { name, servers, holders: RefCell::default(), waiters: RefCell::default() }
    }

    pub async fn acquire(&self, me: &Process<'_>) {
        me.sync().await;
        if self.holders.borrow().len() < self.servers {
            self.holders.borrow_mut().push(me.id());
            return;
        }
        self.waiters.borrow_mut().push_back(me.id());
        let holder = self.holders.borrow().first().copied();
        me.park(Wait { what: self.name, holder }).await;
    }

    /// Hands the server straight to the longest waiter.
    pub async fn release(&self, me: &Process<'_>) {
        me.sync().await;
        let mut holders = self.holders.borrow_mut();
        let mine = holders.iter().position(|holder| *holder == me.id());
        holders.swap_remove(mine.expect("only a holder releases"));
        if let Some(next) = self.waiters.borrow_mut().pop_front() {
            holders.push(next);
            me.sim().wake(next, me.now());
        }
    }
}

/// Servers for requests whose length is known on arrival. The end of each can be worked out at
/// once, so waiting costs no event.
#[derive(Clone, Debug)]
pub struct Station {
    free_at: BinaryHeap<Reverse<Nanos>>,
}

impl Station {
    pub fn new(servers: usize) -> Self {
        Self { free_at: vec![Reverse(Nanos::ZERO); servers.max(1)].into() }
    }

    /// Books a request, and returns when it ends. Requests are booked in the order they arrive.
    pub fn serve(&mut self, arrival: Nanos, service: Nanos) -> Nanos {
        let mut server = self.free_at.peek_mut().expect("a station has a server");
        server.0 = server.0.max(arrival) + service;
        server.0
    }
}
