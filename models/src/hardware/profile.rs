//! The figures that describe a machine, and the memory that PostgreSQL's own code needs on it.

use pgsim_core::Nanos;

use crate::params::{Bytes, group};

group! {
    /// A machine.
    Profile {
        /// Processor packages.
        sockets: u32 = "hardware.sockets" in "1"..="32",
        /// Cores in each package.
        cores_per_socket: u32 = "hardware.cores_per_socket" in "1"..="512",
        /// Cores that share a part of the socket's L3, as a chiplet's do; 0 is the whole socket.
        cores_per_chiplet: u32 = "hardware.cores_per_chiplet" in "0"..="512",
        /// Hardware threads on each core.
        threads_per_core: u32 = "hardware.threads_per_core" in "1"..="8",
        /// Clock rate in GHz.
        ghz: f64 = "hardware.ghz" in "0.1"..="20",
        /// Work done at full turbo in a cycle of that rate, relative to the core that the costs were measured on.
        work_per_cycle: f64 = "hardware.work_per_cycle" in "0.05"..="10",
        /// Cores of a socket that can be busy at full turbo.
        turbo_cores: u32 = "hardware.turbo_cores" in "1"..="512",
        /// Share of its full turbo that a core keeps when all of the socket's cores are busy.
        turbo_all_cores: f64 = "hardware.turbo_all_cores" in "0.1"..="1",
        /// What a core gets done with all its threads busy, relative to one thread alone.
        sibling_gain: f64 = "hardware.sibling_gain" in "0.5"..="8",
        /// Main memory.
        ram: Bytes = "hardware.ram" in "64MB"..="1024TB",
        /// A core's first-level instruction cache.
        l1i: Bytes = "hardware.l1i" in "1kB"..="1GB",
        /// A core's first-level data cache.
        l1d: Bytes = "hardware.l1d" in "1kB"..="1GB",
        /// A core's second-level cache.
        l2: Bytes = "hardware.l2" in "1kB"..="16GB",
        /// A socket's third-level cache.
        l3: Bytes = "hardware.l3" in "1kB"..="1TB",
        /// Cycles that a hit in L2 takes longer than one in L1.
        l2_cycles: f64 = "hardware.l2_cycles" in "0"..="1000",
        /// Latency of a hit in L3.
        l3_latency: Nanos = "hardware.l3_latency" in "0"..="10us",
        /// Latency of the socket's own memory.
        dram_latency: Nanos = "hardware.dram_latency" in "0"..="100us",
        /// Latency of the memory of a directly linked socket.
        remote_dram_latency: Nanos = "hardware.remote_dram_latency" in "0"..="100us",
        /// How many independent cache misses a core overlaps, on average.
        miss_overlap: f64 = "hardware.miss_overlap" in "1"..="64",
        /// Moving a modified cache line between two cores that share an L3.
        line_transfer: Nanos = "hardware.line_transfer" in "0"..="100us",
        /// Moving a modified cache line between two chiplets of one socket.
        chiplet_line_transfer: Nanos = "hardware.chiplet_line_transfer" in "0"..="100us",
        /// Moving a modified cache line between directly linked sockets.
        remote_line_transfer: Nanos = "hardware.remote_line_transfer" in "0"..="100us",
        /// Sockets that each one is linked to directly; the others are further hops away.
        socket_links: u32 = "hardware.socket_links" in "2"..="31",
        /// What each further hop between sockets adds, to a line's transfer and to memory's latency.
        hop_latency: Nanos = "hardware.hop_latency" in "0"..="100us",
        /// Fetching a fresh copy of a line that every core reads and some keep writing.
        shared_read: Nanos = "hardware.shared_read" in "0"..="100us",
        /// How many of the 64 lines in 4 kB of memory can be serving such fetches at once.
        shared_read_lanes: f64 = "hardware.shared_read_lanes" in "0.1"..="64",
        /// Chance that a compare-and-swap on a line that others are queuing for must be tried again.
        cas_retry: f64 = "hardware.cas_retry" in "0"..="0.99",
        /// How long a process spins on a spinlock before it sleeps for a millisecond.
        spin_limit: Nanos = "hardware.spin_limit" in "1us"..="1s",
        /// What waking a sleeper costs the waker.
        wake_call: Nanos = "hardware.wake_call" in "0"..="10ms",
        /// What the waker pays more if the sleeper's last core is in a deep sleep, as a guest does for an interrupt.
        wake_interrupt: Nanos = "hardware.wake_interrupt" in "0"..="10ms",
        /// The share of busy threads at which a waking process stops looking for an idle one; 0 for no limit.
        idle_search_limit: f64 = "hardware.idle_search_limit" in "0"..="1",
        /// From the wake-up call until the sleeper can be given a CPU.
        wake_latency: Nanos = "hardware.wake_latency" in "0"..="10ms",
        /// What going to sleep and getting back onto a CPU cost the sleeper.
        context_switch: Nanos = "hardware.context_switch" in "0"..="10ms",
        /// What a process takes to warm up a core that any other has used since it last ran there.
        core_refill: Nanos = "hardware.core_refill" in "0"..="10ms",
        /// What a process that had to queue for a CPU takes to refill the TLB, predictors and nearest caches.
        cache_refill: Nanos = "hardware.cache_refill" in "0"..="10ms",
        /// How long a core must have been idle to be in a deep sleep state.
        deep_idle_after: Nanos = "hardware.deep_idle_after" in "0"..="1h",
        /// Leaving the deep sleep state.
        deep_idle_exit: Nanos = "hardware.deep_idle_exit" in "0"..="10ms",
        /// Misses that overlap while a long stretch of memory is read in order.
        stream_overlap: f64 = "hardware.stream_overlap" in "1"..="64",
        /// An index scan's further rows on one page overlap their misses, and do not each miss anew.
        prefetches_rows: bool = "hardware.prefetches_rows",
        /// How long a process may keep a CPU that another is queuing for.
        time_slice: Nanos = "hardware.time_slice" in "10us"..="10s",
        /// The network's round trip to pgbench on a machine of its own; 0 runs pgbench on the server.
        client_round_trip: Nanos = "hardware.client_round_trip" in "0"..="10s",
        /// The WAL lives on the data disk, and hardware.wal_disk's other figures go unused.
        wal_on_data_disk: bool = "hardware.wal_disk.shared",
        /// Making a small write to the WAL disk durable.
        wal_flush: Nanos = "hardware.wal_disk.flush" in "0"..="10s",
        /// The part of a flush of the WAL that keeps a CPU busy, in the kernel or the hypervisor.
        flush_cpu: Nanos = "hardware.flush_cpu" in "0"..="10ms",
        /// The WAL disk has one queue, whose interrupts draw the processes that they wake to one CPU.
        flush_interrupts_one_cpu: bool = "hardware.flush_interrupts_one_cpu",
        /// What the WAL disk writes in a second.
        wal_bandwidth: Bytes = "hardware.wal_disk.bandwidth" in "10kB"..="1024TB",
        /// Share of the WAL disk's latency that varies from one request to the next.
        wal_spread: f64 = "hardware.wal_disk.spread" in "0"..="1",
        /// Reading a page at random from the idle data disk.
        data_read: Nanos = "hardware.data_disk.read" in "0"..="10s",
        /// Reading on from where the last read of the data disk ended.
        data_read_on: Nanos = "hardware.data_disk.read_on" in "0"..="10s",
        /// Writing a page back to the idle data disk, among others in sorted order.
        data_write: Nanos = "hardware.data_disk.write" in "0"..="10s",
        /// Making a small write to the data disk durable.
        data_flush: Nanos = "hardware.data_disk.flush" in "0"..="10s",
        /// Most requests that the data disk completes in a second.
        data_iops: f64 = "hardware.data_disk.iops" in "1"..="1e9",
        /// What the data disk transfers in a second.
        data_bandwidth: Bytes = "hardware.data_disk.bandwidth" in "10kB"..="1024TB",
        /// Requests that the data disk works on at once.
        data_queue_depth: u32 = "hardware.data_disk.queue_depth" in "1"..="65536",
        /// Share of the data disk's latency that varies from one request to the next.
        data_spread: f64 = "hardware.data_disk.spread" in "0"..="1",
        /// Share of the OS cache that may be dirty before the kernel starts writing it back.
        dirty_background_ratio: f64 = "hardware.dirty_background_ratio" in "0"..="1",
        /// Share of the OS cache that may be dirty before writers are held to the disk's pace.
        dirty_ratio: f64 = "hardware.dirty_ratio" in "0"..="1",
        /// How long a page may stay dirty in the OS cache.
        dirty_expire: Nanos = "hardware.dirty_expire" in "10ms"..="1d",
        /// How much the OS reads at once when a file is being read in order.
        read_ahead: Bytes = "hardware.read_ahead" in "0"..="64MB",
    }
}

