//! What lies between pgbench's threads and the backends: sockets, and perhaps a pool.
//!
//! Without a pool each client has a backend to itself. A pool lends one for a transaction at a
//! time, as PgBouncer's transaction mode does: a statement that finds none free waits its turn, and
//! the backend goes back when it has answered outside a transaction block. The pool's own work
//! takes no time.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;

use pgsim_core::Nanos;
use smallvec::SmallVec;

use super::benchmark::Crew;
use super::exchange::Exchange;
use super::program::Program;
use crate::accounts::{Op, Reading, WaitEvent, add};
use crate::hardware::Task;
use crate::params::Load;
use crate::postgres::session::Protocol;
use crate::trace::Event;

/// A client's end.
#[derive(Default)]
struct Socket {
    exchange: Cell<Option<Box<Exchange>>>,
    thread: usize,
    /// The backend that it has, or has been lent.
    backend: Cell<Option<usize>>,
    /// How long it has waited for the pool since that was last asked.
    queued_for: Cell<Nanos>,
    /// Since when it has been waiting for its turn under `-R`.
    resting_since: Cell<Option<Nanos>>,
    /// While its answer is unread: its thread's client that was answered next.
    next_answered: Cell<Option<usize>>,
}

#[derive(Clone, Copy)]
enum Mail {
    /// This client's exchange is in its socket.
    Statements(usize),
    /// Under `-C`, a client opens its connection, and closes it.
    Connect,
    HangUp,
    /// No client will come again.
    Exit,
}

/// A backend's end.
#[derive(Default)]
struct Port {
    mail: RefCell<SmallVec<[Mail; 2]>>,
    /// It sleeps for want of mail. At any other time a wake-up would end some other wait.
    is_listening: Cell<bool>,
    is_connected: Cell<bool>,
}

impl Port {
    #[inline]
    fn take_mail(&self) -> Option<Mail> {
        let mut mail = self.mail.borrow_mut();
        if mail.len() > 1 { Some(mail.remove(0)) } else { mail.pop() }
    }
}

#[derive(Default)]
struct Pool {
    /// The one that came back last is lent first.
    free: Vec<usize>,
    /// Clients, and since when they wait.
    queue: VecDeque<(usize, Nanos)>,
    /// The waits that have ended, less any part in the warm-up.
    waited: Nanos,
}

pub struct Connections<'a, 'm> {
    load: &'a Load,
    crew: &'a Crew<'m>,
    sockets: Vec<Socket>,
    ports: Vec<Port>,
    /// For each thread, the first and the last client whose answers it has yet to read.
    answered: Vec<Cell<Option<(usize, usize)>>>,
    pool: Option<RefCell<Pool>>,
    clients_left: Cell<usize>,
    /// The rests that have ended, less any part in the warm-up.
    rested: Cell<Nanos>,
}

impl<'a, 'm> Connections<'a, 'm> {
    pub fn new(load: &'a Load, crew: &'a Crew<'m>) -> Self {
        let (clients, threads) = (load.options.clients as usize, crew.threads.len());
        let mut sockets = Vec::with_capacity(clients);
        for thread in 0..threads {
            for _ in 0..(clients - sockets.len()).div_ceil(threads - thread) {
                let backend = Cell::new((!load.is_pooled()).then_some(sockets.len()));
                sockets.push(Socket { thread, backend, ..Socket::default() });
            }
        }
        let pool = || Pool { free: (0..crew.backends.len()).rev().collect(), ..Pool::default() };
        Self {
            load,
            crew,
            sockets,
            ports: crew.backends.iter().map(|_| Port::default()).collect(),
            answered: crew.threads.iter().map(|_| Cell::default()).collect(),
            pool: load.is_pooled().then(|| RefCell::new(pool())),
            clients_left: Cell::new(clients),
            rested: Cell::default(),
        }
    }

