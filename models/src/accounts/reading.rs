//! A ledger as it stands at one moment, with the waits that are still going on.

use std::collections::BTreeMap;

use pgsim_workload::Release;

use super::{Ledger, WaitEvent};

/// Listed even when no time went to them.
const ALWAYS_SHOWN: [WaitEvent; 3] = [WaitEvent::Runnable, WaitEvent::ClientRead, WaitEvent::Idle];
/// Less than half a tick of the clock is an error of rounding.
const LEAST_SECONDS: f64 = 5e-10;

/// Seconds for each wait event, and last for the CPU.
pub struct Reading([f64; WaitEvent::COUNT + 1]);

impl Reading {
    pub fn of(ledger: &Ledger) -> Self {
        let cpu = ledger.cpu().fold(pgsim_core::Nanos::ZERO, |sum, (_, time)| sum + time);
        Self(std::array::from_fn(|at| ledger.waits.get(at).map_or(cpu, |it| it.get()).seconds()))
    }

    /// No event stands for the CPU.
    pub fn add(&mut self, event: Option<WaitEvent>, seconds: f64) {
        self.0[event.map_or(WaitEvent::COUNT, |event| event as usize)] += seconds;
    }

    pub fn since(&self, earlier: &Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] - earlier.0[at]))
    }

    pub fn by_name(&self, release: Release) -> BTreeMap<String, f64> {
        let seconds = |at: usize| Some(self.0[at]).filter(|it| *it >= LEAST_SECONDS);
        let entry = |event: &WaitEvent| {
            let seconds = seconds(*event as usize).or(ALWAYS_SHOWN.contains(event).then_some(0.0));
            Some((event.name(release).to_owned(), seconds?))
        };
        let cpu = ("CPU".to_owned(), seconds(WaitEvent::COUNT).unwrap_or(0.0));
        WaitEvent::ALL.iter().filter_map(entry).chain([cpu]).collect()
    }
}