impl Profile {
    pub fn cores(&self) -> u32 {
        self.sockets * self.cores_per_socket
    }

    /// Cores that share an L3. A socket's last chiplet may have fewer.
    pub fn chiplet_cores(&self) -> u32 {
        match self.cores_per_chiplet {
            0 => self.cores_per_socket,
            cores => cores.min(self.cores_per_socket),
        }
    }

    pub fn chiplets_per_socket(&self) -> u32 {
        self.cores_per_socket.div_ceil(self.chiplet_cores())
    }

    pub fn chiplets(&self) -> u32 {
        self.sockets * self.chiplets_per_socket()
    }

    /// Keeps the machine whole after some figures have changed from `before`. Unless they were
    /// given too, L3 goes with the cores, and the kernel's work with the clock.
    pub fn follow(&mut self, before: &Self, is_given: impl Fn(&str) -> bool) {
        if !is_given("hardware.l3") {
            self.l3.0 =
                self.l3.0 * u64::from(self.cores_per_socket) / u64::from(before.cores_per_socket);
        }
        for (name, time) in [
            ("hardware.wake_call", &mut self.wake_call),
            ("hardware.context_switch", &mut self.context_switch),
        ] {
            if !is_given(name) {
                *time = time.scaled(before.ghz / self.ghz);
            }
        }
    }
}

group! {
    /// The code and private data that a backend runs through again and again.
    Footprint {
        /// Machine code on the path of a transaction, the kernel's included.
        code: Bytes = "footprint.code" in "1kB"..="1GB",
        /// Lines of code first needed by a statement, for each 1000 cycles of its work.
        code_lines: f64 = "footprint.code_lines" in "0"..="1000",
        /// A backend's own memory on the path of a transaction.
        private: Bytes = "footprint.private" in "1kB"..="1GB",
        /// Lines of its own memory first needed by a statement, for each 1000 cycles of its work.
        private_lines: f64 = "footprint.private_lines" in "0"..="1000",
        /// Share of each measured cost that was stalls on those lines, which the model charges anew.
        measured_stalls: f64 = "footprint.measured_stalls" in "0"..="0.9",
    }
}