    pub fn clients_of(&self, thread: usize) -> Range<usize> {
        let first_of = |thread| self.sockets.partition_point(|socket| socket.thread < thread);
        first_of(thread)..first_of(thread + 1)
    }

    /// The caller has synced.
    #[inline]
    fn post(&self, me: &Task<'_>, backend: usize, mail: Mail) {
        let port = &self.ports[backend];
        port.mail.borrow_mut().push(mail);
        if port.is_listening.take() {
            me.wake(self.crew.backends[backend].id());
        }
    }

    #[inline]
    pub async fn send(&self, me: &Task<'_>, client: usize, exchange: Option<Box<Exchange>>) {
        me.sync().await;
        let socket = &self.sockets[client];
        socket.exchange.set(exchange);
        if let (None, Some(pool)) = (socket.backend.get(), &self.pool) {
            let mut pool = pool.borrow_mut();
            socket.backend.set(pool.free.pop());
            pool.queue.extend(socket.backend.get().is_none().then_some((client, me.now())));
        }
        if let Some(backend) = socket.backend.get() {
            self.post(me, backend, Mail::Statements(client));
        }
    }

    /// The oldest answer that `thread` has not read, and whose it is.
    #[inline]
    pub fn receive(&self, thread: usize) -> Option<(usize, Option<Box<Exchange>>)> {
        let (client, last) = self.answered[thread].get()?;
        let socket = &self.sockets[client];
        self.answered[thread].set(socket.next_answered.take().map(|next| (next, last)));
        Some((client, socket.exchange.take()))
    }

    #[inline]
    fn answer(&self, client: usize, exchange: Box<Exchange>) {
        let socket = &self.sockets[client];
        socket.exchange.set(Some(exchange));
        let unread = self.answered[socket.thread].get();
        unread.inspect(|(_, last)| self.sockets[*last].next_answered.set(Some(client)));
        self.answered[socket.thread].set(Some((unread.map_or(client, |(first, _)| first), client)));
    }

    /// How long `client` has waited for the pool since this was last asked, if there is one.
    pub fn take_pool_wait(&self, client: usize) -> Option<Nanos> {
        self.pool.as_ref().map(|_| self.sockets[client].queued_for.take())
    }

    /// Says that a client begins to wait for its turn, or has done so.
    #[inline]
    pub fn rest(&self, client: usize, now: Nanos, begins: bool) {
        if let Some(since) = self.sockets[client].resting_since.replace(begins.then_some(now)) {
            add(&self.rested, self.measured(since, now));
        }
    }

    fn measured(&self, from: Nanos, to: Nanos) -> Nanos {
        to.since(from.max(self.load.options.warmup.0))
    }

    /// As in pgbench, the whole thread waits, and its other clients with it.
    pub async fn connect(&self, me: &Task<'_>, client: usize) {
        me.sync().await;
        self.post(me, client, Mail::Connect);
        while !self.ports[client].is_connected.get() {
            me.sleep(WaitEvent::ClientRead, None).await;
        }
    }

    pub async fn hang_up(&self, me: &Task<'_>, client: usize) {
        me.sync().await;
        self.ports[client].is_connected.set(false);
        self.post(me, client, Mail::HangUp);
    }

    /// The client has run its last transaction.
    pub async fn finish(&self, me: &Task<'_>, client: usize) {
        me.sync().await;
        self.clients_left.set(self.clients_left.get() - 1);
        if self.pool.is_none() {
            self.post(me, client, Mail::Exit);
        } else if self.clients_left.get() == 0 {
            (0..self.ports.len()).for_each(|backend| self.post(me, backend, Mail::Exit));
        }
    }

