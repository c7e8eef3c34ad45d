//! Runs many simulations side by side.

mod batch;
mod estimate;
mod memory;
mod progress;
mod schedule;

use std::num::NonZeroUsize;

pub use batch::simulate_all;
pub(crate) use batch::{Batch, by_start};
pub use estimate::Estimate;
pub use memory::MemoryCeiling;
pub use progress::{Status, time_simulating};
pub(crate) use schedule::guarded;

/// How much of this computer the simulations may take. The results do not depend on it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// The default is one for each CPU.
    pub jobs: Option<NonZeroUsize>,
    /// In bytes. The default is most of what is free.
    pub memory: Option<u64>,
}

impl Limits {
    pub fn jobs(self) -> usize {
        self.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    /// Holds the rest of the program's parallel work, such as drawing, to as many threads.
    pub fn impose(self) {
        let most = Self::default().jobs();
        // It fails only if that work has begun, which then goes on as it is.
        let _ = rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs().min(most))
            .stack_size(schedule::STACK)
            .build_global();
    }

    /// Why a budget that was asked for has not been kept, if it has not.
    pub fn breach(self) -> Option<String> {
        match (self.memory?, memory::peak()) {
            (_, None) => Some("--memory has no effect on this operating system".to_owned()),
            (budget, Some(peak)) => (peak > budget).then(|| {
                format!(
                    "memory reached {} MB, over the budget of {} MB: one run at a time always goes on",
                    peak >> 20,
                    budget >> 20
                )
            }),
        }
    }
}
