//! What reaching memory costs, by working set.
//!
//! Memory is divided into regions, each taken to be touched evenly. From the regions' sizes and how
//! often the run has touched them, Che's approximation gives each one's hit ratio in an LRU cache: a
//! line stays for a time `T` after its last use, and `T` is whatever makes the lines that stay fill
//! the cache. That is solved for L1i, L1d, L2 and L3, again and again as the run goes on.
//!
//! Left out: skew within one relation, the TLB, and the limit of memory bandwidth.

use std::cell::{Cell, RefCell};

use pgsim_core::Nanos;

use super::{Footprint, Profile, Topology};
use crate::accounts::add;
use crate::params::Bytes;

pub const LINE_BYTES: f64 = 64.0;
/// Cycles of work between the first two solutions. The gap doubles up to [`LONGEST_GAP`].
const FIRST_GAP: f64 = 1e5;
const LONGEST_GAP: f64 = 2e9;

/// A stretch of shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region(pub u32);

/// The order in which a pass visits memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Sequential,
    /// In sequence, with this much work on each line, during which the next ones are prefetched.
    Paced(Nanos),
    Scattered,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    lines: f64,
    touches: f64,
    latency_ns: f64,
}

/// Lines that are touched evenly, and how often between them.
#[derive(Clone, Copy)]
struct WorkingSet {
    lines: f64,
    touches: f64,
}

/// The hit ratio of each of `sets` in one LRU cache of `capacity` lines.
fn hit_ratios(sets: &[WorkingSet], capacity: f64) -> Vec<f64> {
    let ratio =
        |set: &WorkingSet, stay: f64| 1.0 - libm::exp(-set.touches * stay / set.lines.max(1.0));
    let filled = |stay: f64| sets.iter().map(|set| set.lines * ratio(set, stay)).sum::<f64>();
    let (mut short, mut long) = (1e-15_f64, 1e15_f64);
    for _ in 0..24 {
        let stay = (short * long).sqrt();
        if filled(stay) < capacity { short = stay } else { long = stay }
    }
    // What nobody has touched yet is taken to miss.
    sets.iter().map(|set| ratio(set, short)).collect()
}

pub struct Memory {
    profile: Profile,
    footprint: Footprint,
    backends: f64,
    interleaved_dram: Nanos,
    regions: RefCell<Vec<Usage>>,
    cycles: Cell<f64>,
    solve_at: Cell<f64>,
    nanos_per_cycle: Cell<f64>,
}

impl Memory {
    pub fn new(profile: &Profile, footprint: &Footprint, backends: u32) -> Self {
        let memory = Self {
            profile: profile.clone(),
            footprint: footprint.clone(),
            backends: f64::from(backends),
            interleaved_dram: Topology::new(profile).interleaved_dram,
            regions: RefCell::default(),
            cycles: Cell::new(FIRST_GAP),
            solve_at: Cell::default(),
            nanos_per_cycle: Cell::default(),
        };
        memory.solve();
        memory
    }

    /// Declares a region, or gives it a new size.
    pub fn resize(&self, region: Region, size: Bytes) {
        let mut regions = self.regions.borrow_mut();
        let index = region.0 as usize;
        if regions.len() <= index {
            regions.resize(index + 1, Usage::default());
        }
        regions[index].lines = size.as_f64() / LINE_BYTES;
    }

    /// The nanoseconds that a cycle of measured work takes here, with the stalls on its own code
    /// and private data.
    #[inline]
    pub(super) fn nanos_per_cycle(&self) -> f64 {
        if self.is_due() {
            self.solve();
        }
        self.nanos_per_cycle.get()
    }

    #[inline]
    pub(super) fn count_cycles(&self, cycles: f64) {
        add(&self.cycles, cycles);
    }

    /// Whether the caches are to be solved again.
    #[inline]
    pub(super) fn is_due(&self) -> bool {
        self.cycles.get() > self.solve_at.get()
    }

    /// Returns the stall in nanoseconds.
    #[inline]
    pub(super) fn touch(&self, region: Region, lines: u32) -> f64 {
        let usage = &mut self.regions.borrow_mut()[region.0 as usize];
        usage.touches += f64::from(lines);
        usage.latency_ns * f64::from(lines)
    }

    /// The stall for each line, in nanoseconds, of a pass over `bytes` of a process's own memory.
    /// While the pass lasts it has its core's caches, and its share of an L3.
    pub(super) fn pass(&self, bytes: u64, pattern: Pattern) -> f64 {
        let profile = &self.profile;
        let threads = f64::from(profile.chiplet_cores() * profile.threads_per_core);
        let sharers = (self.backends / f64::from(profile.chiplets())).clamp(1.0, threads);
        let [in_l1, in_l2, in_l3] =
            [profile.l1d.as_f64(), profile.l2.as_f64(), self.l3().as_f64() / sharers]
                .map(|cache| (cache / bytes.max(1) as f64).min(1.0));
        let latency = self.latency_ns([in_l1, in_l2, in_l3], profile.dram_latency.0 as f64);
        match pattern {
            Pattern::Sequential => latency / profile.stream_overlap,
            Pattern::Paced(work) => (latency / profile.stream_overlap - work.0 as f64).max(0.0),
            Pattern::Scattered => latency / profile.miss_overlap,
        }
    }

