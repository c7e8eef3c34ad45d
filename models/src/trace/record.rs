//! What a recorder hands back. Times are in nanoseconds from the start of the measured part, and a
//! process is its place in [`Trace::processes`].

use super::PageHistory;
use crate::hardware::Place;

/// A window on a run. Whatever began before it or ended after it is cut to fit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    pub from: u64,
    pub to: u64,
    /// Whether it closed early because it was full.
    pub is_full: bool,
    pub sockets: u32,
    pub cores_per_socket: u32,
    pub processes: Vec<Process>,
    /// Each process's are in order, and leave no gap.
    pub spans: Vec<Span>,
    /// The release's name for each [`State::Waiting`].
    pub wait_events: Vec<&'static str>,
    pub statements: Vec<Statement>,
    /// The text of each [`Statement::text`].
    pub texts: Vec<String>,
    pub wakeups: Vec<Wakeup>,
    pub locks: Vec<Lock>,
    pub holds: Vec<Hold>,
    pub transfers: Vec<Transfer>,
    pub edges: Vec<Edge>,
    /// The first few of the whole run, in the window or not.
    pub deadlocks: Vec<Deadlock>,
    pub deadlock_count: u64,
    pub pages: Vec<PageHistory>,
}

impl Trace {
    pub fn socket(&self, place: Place) -> u32 {
        u32::from(place.core) / self.cores_per_socket
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Backend,
    /// One of pgbench's threads.
    Client,
    #[default]
    Background,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running(Place),
    /// For this one of [`Trace::wait_events`], which may be a CPU.
    Waiting(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub process: u32,
    pub from: u64,
    pub to: u64,
    pub state: State,
    /// The one of [`Trace::locks`] that it waits for, and whether it wants it exclusively.
    pub lock: Option<(u32, bool)>,
    /// The leader of the group that it has joined.
    pub leader: Option<u32>,
}

/// From when a backend takes a command up to when it answers or takes the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statement {
    pub process: u32,
    pub from: u64,
    pub to: u64,
    pub text: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wakeup {
    pub at: u64,
    pub waker: u32,
    pub woken: u32,
}

/// A cache line, and the LWLock on it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    /// Absent for a line that has no lock.
    pub tranche: Option<&'static str>,
    /// For a buffer's header: the relation and the page.
    pub page: Option<(String, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hold {
    pub lock: u32,
    pub process: u32,
    pub from: u64,
    pub to: u64,
    pub is_exclusive: bool,
    /// The size of the group that the holder led, with itself; 0 if it led none.
    pub group: u32,
}

/// A line's move to another core. It was asked for at `asked`, and arrived at `to`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transfer {
    pub lock: u32,
    pub process: u32,
    pub asked: u64,
    pub to: u64,
    pub source: Place,
    pub target: Place,
}

/// One process's wait for another, over a heavyweight lock.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub waiter: u32,
    pub blocker: u32,
    pub from: u64,
    pub to: u64,
    /// Such as `ShareLock on transaction 812`.
    pub wants: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Deadlock {
    /// In seconds from the start of the measured part; less than 0 in the warm-up.
    pub seconds: f64,
    /// Each waits for the next, and the last for the first. The first found it, and was rolled back.
    pub cycle: Vec<Link>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub process: u32,
    pub wants: String,
    pub statement: String,
}
