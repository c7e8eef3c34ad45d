//! How much memory this process has, and may have, as Linux tells it.

use std::fs::read_to_string;

/// In bytes, as all of these are.
pub(super) fn in_use() -> Option<u64> {
    field("/proc/self/status", "VmRSS:")
}

pub(super) fn peak() -> Option<u64> {
    field("/proc/self/status", "VmHWM:")
}

/// Four fifths of what is free, or of what a container or a batch job is allowed.
pub(super) fn default_budget() -> Option<u64> {
    let free = field("/proc/meminfo", "MemAvailable:")? + in_use()?;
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
    Some(limits.fold(free, u64::min) / 5 * 4)
}

fn field(file: &str, name: &str) -> Option<u64> {
    let text = read_to_string(file).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(name))?;
    value.trim_end_matches("kB").trim().parse::<u64>().ok().map(|kilobytes| kilobytes << 10)
}
