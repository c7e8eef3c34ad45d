set positional-arguments

shell_scripts := ".ci/run validation/postgres-bindir experiments/tests/slurm cli/tests/install cli/tests/program/manual/bin/pgsim"
engines := "benchmarks/engines/Cargo.toml"
pgsim := "target/release/pgsim"

[private]
default:
    @just --list

# Run pgsim, as in `just run bench -c 8 -T 10`
run *args:
    cargo run --release --quiet --package pgsim -- "$@"

# Run the tests, none of which needs PostgreSQL
test *args:
    cargo test --workspace "$@"

# Run random cases against the simulator's invariants, as in `just swarm 0..10000` or `just swarm 417`
swarm seeds="0..1000":
    PGSIM_SEEDS="$1" cargo test --workspace --test swarm -- --nocapture

# Fuzz each reader for ten minutes of CPU time, or as in `just fuzz sql psql --seconds 60` (needs a C++ compiler, but for `--replay`)
fuzz *args:
    python3 fuzz/fuzz.py "$@"

# Rewrite the bundled experiments' fingerprints, and check that a release build agrees
fingerprints: release
    PGSIM_REWRITE=1 cargo test --workspace --test program fingerprints
    PGSIM={{ pgsim }} cargo test --workspace --test program fingerprints

# Install pgsim from its packages, and run every experiment, validate and the lab with that
install-check:
    #!/usr/bin/env bash
    set -euo pipefail
    PGSIM=$(cli/tests/install)
    export PGSIM
    cargo test --workspace --test program -- --include-ignored \
        fingerprints runs_whole manual::validate lab::an_answer lab::only_its_own_page

# Run the manual's examples in Rust, Python and R (needs pandas and Rscript)
examples:
    cargo build --workspace --bins --examples
    cd "$(mktemp -d)" && "$OLDPWD/target/debug/examples/sweep" && rm -r "$PWD"
    cargo test --workspace --test program -- --ignored manual::pandas

# Check formatting, lints and types (needs ruff, mypy, simpy and shellcheck)
lint:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets -- -D warnings
    cargo fmt --manifest-path {{ engines }} --check
    cargo clippy --manifest-path {{ engines }} --target-dir target/engines --examples --all-features -- -D warnings
    cargo fmt --manifest-path fuzz/Cargo.toml --check
    cp Cargo.lock fuzz/
    cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target --lib --examples --no-default-features -- -D warnings
    ruff format --check
    ruff check
    mypy --strict --scripts-are-modules $(git ls-files '*.py') validation/score validation/measure
    shellcheck {{ shell_scripts }}

# Hold pgsim's speed, start-up time and memory to their targets, beside real PostgreSQL 18
bench *args: release && bench-sweeps
    bindir=$(validation/postgres-bindir 18) && cargo run --quiet --package pgsim-validation --example speed -- --pgsim {{ pgsim }} --bindir "$bindir" "$@"

# Compare with real measurements, as in `just score wild` or `just score cases --only 'hot-*' -v`
score suite="cases" *args: release
    shift; validation/score validation/{{ suite }} --pgsim {{ pgsim }} "$@"

# Run every case and published claim, and rewrite docs/validation.md and the errors that reports quote
validation: release
    {{ pgsim }} validate --markdown --errors target/errors.toml > target/validation.md
    mv target/validation.md docs/validation.md
    mv target/errors.toml experiments/data/errors.toml

# Measure models/data/costs.toml again on real PostgreSQL (needs Linux, root, perf and cc)
costs *args:
    #!/usr/bin/env bash
    set -euo pipefail
    for release in 9.6 14 18; do
        bindirs+=(--bindir "$(validation/postgres-bindir $release)")
    done
    python3 validation/costs/measure_costs.py "${bindirs[@]}" "$@"

# Hold a sweep's use of two cores, and its overhead at 10,000 points, to their targets
bench-sweeps: release
    cargo run --quiet --package pgsim-experiments --example sweep_speed -- {{ pgsim }}

# Calibrate on real PostgreSQL 18, then hold predicted throughput to real runs (9 minutes on an idle machine)
accuracy *args: release
    bindir=$(validation/postgres-bindir 18) && cargo run --quiet --package pgsim-validation --example accuracy -- --pgsim {{ pgsim }} --bindir "$bindir" "$@"

