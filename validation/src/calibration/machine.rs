//! A profile's figures, and those of them that the OS and the small benchmarks give.

use std::collections::BTreeMap;

use super::record::Recording;
use super::{median, spread};

/// Waking a process on a core that is awake.
const WAKE_LATENCY_NANOS: f64 = 300.0;
/// A core that has been idle for longer has to be woken itself.
const IDLE_AFTER_NANOS: f64 = 2000.0;
/// Linux's, from 6.0. Before that it limited the search in other ways.
const IDLE_SEARCH_LIMIT: f64 = 0.85;
/// Misses in the TLB alone can make a list that fits in L3 seem to hit as seldom as this.
const ALL_HITS: f64 = 0.7;
/// Fewer than this cannot be told from none.
const FEWEST_HITS: f64 = 0.2;

#[derive(Clone, Debug)]
pub struct Figure {
    /// Its dotted name.
    pub name: String,
    pub value: f64,
    /// `ns`, `kB`, or nothing.
    pub unit: &'static str,
    pub source: String,
    /// That of the measurements behind it.
    pub spread: Option<f64>,
}

impl Figure {
    pub fn new(name: &str, value: f64, unit: &'static str, source: impl Into<String>) -> Self {
        Self { name: name.to_owned(), value, unit, source: source.into(), spread: None }
    }

    /// As `--set` takes it.
    pub fn text(&self) -> String {
        let (value, unit) = match (self.value, self.unit) {
            (value @ 1e6.., "ns") => (value / 1e6, "ms"),
            (value @ 1000.0.., "ns") => (value / 1000.0, "us"),
            (value, "kB") if value >= 102_400.0 || value % 1024.0 == 0.0 => (value / 1024.0, "MB"),
            other => other,
        };
        let step = if value >= 100.0 { 1.0 } else { 100.0 };
        format!("{}{unit}", (value * step).round() / step)
    }
}

pub fn figures(recording: &Recording) -> Vec<Figure> {
    let mut figures = layout(recording);
    let timed = Timed(&recording.timings);
    figures.extend(timed.figures());
    let l3 = figures.iter_mut().find(|it| it.name == "hardware.l3");
    if let Some((l3, hits)) = l3.zip(timed.hits_in_half_l3().filter(|it| *it < ALL_HITS)) {
        l3.value = (l3.value / 2.0 * hits.max(FEWEST_HITS)).round();
        l3.source =
            "measured: what stays cached of a list half as large as Linux says it is".into();
        l3.spread = spread(&recording.timings["half_l3"]);
    }
    if timed.of("disk_queues") == Some(1.0) {
        let source = "measured: Linux shows one queue for the disk";
        figures.push(Figure::new("hardware.flush_interrupts_one_cpu", 1.0, "", source));
    }
    if !recording.timings.contains_key("far_hop") {
        let source = "assumed: no wake-up of an idle core could be timed";
        figures.push(Figure::new("hardware.deep_idle_exit", IDLE_AFTER_NANOS, "ns", source));
    }
    figures
}

fn layout(recording: &Recording) -> Vec<Figure> {
    let topology = &recording.topology;
    let told = |name: &str, value: f64, unit| {
        Figure::new(
            &format!("hardware.{name}"),
            value,
            unit,
            "measured: as Linux describes the machine",
        )
    };
    let chiplet = if topology.chiplets > 1 {
        topology.cores_per_socket.div_ceil(topology.chiplets)
    } else {
        0
    };
    let mut figures = vec![
        told("sockets", topology.sockets as f64, ""),
        told("cores_per_socket", topology.cores_per_socket as f64, ""),
        told("cores_per_chiplet", chiplet as f64, ""),
        told("threads_per_core", topology.threads_per_core as f64, ""),
        told("ram", topology.ram_kb as f64, "kB"),
    ];
    for (name, size) in &topology.caches_kb {
        let copies = if name == "l3" { topology.chiplets } else { 1 };
        figures.push(told(name, *size as f64 * copies as f64, "kB"));
    }
    figures.extend([
        Figure::new(
            "hardware.work_per_cycle",
            1.0,
            "",
            "assumed: the costs below are in this core's own cycles",
        ),
        Figure::new(
            "hardware.turbo_all_cores",
            1.0,
            "",
            "assumed: the clock does not fall as more cores get busy",
        ),
        Figure::new(
            "hardware.wake_latency",
            WAKE_LATENCY_NANOS,
            "ns",
            "assumed: nearly all of it is in deep_idle_exit",
        ),
        Figure::new(
            "hardware.deep_idle_after",
            IDLE_AFTER_NANOS,
            "ns",
            "assumed: a core with nothing to run sleeps at once",
        ),
        Figure::new(
            "hardware.idle_search_limit",
            IDLE_SEARCH_LIMIT,
            "",
            "assumed: as Linux has it from 6.0",
        ),
    ]);
    figures
}

