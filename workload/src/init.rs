//! What pgbench does to its own tables, as SQL: with `-i`, and before a run.
//!
//! The statements and their order follow the pgbench of the release that is simulated:
//!
//! | From | Change |
//! |---|---|
//! | 11 | One transaction truncates and fills all the tables. |
//! | 15 | Accounts are copied frozen, unless they are partitioned. |
//! | 17 | Branches and tellers are copied frozen too, where they were inserted row by row. |
//! | 18 | With partitions, `--unlogged-tables` reaches only the partitions. |

use crate::conf::Release;

const TELLERS_PER_BRANCH: u64 = 10;
const ACCOUNTS_PER_BRANCH: u64 = 100_000;
/// From this scale, account numbers are `bigint`.
const WIDE_KEY_SCALE: u64 = 20_000;
const ALL_TABLES: &str = "pgbench_accounts, pgbench_branches, pgbench_history, pgbench_tellers";

/// The one value that this returns is `:scale`, when any script is a built-in one.
pub const SCALE_QUERY: &str = "SELECT count(*) FROM pgbench_branches";

/// The flags of `pgbench -i`, but for the scale and the fillfactor, which are parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Init {
    pub phases: Vec<Phase>,
    pub unlogged: bool,
    pub partitions: Option<Partitions>,
}

/// One letter of `--init-steps`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Drop,
    Create,
    GenerateOnClient,
    GenerateOnServer,
    Vacuum,
    PrimaryKeys,
    ForeignKeys,
}

/// How `pgbench_accounts` is split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partitions {
    Range(u32),
    Hash(u32),
}

/// One statement of an initialisation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InitStep {
    pub sql: String,
    pub load: Load,
}

/// How the real pgbench sends the rows that a step writes as `INSERT ... SELECT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// Run the statement as it stands. Steps that load nothing have this too.
    Insert,
    Copy,
    CopyFreeze,
}

impl Default for Init {
    fn default() -> Self {
        use Phase::*;
        let phases = vec![Drop, Create, GenerateOnClient, Vacuum, PrimaryKeys];
        Self { phases, unlogged: false, partitions: None }
    }
}

impl Init {
    /// The statements that the pgbench of `release` would run, in order.
    pub fn steps(&self, scale: u64, fillfactor: u32, release: Release) -> Vec<InitStep> {
        let mut steps = Vec::new();
        for phase in &self.phases {
            match phase {
                Phase::Drop => steps.push(plain(format!("DROP TABLE IF EXISTS {ALL_TABLES}"))),
                Phase::Create => steps.extend(self.create(scale, fillfactor, release).map(plain)),
                Phase::GenerateOnClient => steps.extend(self.generate(scale, Some(release))),
                Phase::GenerateOnServer => steps.extend(self.generate(scale, None)),
                Phase::Vacuum => steps.extend(
                    ["branches", "tellers", "accounts", "history"]
                        .map(|table| plain(format!("VACUUM ANALYZE pgbench_{table}"))),
                ),
                Phase::PrimaryKeys => steps.extend(KEYS.map(primary_key)),
                Phase::ForeignKeys => steps.extend(REFERENCES.map(foreign_key)),
            }
        }
        steps
    }

    fn create(
        &self,
        scale: u64,
        fillfactor: u32,
        release: Release,
    ) -> impl Iterator<Item = String> {
        let key = if scale >= WIDE_KEY_SCALE { "bigint" } else { "int" };
        let create_partition = if self.unlogged { "CREATE UNLOGGED TABLE" } else { "CREATE TABLE" };
        let stay_logged = self.partitions.is_some() && release >= Release::V18;
        let create = if stay_logged { "CREATE TABLE" } else { create_partition };
        let with = format!("WITH (fillfactor = {fillfactor})");
        // A partitioned table has no storage, so it takes neither option.
        let (create_accounts, layout) = match self.partitions {
            Some(Partitions::Range(_)) => ("CREATE TABLE", "PARTITION BY RANGE (aid)"),
            Some(Partitions::Hash(_)) => ("CREATE TABLE", "PARTITION BY HASH (aid)"),
            None => (create, with.as_str()),
        };
        let history = format!("tid int, bid int, aid {key}, delta int, mtime timestamp");
        let tellers = "tid int NOT NULL, bid int, tbalance int";
        let accounts = format!("aid {key} NOT NULL, bid int, abalance int");
        let branches = "bid int NOT NULL, bbalance int";
        let tables = [
            format!("{create} pgbench_history ({history}, filler char(22))"),
            format!("{create} pgbench_tellers ({tellers}, filler char(84)) {with}"),
            format!("{create_accounts} pgbench_accounts ({accounts}, filler char(84)) {layout}"),
            format!("{create} pgbench_branches ({branches}, filler char(88)) {with}"),
        ];
        let bounds = self.partitions.map(|partitions| partitions.bounds(scale)).unwrap_or_default();
        tables.into_iter().chain(bounds.into_iter().zip(1..).map(move |(bound, number)| {
            let table = format!("pgbench_accounts_{number} PARTITION OF pgbench_accounts");
            format!("{create_partition} {table} FOR VALUES {bound} {with}")
        }))
    }