    /// The part of its socket's L3 that a core can fill.
    fn l3(&self) -> Bytes {
        let Profile { l3, cores_per_socket, .. } = self.profile;
        Bytes(l3.0 * u64::from(self.profile.chiplet_cores()) / u64::from(cores_per_socket))
    }

    /// The mean time beyond L1's to reach a line, given the hit ratio of each level.
    fn latency_ns(&self, [in_l1, in_l2, in_l3]: [f64; 3], dram: f64) -> f64 {
        let in_l2 = in_l2.max(in_l1);
        let in_l3 = in_l3.max(in_l2);
        (in_l2 - in_l1) * self.profile.l2_cycles / self.profile.ghz
            + (in_l3 - in_l2) * self.profile.l3_latency.0 as f64
            + (1.0 - in_l3) * dram
    }

    #[cold]
    fn solve(&self) {
        let (profile, footprint) = (&self.profile, &self.footprint);
        let mut regions = self.regions.borrow_mut();
        let own = |size: Bytes, copies: f64, per_kilocycle: f64| WorkingSet {
            lines: size.as_f64() / LINE_BYTES * copies.max(1.0),
            touches: self.cycles.get() * per_kilocycle / 1000.0,
        };
        let code = own(footprint.code, 1.0, footprint.code_lines);
        // Each level's sets: code, then the private memory of the backends that share it, then regions.
        let level = |size: Bytes, code: WorkingSet, caches: u32| {
            let private =
                own(footprint.private, self.backends / f64::from(caches), footprint.private_lines);
            let shared = regions
                .iter()
                .map(|usage| WorkingSet { lines: usage.lines, touches: usage.touches });
            let sets: Vec<_> = [code, private].into_iter().chain(shared).collect();
            hit_ratios(&sets, size.as_f64() / LINE_BYTES)
        };
        let mut l1 = level(profile.l1d, WorkingSet { lines: 0.0, touches: 0.0 }, profile.cores());
        l1[0] = hit_ratios(&[code], profile.l1i.as_f64() / LINE_BYTES)[0];
        let l2 = level(profile.l2, code, profile.cores());
        let l3 = level(self.l3(), code, profile.chiplets());

        let local = profile.dram_latency.0 as f64;
        let interleaved = self.interleaved_dram.0 as f64;
        let latency_ns = |set: usize, dram: f64| self.latency_ns([l1[set], l2[set], l3[set]], dram);
        for (index, usage) in regions.iter_mut().enumerate() {
            usage.latency_ns = latency_ns(index + 2, interleaved);
        }
        let stalls = footprint.code_lines * latency_ns(0, interleaved)
            + footprint.private_lines * latency_ns(1, local);
        let compute = (1.0 - footprint.measured_stalls) / (profile.ghz * profile.work_per_cycle);
        self.nanos_per_cycle.set(compute + stalls / 1000.0 / profile.miss_overlap);
        self.solve_at.set(self.cycles.get() + self.cycles.get().min(LONGEST_GAP));
    }
}

#[cfg(test)]
mod tests {
    use pgsim_core::Seed;

    use super::*;

    /// The hit ratio of each set in an 8-way set-associative LRU cache, access by access.
    fn exact_hit_ratios(sets: &[WorkingSet], capacity: usize) -> Vec<f64> {
        const WAYS: usize = 8;
        const ACCESSES: u32 = 400_000;
        let mut cache = vec![Vec::<u64>::new(); capacity / WAYS];
        let mut random = Seed(7).stream("cache", 0);
        let total: f64 = sets.iter().map(|set| set.touches).sum();
        let mut tallies = vec![(0.0, 0.0); sets.len()];
        for access in 0..ACCESSES {
            let mut draw = random.unit() * total;
            let chosen = sets.iter().position(|set| {
                draw -= set.touches;
                draw < 0.0
            });
            let chosen = chosen.unwrap();
            let base: f64 = sets[..chosen].iter().map(|set| set.lines).sum();
            let line = base as u64 + random.below(sets[chosen].lines as u64);
            let ways = &mut cache[line as usize % (capacity / WAYS)];
            let found = ways.iter().position(|held| *held == line).map(|way| ways.remove(way));
            ways.insert(0, line);
            ways.truncate(WAYS);
            if access > ACCESSES / 4 {
                tallies[chosen].0 += f64::from(found.is_some());
                tallies[chosen].1 += 1.0;
            }
        }
        tallies.iter().map(|(hits, accesses)| hits / accesses).collect()
    }

    #[test]
    fn the_estimate_agrees_with_an_exact_set_associative_cache() {
        let set = |lines, touches| WorkingSet { lines, touches };
        let mixes = [
            vec![set(256.0, 1.0)],
            vec![set(6000.0, 1.0)],
            vec![set(300.0, 10.0), set(3000.0, 5.0), set(100_000.0, 3.0)],
            vec![set(2000.0, 1.0), set(2000.0, 4.0)],
        ];
        for sets in &mixes {
            for capacity in [512, 4096] {
                let (estimate, exact) =
                    (hit_ratios(sets, capacity as f64), exact_hit_ratios(sets, capacity));
                for (estimate, exact) in estimate.iter().zip(&exact) {
                    assert!(
                        (estimate - exact).abs() < 0.04,
                        "{capacity} lines: {estimate} against {exact}"
                    );
                }
            }
        }
    }
}
