//! What the page knows from the start: what it can open, and the choices of its controls.

use pgsim_experiments::{Named, bundled};
use pgsim_models::{machines, parameters};
use pgsim_workload::{Refusal, Release, SourceFile};
use serde::Serialize;

use super::lesson::{BUNDLED, Preset};

const SANDBOX: (&str, &str) = ("sandbox", include_str!("../../lessons/sandbox.toml"));
/// Those with a switch. The page can set any other by name.
const PATCHES: [&str; 6] = [
    "feature.clog_group_update",
    "feature.procarray_group_clear",
    "feature.snapshot_scalability",
    "feature.warm",
    "feature.wal_delta",
    "feature.sort_allocator",
];

#[derive(Serialize)]
pub struct Catalogue {
    /// Whether every answer has been computed ahead, and there is no server.
    #[serde(rename = "isRecorded")]
    pub is_recorded: bool,
    /// The preset that the command line named.
    pub chosen: Option<String>,
    pub presets: Vec<Preset>,
    choices: Vec<Choice>,
}

#[derive(Serialize)]
struct Choice {
    name: String,
    meaning: String,
    values: Vec<String>,
}

fn choices() -> Vec<Choice> {
    let all = parameters();
    let names = ["postgres", "hardware", "hardware.wal_disk", "hardware.data_disk"];
    let choice = |name: &str| {
        let parameter = all.iter().find(|it| it.name == name)?;
        let values = match name {
            "postgres" => Release::ALL.iter().map(Release::to_string).collect(),
            "hardware" => machines().into_iter().map(|machine| machine.name).collect(),
            _ => parameter.unit.split('|').map(String::from).collect(),
        };
        Some(Choice { name: name.to_owned(), meaning: parameter.meaning.clone(), values })
    };
    names.into_iter().chain(PATCHES).filter_map(choice).collect()
}

impl Catalogue {
    pub fn new(wanted: Option<&str>) -> Result<Self, Refusal> {
        let read = |(name, text): (&str, &str)| {
            let file = SourceFile::decode(&format!("{name}.toml"), text.as_bytes())?;
            Ok(Preset::read(name, &file)?.0)
        };
        let experiments = bundled::ALL.iter().map(|it| (it.name, it.text));
        let texts = BUNDLED.iter().copied().chain([SANDBOX]).chain(experiments);
        let presets = texts.map(read).collect::<Result<_, Refusal>>()?;
        let mut catalogue = Self { is_recorded: false, chosen: None, presets, choices: choices() };
        catalogue.chosen = wanted.map(|wanted| catalogue.find(wanted)).transpose()?;
        Ok(catalogue)
    }

    /// The name of the preset that is `wanted`. A file is added, in place of any of its name.
    fn find(&mut self, wanted: &str) -> Result<String, Refusal> {
        let named = Named(wanted);
        if named.is_file() {
            let name = named.stem();
            let (mut preset, experiment) = Preset::read(&name, &named.load()?)?;
            preset.setup.take_in(experiment, &named.beside())?;
            match self.presets.iter_mut().find(|it| it.name == name) {
                Some(namesake) => *namesake = preset,
                None => self.presets.push(preset),
            }
            return Ok(name);
        }
        if let Ok(number) = wanted.parse::<usize>() {
            let lesson = number.checked_sub(1).and_then(|index| BUNDLED.get(index));
            return lesson.map(|(name, _)| (*name).to_owned()).ok_or_else(|| {
                let remedy = format!("give a number from 1 to {}, or a name", BUNDLED.len());
                Refusal::new(format!("there is no lesson {number}"), remedy)
            });
        }
        let names = self.presets.iter().map(|it| &it.name);
        let found = names.clone().find(|name| *name == wanted).cloned();
        found.ok_or_else(|| Refusal::unknown("lesson or experiment", wanted, names))
    }
}

#[cfg(test)]
mod tests {
    use pgsim_models::Scenario;

    use super::*;

    #[test]
    fn every_preset_has_a_run_and_a_curve() {
        let catalogue = Catalogue::new(None).unwrap();
        for Preset { name, setup, .. } in &catalogue.presets {
            let run = setup.workload().and_then(|workload| Scenario::new(&workload, &[]));
            let points = run.and(setup.points()).unwrap_or_else(|why| panic!("{name}: {why}"));
            assert!(points.len() >= setup.x.values.len(), "{name}");
            assert_eq!(catalogue.presets.iter().filter(|it| it.name == *name).count(), 1, "{name}");
        }
        assert_eq!(catalogue.choices.len(), 4 + PATCHES.len());
    }

    #[test]
    fn an_experiment_opens_at_its_first_variant_and_its_axes_move_together() {
        let text = "bench = '-T 1'\ntogether = ['pgbench.clients', 'pgbench.jobs']\n\
                    [sweep]\npgbench.clients = [2, 8]\npgbench.jobs = [1, 4]\n\
                    [variant.a]\nflags = '-S'\nconf.work_mem = '1MB'\n[variant.b]\n";
        let file = SourceFile::decode("mine.toml", text.as_bytes()).unwrap();
        let setup = Preset::read("mine", &file).unwrap().0.setup;
        assert_eq!([&setup.bench, &setup.set["conf.work_mem"]], ["-T 1 -S", "1MB"]);
        assert_eq!(setup.x.settings(1).last(), Some(("pgbench.jobs".into(), "4".into())));
        assert_eq!(setup.points().unwrap().len(), 2);
    }
}
