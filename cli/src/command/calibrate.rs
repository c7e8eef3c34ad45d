//! `pgsim calibrate`.

use std::fs;
use std::path::Path;

use pgsim_models::Failure;
use pgsim_validation::calibration::{Calibration, Effort, Recording};
use pgsim_validation::cluster::Installation;
use pgsim_workload::{DiskFiles, Refusal, SourceFile};

use crate::arguments::CalibrateArgs;
use crate::output::{check_writable, write};
use crate::progress::Meter;
use crate::{columns, terminal};

pub fn calibrate(args: &CalibrateArgs) -> Result<(), Failure> {
    check_writable(&args.out, "--out")?;
    args.keep.iter().try_for_each(|path| check_writable(path, "--keep"))?;
    let raw = args.keep.as_deref().or(args.recorded.as_deref().map(Path::new));
    let whole = |path: &Path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    if raw.is_some_and(|raw| whole(raw) == whole(&args.out)) {
        let message = "the profile would replace the raw measurements";
        return Err(Refusal::new(message, "give --out a name of its own").into());
    }

    let mut meter = Meter::new();
    let mut show = |stage: &'static str, share| meter.show(stage, share, || stage.to_owned());
    let recording = match &args.recorded {
        Some(path) => Recording::from_json(&SourceFile::load(path, &DiskFiles::new("."))?)?,
        None => {
            let installation = Installation::find(args.bindir.as_deref(), None)?;
            let effort = if args.quick { Effort::QUICK } else { Effort::FULL };
            Recording::take(&installation, effort, &mut |share| show("measuring", share))?
        }
    };
    args.keep.iter().try_for_each(|path| write(path, &recording.to_json()))?;
    let calibration = recording.fit(&mut |share| show("fitting", share))?;
    drop(meter);
    write(&args.out, &calibration.profile())?;

    calibration.notes.iter().for_each(|note| terminal::tell("note", note));
    terminal::print(&format!(
        "{}\n\n{}\n{}\n{}\nWrote {}, for --hardware.\n",
        calibration.description,
        columns::table(&Calibration::FIGURE_HEADER, &calibration.figure_rows(), 1),
        columns::table(&Calibration::PROBE_HEADER, &calibration.probe_rows(), 1),
        columns::wrap(&calibration.summary(), 100).join("\n"),
        args.out.display(),
    ))
}