    /// `client` is the release of the pgbench that makes the rows, if the server does not.
    fn generate(&self, scale: u64, client: Option<Release>) -> Vec<InitStep> {
        let since = |first: Release| client.is_some_and(|release| release >= first);
        let small_load = if since(Release::V17) { Load::CopyFreeze } else { Load::Insert };
        let accounts_load = match client {
            None => Load::Insert,
            Some(_) if since(Release::V15) && self.partitions.is_none() => Load::CopyFreeze,
            Some(_) => Load::Copy,
        };
        let fill = |target: &str, values: &str, per_branch: u64, load: Load| {
            let rows = format!("generate_series(1, {}) AS g", scale.saturating_mul(per_branch));
            InitStep { sql: format!("INSERT INTO {target} SELECT {values} FROM {rows}"), load }
        };
        let branches = fill("pgbench_branches (bid, bbalance)", "g, 0", 1, small_load);
        let tellers = fill(
            "pgbench_tellers (tid, bid, tbalance)",
            &format!("g, (g - 1) / {TELLERS_PER_BRANCH} + 1, 0"),
            TELLERS_PER_BRANCH,
            small_load,
        );
        let accounts = fill(
            "pgbench_accounts (aid, bid, abalance, filler)",
            &format!("g, (g - 1) / {ACCOUNTS_PER_BRANCH} + 1, 0, ''"),
            ACCOUNTS_PER_BRANCH,
            accounts_load,
        );
        let (begin, commit) = (|| plain("BEGIN".to_owned()), || plain("COMMIT".to_owned()));
        if client.is_none() || since(Release::V11) {
            let truncate = plain(format!("TRUNCATE {ALL_TABLES}"));
            vec![begin(), truncate, branches, tellers, accounts, commit()]
        } else {
            let truncate = plain("TRUNCATE pgbench_accounts".to_owned());
            vec![begin(), branches, tellers, commit(), begin(), truncate, accounts, commit()]
        }
    }
}

impl Partitions {
    /// What follows `FOR VALUES`, for each partition.
    fn bounds(self, scale: u64) -> Vec<String> {
        match self {
            Self::Hash(count) => {
                (0..count).map(|rest| format!("WITH (MODULUS {count}, REMAINDER {rest})")).collect()
            }
            Self::Range(count) => {
                let size = scale.saturating_mul(ACCOUNTS_PER_BRANCH).div_ceil(count.max(1).into());
                let edge = |index: u32| match index {
                    0 => "MINVALUE".to_owned(),
                    _ if index == count => "MAXVALUE".to_owned(),
                    _ => (u64::from(index) * size + 1).to_string(),
                };
                (0..count).map(|i| format!("FROM ({}) TO ({})", edge(i), edge(i + 1))).collect()
            }
        }
    }
}

/// A table, less its `pgbench_`, and its key.
type Key = (&'static str, &'static str);

const KEYS: [Key; 3] = [("branches", "bid"), ("tellers", "tid"), ("accounts", "aid")];
const REFERENCES: [(&str, Key); 5] = [
    ("tellers", KEYS[0]),
    ("accounts", KEYS[0]),
    ("history", KEYS[0]),
    ("history", KEYS[1]),
    ("history", KEYS[2]),
];

fn primary_key((table, column): Key) -> InitStep {
    plain(format!("ALTER TABLE pgbench_{table} ADD PRIMARY KEY ({column})"))
}

fn foreign_key((table, (target, column)): (&str, Key)) -> InitStep {
    plain(format!(
        "ALTER TABLE pgbench_{table} ADD CONSTRAINT pgbench_{table}_{column}_fkey \
         FOREIGN KEY ({column}) REFERENCES pgbench_{target}"
    ))
}

fn plain(sql: String) -> InitStep {
    InitStep { sql, load: Load::Insert }
}

/// A statement that pgbench runs before the benchmark, and that is skipped if `table` is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chore {
    pub table: &'static str,
    pub sql: &'static str,
}

/// What pgbench runs before the benchmark unless it has `-n`. `vacuum_all` is `-v`.
pub fn before_run(vacuum_all: bool) -> &'static [Chore] {
    const CHORES: &[Chore] = &[
        Chore { table: "pgbench_branches", sql: "VACUUM pgbench_branches" },
        Chore { table: "pgbench_tellers", sql: "VACUUM pgbench_tellers" },
        Chore { table: "pgbench_history", sql: "TRUNCATE pgbench_history" },
        Chore { table: "pgbench_accounts", sql: "VACUUM ANALYZE pgbench_accounts" },
    ];
    if vacuum_all { CHORES } else { &CHORES[..CHORES.len() - 1] }
}
