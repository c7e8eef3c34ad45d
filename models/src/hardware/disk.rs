//! A storage device: requests are admitted no faster than its IOPS and bandwidth allow, and then
//! take their latency, several at a time.

use std::cell::{Cell, RefCell};

use pgsim_core::{Nanos, Seed, Station, Stream};

use super::Profile;
use crate::params::Bytes;

pub struct Disk {
    latency: Nanos,
    spread: f64,
    gap_per_request: Nanos,
    bytes_per_second: f64,
    admits_at: Cell<Nanos>,
    channels: RefCell<Station>,
    random: RefCell<Stream>,
}

impl Disk {
    /// Its requests are writes that are made durable, one at a time.
    pub(super) fn for_wal(profile: &Profile, seed: Seed) -> Self {
        Self {
            latency: profile.wal_flush,
            spread: profile.wal_spread,
            gap_per_request: Nanos::ZERO,
            bytes_per_second: profile.wal_bandwidth.as_f64(),
            admits_at: Cell::default(),
            channels: RefCell::new(Station::new(1)),
            random: RefCell::new(seed.stream("WAL disk", 0)),
        }
    }

    pub(super) fn for_data(profile: &Profile, seed: Seed) -> Self {
        Self {
            latency: profile.data_read,
            spread: profile.data_spread,
            gap_per_request: Nanos::from_seconds(1.0 / profile.data_iops),
            bytes_per_second: profile.data_bandwidth.as_f64(),
            admits_at: Cell::default(),
            channels: RefCell::new(Station::new(profile.data_queue_depth as usize)),
            random: RefCell::new(seed.stream("data disk", 0)),
        }
    }

    /// Books a request that arrives `now`, and returns when it is done.
    pub fn request(&self, now: Nanos, size: Bytes) -> Nanos {
        let transfer = Nanos::from_seconds(size.as_f64() / self.bytes_per_second);
        let admitted = self.admits_at.get().max(now);
        self.admits_at.set(admitted + transfer.max(self.gap_per_request));
        let varying = self.latency.scaled(self.spread);
        let service =
            self.latency - varying + self.random.borrow_mut().exponential(varying) + transfer;
        self.channels.borrow_mut().serve(admitted, service)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::testing::bare_profile;

    /// Poisson arrivals at one server form an M/G/1 queue, whose mean wait is
    /// ρ S (1 + c²) / 2 (1 - ρ) (Pollaczek-Khinchine). Here c is the spread.
    #[test]
    fn a_disk_serving_one_request_at_a_time_queues_as_theory_predicts() {
        let (service, load, requests) = (Nanos::from_micros(100), 0.7, 1_000_000);
        for spread in [0.0, 0.5, 1.0] {
            let disk = Disk::for_data(
                &Profile { data_read: service, data_spread: spread, ..bare_profile() },
                Seed(7),
            );
            let mut arrivals = Seed(7).stream("arrivals", 0);
            let (mut now, mut total) = (Nanos::ZERO, Nanos::ZERO);
            for _ in 0..requests {
                now += arrivals.exponential(service.scaled(1.0 / load));
                total += disk.request(now, Bytes(8192)) - now;
            }
            let expected = 100.0 * (1.0 + load * (1.0 + spread * spread) / (2.0 * (1.0 - load)));
            let actual = (total / requests).micros();
            assert!((actual / expected - 1.0).abs() < 0.03, "{actual} µs against {expected}");
        }
    }
}
