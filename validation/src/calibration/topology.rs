//! The CPUs that we may run on and their caches, as Linux describes them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

const THIS_THREAD: Pid = Pid::from_raw(0);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Topology {
    pub model: String,
    pub sockets: usize,
    pub cores_per_socket: usize,
    pub threads_per_core: usize,
    /// The L3 caches of a socket.
    pub chiplets: usize,
    pub ram_kb: u64,
    /// `l1i`, `l1d`, `l2` and `l3`, as far as the OS lists them. Each is the size of one cache.
    pub caches_kb: BTreeMap<String, u64>,
}

/// A hardware thread, and what it shares with others.
#[derive(Clone, Debug)]
pub struct Cpu {
    pub number: usize,
    socket: String,
    l3: String,
    core: String,
}

/// The CPUs that the benchmarks run on: one, and another at each distance that the machine has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seats {
    pub home: usize,
    pub neighbour: Option<usize>,
    pub other_chiplet: Option<usize>,
    pub other_socket: Option<usize>,
}

impl Seats {
    /// Up to `count` cores, as near each other as can be.
    pub fn cores(&self, count: usize) -> Vec<usize> {
        let all = [Some(self.home), self.neighbour, self.other_chiplet, self.other_socket];
        all.into_iter().flatten().take(count).collect()
    }
}

pub fn allowed_cpus() -> io::Result<Vec<usize>> {
    let set = sched_getaffinity(THIS_THREAD)?;
    Ok((0..CpuSet::count()).filter(|cpu| set.is_set(*cpu) == Ok(true)).collect())
}

/// Confines a process, and the children that it has from now on.
pub fn confine(process: Pid, cpus: &[usize]) -> io::Result<()> {
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|cpu| set.set(*cpu))?;
    Ok(sched_setaffinity(process, &set)?)
}

/// Runs `work` with this thread, and what it starts, confined to `cpus`.
pub fn on<T>(cpus: &[usize], work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let before = allowed_cpus()?;
    confine(THIS_THREAD, cpus)?;
    let result = work();
    confine(THIS_THREAD, &before).and(result)
}

fn text(path: impl AsRef<Path>) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

/// The name, size and sharers of each of a CPU's caches.
fn caches(cpu: &Path) -> impl Iterator<Item = (String, u64, String)> {
    fs::read_dir(cpu.join("cache")).into_iter().flatten().flatten().filter_map(|entry| {
        let of = |name: &str| text(entry.path().join(name));
        let name = match (of("level")?.as_str(), of("type")?.as_str()) {
            ("1", "Instruction") => "l1i",
            ("1", _) => "l1d",
            ("2", _) => "l2",
            ("3", _) => "l3",
            _ => return None,
        };
        let size = of("size")?.strip_suffix('K')?.parse().ok().filter(|size| *size > 0)?;
        Some((name.to_owned(), size, of("shared_cpu_list")?))
    })
}

/// Reads `/sys` and `/proc` under `root`. A CPU that they say nothing of is a core of its own.
pub fn read(root: &Path, allowed: &[usize]) -> io::Result<(Topology, Seats)> {
    let folder = |number: usize| root.join(format!("sys/devices/system/cpu/cpu{number}"));
    let describe = |&number: &usize| Cpu {
        number,
        socket: text(folder(number).join("topology/physical_package_id")).unwrap_or_default(),
        l3: caches(&folder(number)).find(|it| it.0 == "l3").map(|it| it.2).unwrap_or_default(),
        core: text(folder(number).join("topology/thread_siblings_list"))
            .unwrap_or(number.to_string()),
    };
    let cpus: Vec<Cpu> = allowed.iter().map(describe).collect();
    let count = |key: fn(&Cpu) -> &String| {
        cpus.iter().map(|cpu| (&cpu.socket, key(cpu))).collect::<BTreeSet<_>>().len()
    };
    let (sockets, cores) = (count(|cpu| &cpu.socket), count(|cpu| &cpu.core));
    let field = |file: &str, name: &str| {
        let lines = text(root.join(file))?;
        Some(
            lines.lines().find(|line| line.starts_with(name))?.split_once(':')?.1.trim().to_owned(),
        )
    };
    let ram_kb =
        field("proc/meminfo", "MemTotal").and_then(|it| it.strip_suffix(" kB")?.parse().ok());
    let (Some(home), Some(ram_kb)) = (cpus.first(), ram_kb) else {
        return Err(io::Error::other("cannot read this machine's CPUs and memory from /proc"));
    };
    let topology = Topology {
        model: field("proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.to_owned()),
        sockets,
        cores_per_socket: cores.div_ceil(sockets),
        threads_per_core: (cpus.len() + cores / 2) / cores,
        chiplets: count(|cpu| &cpu.l3).div_ceil(sockets),
        ram_kb,
        caches_kb: caches(&folder(home.number)).map(|(name, size, _)| (name, size)).collect(),
    };
    let find =
        |is_it: &dyn Fn(&Cpu) -> bool| cpus.iter().find(|cpu| is_it(cpu)).map(|cpu| cpu.number);
    let seats = Seats {
        home: home.number,
        neighbour: find(&|it| it.socket == home.socket && it.l3 == home.l3 && it.core != home.core),
        other_chiplet: find(&|it| it.socket == home.socket && it.l3 != home.l3),
        other_socket: find(&|it| it.socket != home.socket),
    };
    Ok((topology, seats))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sockets_chiplets_and_siblings_are_told_apart() {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: String| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text + "\n").unwrap();
        };
        write("proc/meminfo", "MemTotal:  1024 kB".into());
        // Two sockets of two chiplets of two cores. CPUs 8 to 15 are the siblings of 0 to 7.
        for (cpu, core) in (0..16).map(|cpu| (cpu, cpu % 8)) {
            for (file, value) in [
                ("topology/physical_package_id", (core / 4).to_string()),
                ("topology/thread_siblings_list", format!("{core},{}", core + 8)),
                ("cache/index3/level", "3".into()),
                ("cache/index3/type", "Unified".into()),
                ("cache/index3/size", "32768K".into()),
                ("cache/index3/shared_cpu_list", (core / 2).to_string()),
            ] {
                write(&format!("sys/devices/system/cpu/cpu{cpu}/{file}"), value);
            }
        }
        let shape =
            |it: &Topology| [it.sockets, it.chiplets, it.cores_per_socket, it.threads_per_core];
        let (whole, seats) = read(root.path(), &Vec::from_iter(0..16)).unwrap();
        assert_eq!((shape(&whole), whole.caches_kb["l3"]), ([2, 2, 4, 2], 32768));
        assert_eq!(seats.cores(4), [0, 1, 2, 4]);
        let (part, seats) = read(root.path(), &[1, 9]).unwrap();
        assert_eq!((shape(&part), seats.cores(2)), ([1, 1, 1, 2], vec![1]));
    }
}