    /// A backend's whole life.
    pub async fn serve(&self, backend: usize, program: &Program<'_>) {
        let (me, port) = (&self.crew.backends[backend], &self.ports[backend]);
        let protocol = match self.load.options.protocol {
            // Whatever was prepared went with the last connection.
            Protocol::Prepared if self.load.reconnects() => Protocol::Extended,
            protocol => protocol,
        };
        let mut has_client = self.pool.is_none() && !self.load.reconnects();
        let mut is_cold = false;
        me.start().await;
        me.block_until(WaitEvent::Idle, self.load.start).await;
        loop {
            let mail = port.take_mail();
            match mail {
                None => {
                    port.is_listening.set(true);
                    let event = if has_client { WaitEvent::ClientRead } else { WaitEvent::Idle };
                    me.sleep(event, None).await;
                }
                Some(Mail::Statements(client)) => {
                    me.trace(Event::Serves(client));
                    if std::mem::take(&mut is_cold) {
                        me.work(Op::ColdSession);
                    }
                    let socket = &self.sockets[client];
                    let mut exchange = socket.exchange.take().expect("it was sent");
                    exchange.serve(me, program, protocol).await;
                    me.trace(Event::Answers);
                    me.sync().await;
                    has_client = exchange.in_block || self.pool.is_none();
                    self.answer(client, exchange);
                    if let Some(pool) = self.pool.as_ref().filter(|_| !has_client) {
                        socket.backend.set(None);
                        self.lend_again(&mut pool.borrow_mut(), backend);
                    }
                    me.wake(self.crew.threads[socket.thread].id());
                }
                Some(Mail::Connect) => {
                    me.work(Op::Connect);
                    me.sync().await;
                    (has_client, is_cold) = (true, true);
                    port.is_connected.set(true);
                    me.wake(self.crew.threads[self.sockets[backend].thread].id());
                }
                Some(Mail::HangUp) => {
                    Box::pin(me.reconnect()).await;
                    me.sync().await;
                    has_client = false;
                    me.wake(self.crew.leavers[backend].id());
                }
                Some(Mail::Exit) => break,
            }
        }
        Box::pin(me.disconnect()).await;
        me.exit().await;
    }

    /// Gives a backend that has come back to the client that has waited longest.
    fn lend_again(&self, pool: &mut Pool, backend: usize) {
        let Some((client, since)) = pool.queue.pop_front() else { return pool.free.push(backend) };
        let (me, socket) = (&self.crew.backends[backend], &self.sockets[client]);
        add(&socket.queued_for, me.now() - since);
        pool.waited += self.measured(since, me.now());
        socket.backend.set(Some(backend));
        self.post(me, backend, Mail::Statements(client));
    }

    /// A backend that has been hung up on exits while its client connects to the next.
    pub async fn leave(&self, backend: usize) {
        let me = &self.crew.leavers[backend];
        me.start().await;
        loop {
            me.sleep(WaitEvent::Idle, None).await;
            me.work(Op::Disconnect);
        }
    }

    /// Turns the backends' time into the clients'. One that has no backend queues or is idle, and
    /// one that waits for its turn is idle although its backend waits for it.
    pub fn as_clients_see_it(&self, now: Nanos, reading: &mut Reading) {
        let elapsed = |since: Nanos| self.measured(since, now).seconds();
        if let Some(pool) = self.pool.as_ref().map(RefCell::borrow) {
            let queuing: f64 = pool.queue.iter().map(|(_, since)| elapsed(*since)).sum();
            let queued = pool.waited.seconds() + queuing;
            let without = self.sockets.len() as f64 - self.ports.len() as f64;
            reading.add(Some(WaitEvent::PoolQueue), queued);
            reading.add(Some(WaitEvent::Idle), without * elapsed(Nanos::ZERO) - queued);
        } else if !self.load.reconnects() {
            let resting = self.sockets.iter().filter_map(|socket| socket.resting_since.get());
            let rested = self.rested.get().seconds() + resting.map(elapsed).sum::<f64>();
            reading.add(Some(WaitEvent::ClientRead), -rested);
            reading.add(Some(WaitEvent::Idle), rested);
        }
    }
}
