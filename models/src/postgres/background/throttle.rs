//! Vacuum's cost-based delay, after `vacuum_delay_point`: pages read and dirtied run up a balance,
//! and at the limit the process rests.

use std::cell::Cell;

use pgsim_core::Nanos;

use crate::accounts::{WaitEvent, add};
use crate::postgres::Backend;

/// No single rest is longer than this many delays.
const LONGEST_REST: f64 = 4.0;

#[derive(Clone, Copy)]
pub enum PageUse {
    Hit,
    Miss,
    Dirty,
}

#[derive(Clone, Copy, Default)]
pub struct Tariff {
    /// By [`PageUse`].
    pub prices: [f64; 3],
    pub limit: f64,
    /// Zero switches the throttle off.
    pub delay: Nanos,
}

#[derive(Default)]
pub struct Throttle {
    tariff: Cell<Tariff>,
    uses: [Cell<u64>; 3],
}

impl Throttle {
    #[inline]
    pub fn count(&self, page_use: PageUse, pages: u64) {
        add(&self.uses[page_use as usize], pages);
    }

    pub(super) fn start(&self, tariff: Tariff) {
        self.tariff.set(tariff);
        self.uses.iter().for_each(|count| count.set(0));
    }
}

impl Backend<'_> {
    /// Called between pages, with none locked. The workers that are busy share one limit.
    pub async fn vacuum_delay_point(&self) {
        let tariff = self.throttle.tariff.get();
        let balance: f64 = tariff
            .prices
            .iter()
            .zip(&self.throttle.uses)
            .map(|(price, count)| price * count.get() as f64)
            .sum();
        let limit = (tariff.limit / self.server.background.autovacuum.busy_workers().max(1) as f64)
            .max(1.0);
        if tariff.delay > Nanos::ZERO && balance >= limit {
            self.throttle.start(tariff);
            let rest = tariff.delay.scaled((balance / limit).min(LONGEST_REST));
            self.block_until(WaitEvent::VacuumDelay, self.now() + rest).await;
        }
        self.pause_point().await;
    }
}
