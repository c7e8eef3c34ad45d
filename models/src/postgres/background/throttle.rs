//! Vacuum's cost-based delay, after `vacuum_delay_point`: pages read and dirtied run up a balance,
//! and at the limit the process rests.

use std::cell::Cell;

use pgsim_core::Nanos;
use pgsim_workload::Settings;

use crate::accounts::{WaitEvent, add};
use crate::postgres::Backend;
use crate::postgres::catalog::Table;

/// No single rest is longer than this many delays.
const LONGEST_REST: f64 = 4.0;

#[derive(Clone, Copy)]
pub enum PageUse {
    Hit,
    Miss,
    Dirty,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tariff {
    /// By [`PageUse`].
    prices: [f64; 3],
    limit: f64,
    /// Zero switches the throttle off.
    delay: Nanos,
    /// Whether the limit is divided among the workers that have such a tariff.
    pub is_shared: bool,
}

impl Tariff {
    fn new(settings: &Settings, limit: Option<f64>, delay_ms: Option<f64>) -> Self {
        let setting = |name: &str| settings.real(&format!("vacuum_cost_{name}")).unwrap_or(0.0);
        Self {
            prices: ["page_hit", "page_miss", "page_dirty"].map(setting),
            limit: limit.unwrap_or(setting("limit")),
            delay: Nanos::from_seconds(delay_ms.unwrap_or(setting("delay")) / 1000.0),
            is_shared: false,
        }
    }

    /// Follows `VacuumUpdateCosts`: the table's options, or else autovacuum's settings, or else
    /// VACUUM's. A table that has either option is left out of the sharing.
    pub fn of_worker(settings: &Settings, table: &Table) -> Self {
        let names = ["autovacuum_vacuum_cost_limit", "autovacuum_vacuum_cost_delay"];
        let [own_limit, own_delay] = names.map(|name| table.option::<f64>(name));
        let [limit, delay] = names.map(|name| settings.real(name));
        let limit = own_limit.or(limit.filter(|limit| *limit > 0.0));
        let delay = own_delay.or(delay.filter(|delay| *delay >= 0.0));
        Self { is_shared: own_limit.or(own_delay).is_none(), ..Self::new(settings, limit, delay) }
    }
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
    /// Holds a VACUUM or ANALYZE command to the session's `vacuum_cost_delay`.
    pub fn throttle_command(&self) {
        self.throttle.start(Tariff::new(&self.settings(), None, None));
    }

    /// Called between pages, with none locked.
    pub async fn vacuum_delay_point(&self) {
        let tariff = self.throttle.tariff.get();
        let balance: f64 = tariff
            .prices
            .iter()
            .zip(&self.throttle.uses)
            .map(|(price, count)| price * count.get() as f64)
            .sum();
        let sharers =
            if tariff.is_shared { self.server.background.autovacuum.sharers() } else { 1 };
        let limit = (tariff.limit / sharers.max(1) as f64).max(1.0);
        if tariff.delay > Nanos::ZERO && balance >= limit {
            self.throttle.start(tariff);
            let rest = tariff.delay.scaled((balance / limit).min(LONGEST_REST));
            self.block_until(WaitEvent::VacuumDelay, self.now() + rest).await;
        }
        self.pause_point().await;
    }
}
