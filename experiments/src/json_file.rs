//! `results.json`: its text, and the checks on one that is read.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

use pgsim_workload::{Refusal, decode};
use serde::Deserialize;
use serde_json::Value;

use crate::plot::is_file_name;
use crate::results::{GENERATOR, place_of, run_count, values_at};
use crate::{Results, Run, Shard};

impl Results {
    pub fn from_json(text: &str) -> Result<Self, Refusal> {
        let results = Self::head_of_json(text)?;
        if results.is_whole() {
            Ok(results)
        } else {
            Err(damaged("the runs are not those of the axes"))
        }
    }

    /// As [`from_json`](Self::from_json), whichever runs there are.
    pub(crate) fn head_of_json(text: &str) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Stamp {
            #[serde(default)]
            generator: Value,
            #[serde(default)]
            format: Value,
        }
        let stamp: Stamp = serde_json::from_str(text).map_err(|e| damaged(&e.to_string()))?;
        if !stamp.generator.as_str().is_some_and(|name| name.starts_with(GENERATOR)) {
            return Err(damaged("\"generator\" does not name it"));
        }
        if let Some(format) = stamp.format.as_u64().filter(|n| *n > Self::FORMAT.into()) {
            let message = format!(
                "the results are in format {format}; this pgsim reads up to {}",
                Self::FORMAT
            );
            return Err(Refusal::new(message, "use a newer pgsim"));
        }
        let results: Self = serde_json::from_str(text).map_err(|e| damaged(&e.to_string()))?;
        if results
            .axes
            .iter()
            .any(|it| it.with.iter().any(|other| other.values.len() != it.values.len()))
        {
            return Err(damaged("axes that move together differ in length"));
        }
        match results.plots.iter().find(|plot| !is_file_name(&plot.name) || plot.y.is_empty()) {
            Some(plot) => {
                Err(damaged(&format!("the plot \"{}\" has a bad name or no y", plot.name)))
            }
            None => Ok(results),
        }
    }

    /// The text of a results file, which a shell or an editor may have saved in its own encoding.
    pub(crate) fn read_text(path: &Path) -> io::Result<String> {
        let bytes = std::fs::read(path)?;
        let decoded = decode("", &bytes).map_err(|refusal| io::Error::other(refusal.message))?;
        match decoded {
            Cow::Borrowed(text) if text.len() == bytes.len() => {
                String::from_utf8(bytes).map_err(io::Error::other)
            }
            text => Ok(text.into_owned()),
        }
    }

    /// Whether a file begins as ours do, which is quick to see however large it is.
    pub(crate) fn is_start_of_json(path: &Path) -> bool {
        let expected =
            format!("{{\n  \"format\": {},\n  \"generator\": \"{GENERATOR}", Self::FORMAT);
        let mut start = vec![0; expected.len()];
        let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
        read.is_ok() && start == expected.as_bytes()
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the keys of results are strings") + "\n"
    }

    /// Whether every run, or every run of the shard, is there in its order.
    fn is_whole(&self) -> bool {
        let (replicates, shard) = (self.inputs.replicates, self.shard.unwrap_or(Shard::WHOLE));
        let is_in_place = |(index, run): (usize, &Run)| {
            run.point == values_at(&self.axes, &place_of(&self.axes, index / replicates as usize))
        };
        let all = run_count(&self.axes, replicates).filter(|all| *all > 0 && shard.is_valid());
        all.map(|all| shard.runs(all)).is_some_and(|expected| {
            expected.len() == self.runs.len() && expected.zip(&self.runs).all(is_in_place)
        })
    }
}

fn damaged(why: &str) -> Refusal {
    let message = format!("these are not results that pgsim wrote: {why}");
    Refusal::new(message, "run the experiment again, into a new folder")
}
