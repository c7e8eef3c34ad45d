//! `pgsim measure`.

use pgsim_models::{Failure, Progress, simulate};
use pgsim_validation::cluster::Installation;
use pgsim_validation::real::{Bench, Inputs};
use pgsim_workload::DiskFiles;
use serde_json::json;

use crate::arguments::MeasureArgs;
use crate::progress::Meter;
use crate::{report, terminal};

pub fn measure(bench: &[String], args: &MeasureArgs) -> Result<(), Failure> {
    let inputs = Inputs::read(bench, &DiskFiles::new("."))?;
    if let Some(answer) = &inputs.workload.answer {
        return terminal::print(&format!("{}\n", answer.trim_end()));
    }
    let installation = Installation::find(args.bindir.as_deref(), inputs.release()?)?;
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