# Try everything that needs a real PostgreSQL, briefly and with no speed target
smoke: smoke-programs smoke-costs

[private]
smoke-programs:
    #!/usr/bin/env bash
    set -euo pipefail
    PGSIM_POSTGRES_18=$(validation/postgres-bindir 18)
    PGSIM_POSTGRES_9_5=$(validation/postgres-bindir 9.5)
    export PGSIM_POSTGRES_18 PGSIM_POSTGRES_9_5
    cargo build --workspace --bins --examples
    target/debug/examples/speed --pgsim target/debug/pgsim --bindir "$PGSIM_POSTGRES_18" --smoke
    target/debug/examples/sweep_speed target/debug/pgsim --smoke
    cargo test --workspace --test cluster --test assumptions -- --ignored
    cargo test --workspace --test program -- --ignored real::
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    target/debug/examples/accuracy --pgsim target/debug/pgsim --bindir "$PGSIM_POSTGRES_18" --out "$scratch/accuracy" --smoke
    rm -r "$scratch/accuracy"
    cp -r validation/cases/tpcb-like-18 "$scratch"
    validation/measure "$scratch/tpcb-like-18" --bindir "$PGSIM_POSTGRES_18" --runs 1
    validation/score "$scratch" --pgsim target/debug/pgsim
    printf '%s\n' 'title = "A fit"' 'source = "None"' 'bench = "-S -t 20"' '[[claim]]' 'claim = "Slow"' \
        'metric = "tps"' 'measured = 5000' 'within = 10' 'fitted = true' >"$scratch/fit.toml"
    python3 validation/costs/fit_machine.py "$scratch/fit.toml" hardware.ghz=2 --pgsim target/debug/pgsim --rounds 1

[private]
smoke-costs:
    #!/usr/bin/env bash
    set -euo pipefail
    PGSIM_POSTGRES_18=$(validation/postgres-bindir 18)
    costs=(--ghz 3 --bindir "$PGSIM_POSTGRES_18" --smoke)
    python3 validation/costs/measure_joins.py "${costs[@]}"
    python3 validation/costs/measure_operators.py "${costs[@]}"
    if [[ $EUID == 0 && -d /sys/bus/event_source/devices/uprobe ]]; then
        python3 validation/costs/measure_costs.py --bindir "$PGSIM_POSTGRES_18" --smoke
        python3 validation/costs/measure_loops.py "${costs[@]}"
    else
        echo "Skipping the cost measurements that need root, perf and Linux uprobes."
    fi

# Hold the settings, storage options, wait events and pgbench's flags to every release's own programs
assumptions:
    #!/usr/bin/env bash
    set -euo pipefail
    for release in 9.5 9.6 {10..18}; do
        bindir=$(validation/postgres-bindir "$release")
        export "PGSIM_POSTGRES_${release/./_}=$bindir"
    done
    cargo test --workspace --test assumptions -- --ignored --nocapture

# Run a sweep through a one-node Slurm on loopback (needs root, iproute2, slurmctld, slurmd, slurm-client, munge and parallel)
slurm:
    cargo build --workspace --bins --examples
    experiments/tests/slurm target/debug/pgsim cargo test --workspace --test program -- --ignored manual::commands

# Check the lab's JavaScript, and drive it in a headless browser (needs Node 20 and Chromium)
[working-directory: 'cli/browser']
browser: browser-tools
    npx tsc --project .
    cd .. && browser/node_modules/.bin/biome check --error-on-warnings
    node --test lab.test.js

# Rewrite docs/lessons and the lab's picture (needs the same)
lessons: browser-tools
    target/debug/pgsim lab --export target/lessons
    cp target/lessons/handouts/*.md docs/lessons/
    cd cli/browser && node screenshot.js ../../docs/lab.png

# Everything that CI runs
ci: lint test (fuzz "--replay") smoke slurm browser examples install-check

[private]
browser-tools:
    cargo build --workspace --bins --examples
    npm ci --prefix cli/browser --no-audit --no-fund

[private]
release:
    cargo build --release --package pgsim
