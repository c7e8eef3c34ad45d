//! How much memory this process has, and may have, as Linux tells it.

use std::fs::read_to_string;
use std::time::Duration;

const BETWEEN_LOOKS: Duration = Duration::from_millis(10);

/// In bytes, as all of these are.
pub(super) fn in_use() -> Option<u64> {
    field("/proc/self/status", "VmRSS:")
}

pub(super) fn peak() -> Option<u64> {
    field("/proc/self/status", "VmHWM:")
}

/// Four fifths of what is free, or of what a container or a batch job is allowed; or half of
/// what `ulimit -v` allows, since a process has more addresses than memory.
pub(super) fn default_budget() -> Option<u64> {
    Some((allowed(0)? / 5 * 4).min(address_space()? / 2))
}

fn address_space() -> Option<u64> {
    let limits = read_to_string("/proc/self/limits").ok()?;
    let soft = limits.lines().find_map(|line| line.strip_prefix("Max address space"))?;
    Some(soft.split_whitespace().next()?.parse().unwrap_or(u64::MAX))
}

/// What is free with `swap` more, or what a container or a batch job is allowed.
fn allowed(swap: u64) -> Option<u64> {
    let free = field("/proc/meminfo", "MemAvailable:")? + in_use()? + swap;
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().flat_map(|line| {
        let (root, file, own) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "memory", own] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", own),
            [_, "", own] => ("/sys/fs/cgroup", "memory.max", own),
            _ => return Vec::new(),
        };
        let limit = |group: &std::path::Path| {
            read_to_string(format!("{root}{}/{file}", group.display())).ok()?.trim().parse().ok()
        };
        std::path::Path::new(own).ancestors().filter_map(limit).collect()
    });
    Some(limits.fold(free, u64::min))
}

/// The memory beyond which the system would kill this process, or fail its allocations.
#[derive(Clone, Copy, Debug)]
pub struct MemoryCeiling {
    resident: u64,
    /// As `ulimit -v` sets it.
    address_space: u64,
}

impl MemoryCeiling {
    /// `None` where the system does not tell.
    pub fn find() -> Option<Self> {
        Some(Self {
            resident: allowed(field("/proc/meminfo", "SwapFree:").unwrap_or(0))?,
            address_space: address_space()?,
        })
    }

    pub fn bytes(self) -> u64 {
        self.resident.min(self.address_space)
    }

    /// Calls `stop` on another thread once nine tenths are taken, since one statement can take any
    /// amount without a pause in which to look.
    pub fn watch(self, stop: impl FnOnce() + Send + 'static) {
        let is_over = |name, most: u64| field("/proc/self/status", name) > Some(most);
        // Threads reserve addresses that they may never use, and can do without.
        let is_near = move || {
            is_over("VmRSS:", self.resident / 10 * 9)
                || is_over("VmSize:", self.address_space / 10 * 9)
                    && is_over("VmRSS:", self.address_space / 2)
        };
        // Without the thread, the run only goes unwatched.
        let _ = std::thread::Builder::new().spawn(move || {
            while !is_near() {
                std::thread::sleep(BETWEEN_LOOKS);
            }
            stop();
        });
    }
}

fn field(file: &str, name: &str) -> Option<u64> {
    let text = read_to_string(file).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(name))?;
    value.trim_end_matches("kB").trim().parse::<u64>().ok().map(|kilobytes| kilobytes << 10)
}
