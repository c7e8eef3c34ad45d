//! `pgsim measure`.

use std::path::PathBuf;

use pgsim_models::{Failure, Progress, simulate};
use pgsim_validation::cluster::Installation;
use pgsim_validation::real::{Bench, Inputs};
use pgsim_workload::{BENCH_HELP, DiskFiles, Refusal};
use serde_json::json;

use crate::progress::Meter;
use crate::{report, terminal};

const HELP: &str = "\
Runs a bench command line on a throwaway real server, and sets the simulation beside it.

Usage: pgsim measure [--bindir DIR] [the arguments of pgsim bench]

Example: pgsim measure --hardware mine.toml --init='-s 10' -M prepared -c 8 -j 2 -T 10

  --bindir DIR   the folder of initdb, postgres and pgbench, whose release is the one simulated
                 (default: by pg_config, PATH or the usual places)
  --json         {\"real\": ..., \"simulated\": ...}, each in the shape of bench --json

The cluster is made under TMPDIR, listens only on a socket there, and is always removed. -h, -p, -U
and -d have no effect. `pgsim calibrate` writes a profile of this machine for --hardware, and
`pgsim bench --help` lists the other arguments.

Exit status: 0 done, 1 the run failed, 2 the input was refused.
";

pub fn measure(args: &[String]) -> Result<(), Failure> {
    let (bindir, args) = take_bindir(args)?;
    let inputs = Inputs::read(&args, &DiskFiles::new("."))?;
    if let Some(answer) = &inputs.workload.answer {
        let answer = if answer == BENCH_HELP { HELP } else { answer };
        return terminal::print(&format!("{}\n", answer.trim_end()));
    }
    let installation = Installation::find(bindir.as_deref(), inputs.release()?)?;
    let bench = Bench::new(inputs, &installation)?;

    let mut meter = Meter::new();
    let mut show = |phase: &'static str, share| meter.show(phase, share, || phase.to_owned());
    // The simulation goes first, to refuse bad input before any server starts.
    let simulated =
        simulate(bench.scenario(), &mut |Progress { phase, fraction }| show(phase, fraction))?;
    let real = bench.measure(&simulated, &mut show)?;
    drop(meter);

    let of_real = real["notes"].as_array().into_iter().flatten().filter_map(|note| note.as_str());
    let notes = simulated.notes.iter().map(String::as_str).chain(of_real);
    notes.for_each(|note| terminal::tell("note", note));
    if bench.workload().value_of("hardware").is_none() {
        let (machine, remedy) =
            (&simulated.run.hardware, "`pgsim calibrate` writes this one's, for --hardware");
        terminal::tell(
            "note",
            format!("the simulated times are those of the profile {machine}; {remedy}"),
        );
    }
    terminal::print(&match bench.workload().report.json {
        true => format!("{:#}\n", json!({"real": real, "simulated": simulated})),
        false => report::comparison(&real, &simulated),
    })
}

/// `--bindir`'s value, and the other arguments.
fn take_bindir(args: &[String]) -> Result<(Option<PathBuf>, Vec<String>), Refusal> {
    let (mut bindir, mut rest, mut args) = (None, Vec::new(), args.iter());
    while let Some(arg) = args.next() {
        if let Some(value) = arg.strip_prefix("--bindir=") {
            bindir = Some(value.into());
        } else if arg == "--bindir" {
            let missing = || Refusal::new("--bindir needs a value", "see pgsim measure --help");
            bindir = Some(args.next().ok_or_else(missing)?.into());
        } else {
            rest.push(arg.clone());
        }
    }
    Ok((bindir, rest))
}
