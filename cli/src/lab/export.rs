//! `pgsim lab --export`: the lessons with every position of their knobs computed ahead.

use std::fs;
use std::path::Path;

use pgsim_models::{Failure, Start};
use pgsim_workload::Refusal;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::answer::{self, seconds_of};
use super::catalogue::Catalogue;
use super::claim::{Evidence, Sample};
use super::lesson::{Lesson, Preset};
use super::setup::{Point, Setup};
use super::{handout, page};
use crate::{output, terminal};

const INDEX: &str = "index.html";

/// A lesson that has been run.
pub struct Taught<'a> {
    pub preset: &'a Preset,
    pub lesson: &'a Lesson,
    /// For each of its claims.
    pub evidence: Vec<Vec<Evidence>>,
}

struct Folder<'a>(&'a Path);

impl<'a> Folder<'a> {
    /// It must be new, empty, or an earlier export.
    fn claim(path: &'a Path) -> Result<Self, Refusal> {
        let is_ours =
            fs::read_to_string(path.join(INDEX)).is_ok_and(|it| it.contains(page::GENERATOR));
        let is_used = fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some());
        let refuse = |why: String| {
            Refusal::new(format!("cannot export to {}: {why}", path.display()), "name a new folder")
        };
        if is_used && !is_ours {
            return Err(refuse("it has other files in it".to_owned()));
        }
        for inner in ["data", "handouts"] {
            fs::create_dir_all(path.join(inner)).map_err(|error| refuse(error.to_string()))?;
        }
        Ok(Self(path))
    }

    fn write(&self, name: &str, text: &str) -> Result<(), Failure> {
        output::write(&self.0.join(name), text)
    }

    /// A page at a `file:` URL can fetch nothing, but it can run a script.
    fn write_data(&self, key: &str, data: &Value) -> Result<(), Failure> {
        self.write(&format!("data/{key}.js"), &format!("pgsimRecorded({}, {data});\n", json!(key)))
    }
}

pub fn write(mut catalogue: Catalogue, path: &Path) -> Result<(), Failure> {
    let chosen = catalogue.chosen.clone();
    let is_wanted = |it: &Preset| chosen.as_ref().is_none_or(|name| *name == it.name);
    catalogue.presets.retain(|it| it.lesson.is_some() && is_wanted(it));
    catalogue.is_recorded = true;
    if catalogue.presets.is_empty() {
        let remedy = "name a lesson, or none for all; `pgsim run` writes an experiment's report";
        return Err(Refusal::new("only lessons can be exported", remedy).into());
    }
    let folder = Folder::claim(path)?;
    folder.write(INDEX, &page::recorded(&catalogue))?;
    folder.write("lab.css", &page::asset("/lab.css").expect("it is built in").1)?;
    let lessons = catalogue.presets.par_iter().filter_map(|it| Some((it, it.lesson.as_ref()?)));
    let taught: Vec<_> =
        lessons.map(|(it, lesson)| teach(it, lesson, &folder)).collect::<Result<_, _>>()?;
    folder.write("plan.html", &handout::plan(&taught))?;
    folder.write("handouts/README.md", &handout::contents(&taught))?;
    for it in &taught {
        folder.write(&format!("handouts/{}.md", it.preset.name), &handout::markdown(it))?;
    }
    report(&taught, path)
}

fn teach<'a>(
    preset: &'a Preset,
    lesson: &'a Lesson,
    folder: &Folder<'_>,
) -> Result<Taught<'a>, Failure> {
    let (setup, points) = (&preset.setup, preset.setup.points()?);
    let samples: Vec<Sample> =
        points.par_iter().map(|point| run(preset, point, folder)).collect::<Result<_, _>>()?;
    let dots = points.iter().zip(&samples).map(|(point, it)| answer::point(setup, point, &it.1));
    folder.write_data(&preset.name, &dots.collect())?;
    let evidence = lesson.claims.iter().map(|claim| claim.test(setup, &samples));
    Ok(Taught { preset, lesson, evidence: evidence.collect::<Result<_, _>>()? })
}

/// A position's first replicate is also what the page shows in full there.
fn run(preset: &Preset, point: &Point, folder: &Folder<'_>) -> Result<Sample, Failure> {
    let (Point { x, series, scenario, .. }, mut setup) = (point, preset.setup.clone());
    let start = Start::prepare(scenario, &mut |_| {})?;
    if point.replicate > 0 {
        return Ok(((*x, *series), start.run(scenario, &mut |_| {})?));
    }
    let Setup { x: knob, series: switch, .. } = &preset.setup;
    let places = std::iter::once((knob, *x)).chain(switch.as_ref().map(|it| (it, *series)));
    setup.set.extend(places.flat_map(|(knob, place)| knob.settings(place)));
    let workload = setup.workload()?;
    let (outcome, window) = answer::watch(start, scenario, seconds_of(&workload, "pgbench.time"))?;
    let whole = answer::whole(&setup, &workload, (&outcome, window), false)?;
    folder.write_data(&format!("{}-{x}-{series}", preset.name), &whole)?;
    Ok(((*x, *series), outcome))
}

fn report(taught: &[Taught<'_>], path: &Path) -> Result<(), Failure> {
    let checks = taught
        .iter()
        .flat_map(|it| it.evidence.iter().flatten().map(|evidence| (&it.preset.name, evidence)));
    let misses = checks.clone().filter(|(_, evidence)| !evidence.holds);
    let misses: String = misses.map(|(name, it)| format!("\n  {name}: {}", it.text)).collect();
    if !misses.is_empty() {
        return Err(Failure::Failed(format!("the simulation does not bear these out:{misses}")));
    }
    terminal::print(&format!(
        "All {} checks of the lessons' claims hold.\nFor the class: {}\nFor the teacher: {}\n",
        checks.count(),
        path.join(INDEX).display(),
        path.join("plan.html").display()
    ))
}
