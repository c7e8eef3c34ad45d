//! Small benchmarks of the machine itself.
//!
//! Those of the CPU and of memory time many short batches and keep a quick one, so that being
//! descheduled now and then does not count.

use std::collections::BTreeMap;
use std::fs::File;
use std::hint::black_box;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::{major, minor};
use pgsim_core::Seed;
use pgsim_experiments::Spread;

use super::topology::{Seats, Topology, on};
use crate::cluster::interrupt;

const EACH: Duration = Duration::from_millis(40);
const EACH_ON_DISK: Duration = Duration::from_millis(150);
/// A wake-up that takes longer has waited for another program's time slice.
const LONGEST_WAKE_NANOS: f64 = 2e5;
const PAGE: usize = 8192;
const FILE_BYTES: usize = 16 << 20;
/// The words of a cache line.
const LINE: usize = 16;

/// Nanoseconds by benchmark, but a ratio for `flush_spread` and a count for `disk_queues`.
pub type Timings = BTreeMap<&'static str, f64>;

pub struct Benchmarks {
    seats: Seats,
    /// Lists that fit each level of memory, and not the one before.
    rings: Vec<(&'static str, Ring)>,
    file: File,
}

impl Benchmarks {
    /// The disk is the one that `folder` is on.
    pub fn new(topology: &Topology, seats: Seats, folder: &Path) -> io::Result<Self> {
        let size = |name: &str, usual: u64| topology.caches_kb.get(name).copied().unwrap_or(usual);
        let (l1, l2, l3) = (size("l1d", 32), size("l2", 1024), size("l3", 32 << 10));
        let beyond = (l3 * 8).min(topology.ram_kb / 8).min(2 << 20);
        let sizes = [
            ("l1", l1 / 2),
            ("l2", (l1 * 8).min(l2 / 2)),
            ("l3", (l2 * 4).min(l3 / 2)),
            ("half_l3", l3 / 2),
            ("dram", beyond),
        ];
        // Memory belongs to the socket that first touches it.
        let rings = on(&[seats.home], || Ok(sizes.map(|(name, kb)| (name, Ring::new(kb))).into()))?;
        let file = tempfile::tempfile_in(folder)?;
        file.write_all_at(&vec![1; FILE_BYTES], 0)?;
        file.sync_all()?;
        Ok(Self { seats, rings, file })
    }

    pub fn run(&mut self) -> io::Result<Timings> {
        let Seats { home, neighbour, other_chiplet, other_socket } = self.seats;
        let mut timings = Timings::from([("cycle", on(&[home], cycle)?)]);
        for (name, ring) in &mut self.rings {
            let time = on(&[home], || {
                // The last list should be found in no cache.
                if *name != "dram" {
                    ring.sweep();
                }
                ring.latency()
            });
            timings.insert(name, time?);
        }
        if let Some((far, (_, ring))) = other_socket.zip(self.rings.last_mut()) {
            timings.insert("remote_dram", on(&[far], || ring.latency())?);
        }
        for (name, other) in
            [("line", neighbour), ("chiplet_line", other_chiplet), ("remote_line", other_socket)]
        {
            if let Some(time) = other.map(|other| line_transfer(home, other)).transpose()?.flatten()
            {
                timings.insert(name, time);
            }
        }
        timings.insert("message", on(&[home], message)?);
        timings.insert("hop", hop(home, home)?.whole);
        if let [_, other] = self.seats.cores(2)[..] {
            let Hop { whole, call } = hop(home, other)?;
            if whole < LONGEST_WAKE_NANOS {
                timings.extend([("far_hop", whole), ("far_call", call)]);
            }
        }
        self.disk(&mut timings)?;
        Ok(timings)
    }

    fn disk(&self, timings: &mut Timings) -> io::Result<()> {
        let (file, mut random) = (&self.file, Seed(1).stream("pages", 0));
        let mut offsets = (0..FILE_BYTES as u64).step_by(PAGE).cycle();
        let flushes = repeat(EACH_ON_DISK, || {
            file.write_all_at(&[2; PAGE], offsets.next().unwrap_or(0))?;
            file.sync_data()
        })?;
        let Spread { mean, stddev, .. } = Spread::of(flushes).expect("there was at least one");
        timings.extend([("flush", mean), ("flush_spread", stddev.unwrap_or(0.0) / mean)]);

        timings.extend(disk_queues(file).map(|count| ("disk_queues", count as f64)));

        let bytes = vec![3; FILE_BYTES];
        let whole = repeat(Duration::ZERO, || {
            file.write_all_at(&bytes, 0).and_then(|()| file.sync_data())
        })?;
        timings.insert("write_byte", whole[0] / FILE_BYTES as f64);

        posix_fadvise(file, 0, 0, PosixFadviseAdvice::POSIX_FADV_RANDOM)?;
        posix_fadvise(file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED)?;
        let read = |_| {
            let offset = random.below((FILE_BYTES / PAGE) as u64) * PAGE as u64;
            Ok(repeat(Duration::ZERO, || file.read_exact_at(&mut [0; PAGE], offset))?[0])
        };
        timings.insert("read", super::median((0..31).map(read).collect::<io::Result<Vec<_>>>()?));
        Ok(())
    }
}

/// The hardware queues of the disk that `file` is on, if Linux tells.
fn disk_queues(file: &File) -> Option<usize> {
    let device = file.metadata().ok()?.dev();
    let folder = format!("/sys/dev/block/{}:{}", major(device), minor(device));
    // A partition's are its disk's.
    let queues = ["mq", "../mq"].iter().find_map(|it| Path::new(&folder).join(it).read_dir().ok());
    queues.map(Iterator::count)
}

/// The nanoseconds of each call of `work`, which is called at least once and until `length` is up.
fn repeat(length: Duration, mut work: impl FnMut() -> io::Result<()>) -> io::Result<Vec<f64>> {
    let (mut times, began) = (Vec::new(), Instant::now());
    while times.is_empty() || began.elapsed() < length {
        interrupt::check()?;
        let start = Instant::now();
        work()?;
        times.push(start.elapsed().as_nanos() as f64);
    }
    Ok(times)
}

/// The lower quartile of the time for one of a batch's `steps`.
fn quick(steps: u32, batch: impl FnMut() -> io::Result<()>) -> io::Result<f64> {
    let mut times = repeat(EACH, batch)?;
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 4] / f64::from(steps))
}

