//! What each command's `--help` ends with. The tests run every line.

pub const PROGRAM: &str = "\
Examples:
  pgsim bench --init='-s 10' -c 16 -j 4 -M prepared -T 5
  pgsim bench -s 10 -M prepared -T 1 --sweep pgbench.clients=1..64:x4 --replicates 3
  pgsim run fillfactor
  pgsim lab

`pgsim help COMMAND` has more. Exit status: 0 done, 1 the run failed, 2 the input was refused.";

pub const RUN: &str = "\
Examples:
  pgsim run fillfactor
  pgsim run clients --set pgbench.clients=8,64 --set conf.synchronous_commit=off --out async
  pgsim run hot-row --replicates 10 --dry-run";

pub const WHATIF: &str = "\
Examples:
  pgsim whatif --init='-s 100' -M prepared -c 64 -j 16 --warmup 0.1 -T 0.3
  pgsim whatif -s 10 -S -c 4 -T 0.2 --minimize latency_ms.p99";

pub const MERGE: &str = "\
Example:
  pgsim run long-transaction --shard 1/2 --out a
  pgsim run long-transaction --shard 2/2 --out b
  pgsim merge a b --out whole";

pub const PLOT: &str = "\
Example:
  pgsim run fillfactor
  pgsim plot results/fillfactor --minimize wal.bytes_per_transaction --markdown";

pub const VALIDATE: &str = "\
Examples:
  pgsim validate --list
  pgsim validate 'hot-ff100-*' --verbose";

pub const CALIBRATE: &str = "\
Example:
  pgsim calibrate --bindir /usr/lib/postgresql/18/bin --out mine.toml
  pgsim bench --hardware mine.toml -s 10 -c 8 -T 1";

pub const MEASURE: &str = "\
Example:
  pgsim measure --bindir /usr/lib/postgresql/18/bin --init='-s 10' -M prepared -c 8 -j 2 -T 10";

pub const LAB: &str = "\
Examples:
  pgsim lab
  pgsim lab deadlock --port 8000
  pgsim lab --export class";

pub const LIST: &str = "\
Example:
  pgsim list";

pub const PARAMS: &str = "\
Examples:
  pgsim params
  pgsim params flush";

pub const NEW: &str = "\
Example:
  pgsim new hot-row counters.toml
  pgsim run counters.toml --dry-run";

pub const SCHEMA: &str = "\
Example:
  pgsim schema > pgsim.schema.json";

pub const COMPLETIONS: &str = "\
Examples:
  mkdir -p ~/.local/share/bash-completion/completions ~/.config/fish/completions
  pgsim completions bash > ~/.local/share/bash-completion/completions/pgsim
  pgsim completions fish > ~/.config/fish/completions/pgsim.fish";

pub const MAN: &str = "\
Example:
  mkdir -p ~/.local/share/man/man1
  pgsim man > ~/.local/share/man/man1/pgsim.1";
