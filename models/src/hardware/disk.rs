//! A storage device: requests are admitted no faster than its IOPS and bandwidth allow, and then
//! take their latency, several at a time.

use std::cell::{Cell, RefCell};

use pgsim_core::{Nanos, Seed, Station, Stream};

use super::Profile;
use crate::outcome::{Io, MEGABYTE};
use crate::params::Bytes;

/// What a request asks of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Read,
    /// A read that goes on where the last one ended.
    ReadOn,
    /// A write that may stay in the device's cache.
    Write,
    /// A write that is made durable, with all those before it.
    Flush,
}

/// The reads and writes that a device has been asked for. Flushes are not among them.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    reads: u64,
    read_bytes: u64,
    writes: u64,
    written_bytes: u64,
}

impl Traffic {
    pub fn rates_since(self, earlier: Self, length: Nanos) -> Io {
        let rate = |now: u64, then: u64| (now - then) as f64 / length.max(Nanos(1)).seconds();
        Io {
            reads_per_second: rate(self.reads, earlier.reads),
            read_mb_per_second: rate(self.read_bytes, earlier.read_bytes) / MEGABYTE,
            writes_per_second: rate(self.writes, earlier.writes),
            write_mb_per_second: rate(self.written_bytes, earlier.written_bytes) / MEGABYTE,
        }
    }
}

pub struct Disk {
    /// By [`Request`].
    latencies: [Nanos; 4],
    spread: f64,
    gap_per_request: Nanos,
    bytes_per_second: f64,
    admits_at: Cell<Nanos>,
    channels: RefCell<Station>,
    random: RefCell<Stream>,
    traffic: RefCell<Traffic>,
}

impl Disk {
    /// It sees nothing but flushes, one at a time.
    pub(super) fn for_wal(profile: &Profile, seed: Seed) -> Self {
        Self {
            latencies: [profile.wal_flush; 4],
            spread: profile.wal_spread,
            gap_per_request: Nanos::ZERO,
            bytes_per_second: profile.wal_bandwidth.as_f64(),
            admits_at: Cell::default(),
            channels: RefCell::new(Station::new(1)),
            random: RefCell::new(seed.stream("WAL disk", 0)),
            traffic: RefCell::default(),
        }
    }

    pub(super) fn for_data(profile: &Profile, seed: Seed) -> Self {
        Self {
            latencies: [
                profile.data_read,
                profile.data_read_on,
                profile.data_write,
                profile.data_flush,
            ],
            spread: profile.data_spread,
            gap_per_request: Nanos::from_seconds(1.0 / profile.data_iops),
            bytes_per_second: profile.data_bandwidth.as_f64(),
            admits_at: Cell::default(),
            channels: RefCell::new(Station::new(profile.data_queue_depth as usize)),
            random: RefCell::new(seed.stream("data disk", 0)),
            traffic: RefCell::default(),
        }
    }

    pub fn traffic(&self) -> Traffic {
        *self.traffic.borrow()
    }

    fn count(&self, request: Request, size: Bytes) {
        let traffic = &mut *self.traffic.borrow_mut();
        let (requests, bytes) = match request {
            Request::Read | Request::ReadOn => (&mut traffic.reads, &mut traffic.read_bytes),
            Request::Write => (&mut traffic.writes, &mut traffic.written_bytes),
            Request::Flush => return,
        };
        *requests += 1;
        *bytes += size.0;
    }

    /// Books a request that arrives `now`, and returns when it is done.
    pub fn request(&self, now: Nanos, request: Request, size: Bytes) -> Nanos {
        self.count(request, size);
        let transfer = Nanos::from_seconds(size.as_f64() / self.bytes_per_second);
        let admitted = self.admits_at.get().max(now);
        self.admits_at.set(admitted + transfer.max(self.gap_per_request));
        let latency = self.latencies[request as usize];
        let varying = latency.scaled(self.spread);
        let service = latency - varying + self.random.borrow_mut().exponential(varying) + transfer;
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
                total += disk.request(now, Request::Read, Bytes(8192)) - now;
            }
            let expected = 100.0 * (1.0 + load * (1.0 + spread * spread) / (2.0 * (1.0 - load)));
            let actual = (total / requests).micros();
            assert!((actual / expected - 1.0).abs() < 0.03, "{actual} µs against {expected}");
        }
    }

    #[test]
    fn a_saturated_disk_delivers_the_least_of_its_three_limits() {
        let base =
            Profile { data_read: Nanos::from_millis(1), data_queue_depth: 8, ..bare_profile() };
        let limits = [
            (base.clone(), 8000.0),
            (Profile { data_iops: 3000.0, ..base.clone() }, 3000.0),
            (Profile { data_bandwidth: Bytes(8192 * 500), ..base }, 500.0),
        ];
        for (profile, expected) in limits {
            let disk = Disk::for_data(&profile, Seed(7));
            let end =
                (0..10_000).map(|_| disk.request(Nanos::ZERO, Request::Read, Bytes(8192))).max();
            assert!(
                (10_000.0 / end.unwrap().seconds() / expected - 1.0).abs() < 0.01,
                "{expected}"
            );
        }
    }
}