/// A chain of exclusive ors and additions, each of which takes a cycle and needs the one before.
fn cycle() -> io::Result<f64> {
    const ROUNDS: u32 = 20_000;
    quick(ROUNDS * 8, || {
        let (mut value, mask, step) = black_box((1_u64, 0x9e37_79b9, 0x7f4a_7c15));
        let pair = |value: u64| (value ^ mask).wrapping_add(step);
        for _ in 0..ROUNDS {
            value = pair(pair(pair(pair(value))));
        }
        black_box(value);
        Ok(())
    })
}

/// Cache lines that each name the next, in one random cycle through all.
struct Ring {
    words: Vec<u32>,
    at: usize,
}

impl Ring {
    fn new(kilobytes: u64) -> Self {
        let lines = (kilobytes as usize * 1024 / (4 * LINE)).max(2);
        let (mut words, mut random) = (vec![0; lines * LINE], Seed(1).stream("ring", 0));
        (0..lines).for_each(|line| words[line * LINE] = (line * LINE) as u32);
        // Sattolo's shuffle.
        for line in (1..lines).rev() {
            words.swap(line * LINE, random.below(line as u64) as usize * LINE);
        }
        Self { words, at: 0 }
    }

    /// Brings in as much of it as the caches hold.
    fn sweep(&self) {
        black_box(self.words.iter().step_by(LINE).max());
    }

    fn latency(&mut self) -> io::Result<f64> {
        const STEPS: u32 = 4000;
        quick(STEPS, || {
            let (words, mut at) = (&self.words[..], self.at);
            for _ in 0..STEPS {
                at = words[at] as usize;
            }
            self.at = at;
            Ok(())
        })
    }
}

/// Two threads take turns at one counter. `None` if they never had their CPUs at the same time.
fn line_transfer(here: usize, there: usize) -> io::Result<Option<f64>> {
    const TURNS: u32 = 100;
    const LONGEST_NANOS: f64 = 5000.0;
    #[repr(align(128))]
    struct Apart<T>(T);
    let (ball, is_over) = (Apart(AtomicU64::new(0)), Apart(AtomicBool::new(false)));
    let hit = |from: u64| ball.0.compare_exchange(from, 1 - from, Acquire, Relaxed).is_ok();
    let time = std::thread::scope(|scope| {
        let partner = scope.spawn(|| {
            on(&[there], || {
                while !is_over.0.load(Acquire) {
                    hit(1);
                }
                Ok(())
            })
        });
        let rally = || {
            for _ in 0..TURNS {
                while !hit(0) && !partner.is_finished() {}
            }
            Ok(())
        };
        let time = on(&[here], || quick(2 * TURNS, rally));
        is_over.0.store(true, Release);
        partner.join().expect("it does not panic").and(time)
    })?;
    Ok((time < LONGEST_NANOS).then_some(time))
}

/// Waits for a byte in `poll`, as pgbench and a backend do, and says whether one came. A thread that
/// waited in `read` would also be woken when its own byte is read, and its core would not rest.
fn receive(socket: &mut UnixStream) -> io::Result<bool> {
    poll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE)?;
    Ok(socket.read(&mut [0])? == 1)
}

/// Writing a byte to a socket and reading it, with nobody to wake.
fn message() -> io::Result<f64> {
    const MESSAGES: u32 = 20;
    let (mut near, mut far) = UnixStream::pair()?;
    quick(MESSAGES, || {
        (0..MESSAGES)
            .try_for_each(|_| near.write_all(&[0]).and_then(|()| receive(&mut far).map(drop)))
    })
}

/// A byte's way to a sleeping thread, and the part of that which its writer spends.
struct Hop {
    whole: f64,
    call: f64,
}

/// Two threads each sleep until the other's byte comes.
fn hop(here: usize, there: usize) -> io::Result<Hop> {
    /// The work between two messages. A core that has only just fallen idle is cheaper to wake.
    const STATEMENT: Duration = Duration::from_micros(50);
    let (mut near, mut far) = UnixStream::pair()?;
    std::thread::scope(|scope| {
        let partner = scope.spawn(move || {
            on(&[there], || {
                while receive(&mut far)? {
                    far.write_all(&[0])?;
                }
                Ok(())
            })
        });
        // The socket closes with this closure, which ends the partner.
        let time = on(&[here], move || {
            let (mut wholes, mut calls) = (Vec::new(), Vec::new());
            repeat(EACH, || {
                repeat(STATEMENT, || Ok(()))?;
                let began = Instant::now();
                near.write_all(&[0])?;
                calls.push(began.elapsed().as_nanos() as f64);
                receive(&mut near)?;
                wholes.push(began.elapsed().as_nanos() as f64 / 2.0);
                Ok(())
            })?;
            Ok(Hop { whole: super::median(wholes), call: super::median(calls) })
        });
        partner.join().expect("it does not panic").and(time)
    })
}
