//! The parameters of the run itself.

use pgsim_core::Nanos;

use super::{Bytes, Millis, Seconds, choice, group};
use crate::postgres::session::Protocol;

choice! {
    /// What is in memory when the clients start.
    CacheStart {
        Setup = "setup",
        Warm = "warm",
        Cold = "cold",
    }
}

choice! {
    /// What pgbench vacuums before the run.
    Vacuum {
        Standard = "standard",
        None = "none",
        All = "all",
    }
}

group! {
    /// How the database is made, and how pgbench drives it.
    Options {
        /// Clients, each with a connection (-c).
        clients: u32 = "pgbench.clients" in "1"..="100000",
        /// pgbench's threads, of which there are never more than clients (-j).
        jobs: u32 = "pgbench.jobs" in "1"..="100000",
        /// How long the measured part lasts (-T); 0 runs for a number of transactions.
        time: Seconds = "pgbench.time" in "0"..="365d",
        /// Transactions for each client (-t), unless the run is for a time.
        transactions: u64 = "pgbench.transactions" in "1"..="2147483647",
        /// How statements are sent (-M).
        protocol: Protocol = "pgbench.protocol",
        /// Transactions to start in a second, at Poisson intervals (-R); 0 is as fast as can be.
        rate: f64 = "pgbench.rate" in "0"..="1e9",
        /// A transaction that takes longer is late, or under -R is skipped (-L); 0 is no limit.
        latency_limit: Millis = "pgbench.latency_limit" in "0"..="365d",
        /// Tries for a transaction that deadlocks or fails to serialize (--max-tries); 0 is no limit.
        max_tries: u32 = "pgbench.max_tries" in "0"..="2147483647",
        /// The length of each interval of the timeline (-P); 0 keeps none.
        progress: Seconds = "pgbench.progress" in "0"..="365d",
        /// What custom scripts see as :scale (-s).
        scale: u64 = "pgbench.scale" in "1"..="1000000",
        /// pgbench's vacuum before the run: none is -n, and all is -v.
        vacuum: Vacuum = "pgbench.vacuum",
        /// Each transaction makes a new connection (-C).
        connect: bool = "pgbench.connect",
        /// Connections that the clients share, each lent for a transaction at a time; 0 is no pool.
        pool: u32 = "pgbench.pool" in "0"..="100000",
        /// Further connections, which do nothing.
        idle: u32 = "pgbench.idle" in "0"..="262143",
        /// The scale of pgbench's tables (pgbench -i -s).
        init_scale: u64 = "init.scale" in "1"..="100000",
        /// The fillfactor of pgbench's tables (pgbench -i -F).
        init_fillfactor: u32 = "init.fillfactor" in "10"..="100",
        /// What is cached at the start: what the set-up left, as much as fits, or nothing.
        cache_start: CacheStart = "cache.start",
        /// Transactions to run with the clock off before the warm-up (--age).
        age: u64 = "age" in "0"..="1000000000",
        /// How long the clients run before the measured part (--warmup).
        warmup: Seconds = "warmup" in "0"..="365d",
        /// What all chance follows from (--random-seed).
        seed: u64 = "seed",
        /// How far a process may run ahead of the others on uncontended pins and locks; 0 is exact.
        quantum: Nanos = "engine.quantum" in "0"..="1s",
        /// How much of this computer's memory a set-up may take; one that needs more is refused.
        memory: Bytes = "engine.memory",
    }
}

pub(super) const DEFAULTS: &[(&str, &str)] = &[
    ("pgbench.clients", "1"),
    ("pgbench.jobs", "1"),
    ("pgbench.transactions", "10"),
    ("pgbench.protocol", "simple"),
    ("pgbench.max_tries", "1"),
    ("pgbench.scale", "1"),
    ("pgbench.vacuum", "standard"),
    ("init.scale", "1"),
    ("init.fillfactor", "100"),
    ("cache.start", "setup"),
    ("seed", "1"),
    ("engine.quantum", "100us"),
    ("engine.memory", "4GB"),
];