struct Timed<'a>(&'a BTreeMap<String, Vec<f64>>);

impl Timed<'_> {
    fn of(&self, benchmark: &str) -> Option<f64> {
        self.0.get(benchmark).filter(|all| !all.is_empty()).map(|all| median(all.iter().copied()))
    }

    /// A guest is told the size of a cache that it shares with other guests.
    fn hits_in_half_l3(&self) -> Option<f64> {
        let (hit, miss) = (self.of("l3")?, self.of("dram")?);
        Some((miss - self.of("half_l3")?) / (miss - hit)).filter(|_| miss > hit)
    }

    /// A figure whose benchmark could not run is left to the base profile.
    fn figures(&self) -> Vec<Figure> {
        let less = |more: &str, less: &str| Some((self.of(more)? - self.of(less)?).max(0.0));
        let switch = less("hop", "message").map(|both| both / 2.0);
        let interrupt =
            less("far_call", "message").zip(switch).map(|(both, call)| (both - call).max(0.0));
        let exit = less("far_hop", "hop").map(|both| (both - interrupt.unwrap_or(0.0)).max(0.0));
        let bandwidth = self.of("write_byte").map(|nanos| 1e9 / nanos / 1024.0);
        let uneven = self.of("flush_spread").map(|ratio| ratio.min(1.0));
        let l2_cycles = less("l2", "l1").zip(self.of("cycle")).map(|(nanos, cycle)| nanos / cycle);
        const CHASE: &str = "following pointers at random, with misses in the TLB";
        const RALLY: &str = "two threads taking turns at one counter";
        const SWITCH: &str =
            "half of what sleeping and waking add to a byte's way through a socket, on one core";
        const FLUSH: &str = "writing 8 kB and fdatasync, again and again";
        const BULK: &str = "writing 16 MB and fdatasync";
        const READ: &str = "reading 8 kB at random from a file that the OS was told to forget";
        let table = [
            (
                "ghz",
                "cycle",
                self.of("cycle").map(f64::recip),
                "",
                "a chain of one-cycle instructions",
            ),
            ("l2_cycles", "l2", l2_cycles, "", "following pointers in L2, less in L1"),
            ("l3_latency", "l3", self.of("l3"), "ns", CHASE),
            ("shared_read", "l3", self.of("l3"), "ns", "as l3_latency"),
            ("dram_latency", "dram", self.of("dram"), "ns", CHASE),
            ("remote_dram_latency", "remote_dram", self.of("remote_dram"), "ns", CHASE),
            ("line_transfer", "line", self.of("line"), "ns", RALLY),
            ("chiplet_line_transfer", "chiplet_line", self.of("chiplet_line"), "ns", RALLY),
            ("remote_line_transfer", "remote_line", self.of("remote_line"), "ns", RALLY),
            ("wake_call", "hop", switch, "ns", SWITCH),
            ("context_switch", "hop", switch, "ns", SWITCH),
            (
                "wake_interrupt",
                "far_call",
                interrupt,
                "ns",
                "writing to a thread that sleeps on another core, less wake_call",
            ),
            (
                "deep_idle_exit",
                "far_hop",
                exit,
                "ns",
                "the rest of waking a thread on another core, less on the same",
            ),
            ("wal_disk.flush", "flush", self.of("flush"), "ns", FLUSH),
            (
                "wal_disk.spread",
                "flush_spread",
                uneven,
                "",
                "those flushes' standard deviation over their mean",
            ),
            ("wal_disk.bandwidth", "write_byte", bandwidth, "kB", BULK),
            ("data_disk.flush", "flush", self.of("flush"), "ns", FLUSH),
            ("data_disk.bandwidth", "write_byte", bandwidth, "kB", BULK),
            ("data_disk.read", "read", self.of("read"), "ns", READ),
        ];
        let figure = |(name, benchmark, value, unit, how): (&str, &str, Option<f64>, _, &str)| {
            let figure =
                Figure::new(&format!("hardware.{name}"), value?, unit, format!("measured: {how}"));
            Some(Figure { spread: spread(&self.0[benchmark]), ..figure })
        };
        table.into_iter().filter_map(figure).collect()
    }
}
