//! Internal to pgsim: the discrete-event engine. It knows nothing of databases.
//!
//! A simulated process is ordinary `async` code with a clock of its own. Private work only moves
//! that clock. Before it touches anything shared, the process [catches up](Process::sync) with the
//! others, so shared state changes in the order of simulated time.
//!
//! Two customers reach one counter, 3 µs apart, and each needs it for 10 µs:
//!
//! ```
//! use pgsim_core::{Executor, Nanos, Semaphore, Sim};
//!
//! let sim = Sim::new();
//! let counter = Semaphore::new("the counter", 1);
//! let customers = [sim.process("early"), sim.process("late")];
//!
//! let mut executor = Executor::new(&sim);
//! for (me, arrival) in customers.iter().zip([0, 3]) {
//!     let counter = &counter;
//!     executor.spawn(me, async move {
//!         me.advance(Nanos::from_micros(arrival));
//!         counter.acquire(me).await;
//!         me.advance(Nanos::from_micros(10));
//!         counter.release(me).await;
//!     });
//! }
//! executor.run().expect("nobody is left waiting");
//! assert_eq!(customers[1].now(), Nanos::from_micros(20));
//! ```

mod calendar;
mod executor;
mod histogram;
mod prefetch;
mod process;
mod queues;
mod random;
mod soon;
mod time;

pub use executor::{Executor, Stalled, Stuck};
pub use histogram::Histogram;
pub use prefetch::prefetch;
pub use process::{Process, ProcessId, Sim, Wait, Woken};
pub use queues::{Semaphore, Station};
pub use random::{Seed, Stream};
pub use soon::Soon;
pub use time::Nanos;
