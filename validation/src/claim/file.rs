//! Reads a claims file, and checks every run that it asks for.

use std::collections::BTreeMap;

use pgsim_experiments::{Entry, Experiment, Fields, Metric, Source, Sweep, bundled};
use pgsim_models::Scenario;
use pgsim_workload::{Assignment, DiskFiles, Files, Refusal, SourceFile};

use super::reading::{Reading, Statistic};
use super::{Claim, Comparison, Range, Step, Study, Subject, Test};
use crate::{Figure, Unsimulated};

const FORMAT: u32 = 1;
const MOST_REPLICATES: u32 = 1000;
const STUDY_KEYS: &[&str] = &[
    "format",
    "title",
    "note",
    "source",
    "experiment",
    "bench",
    "replicates",
    "set",
    "claim",
    "not_simulated",
];
const CLAIM_KEYS: &[&str] = &[
    "claim",
    "source",
    "note",
    "experiment",
    "bench",
    "replicates",
    "at",
    "metric",
    "statistic",
    "during",
    "smooth",
    "change_from",
    "ratio_to",
    "difference_from",
    "times",
    "plus",
    "unit",
    "measured",
    "within",
    "at_least",
    "at_most",
    "order",
    "fitted",
];
const COMPARISONS: [(&str, Comparison); 3] = [
    ("change_from", Comparison::Change),
    ("ratio_to", Comparison::Ratio),
    ("difference_from", Comparison::Difference),
];
const STATISTICS: [(&str, Statistic); 4] = [
    ("mean", Statistic::Mean),
    ("min", Statistic::Min),
    ("max", Statistic::Max),
    ("period", Statistic::Period),
];
const STEPS: [(&str, Step); 2] = [("rising", Step::Rising), ("falling", Step::Falling)];
/// In a claim's text, the value that tells its rows apart.
const PLACEHOLDER: &str = "{}";

impl Study {
    /// The file's paths start at `files`. `overrides` apply to every run, after all else.
    pub fn read(
        file: &SourceFile,
        files: &dyn Files,
        overrides: &[Assignment],
    ) -> Result<Self, Refusal> {
        let source = Source::new(file);
        let document = source.parse()?;
        let root = Entry::root(&source, &document);
        for format in root.entries()?.iter().filter(|entry| entry.key == "format") {
            if format.count(u32::MAX)? > FORMAT {
                let message = format!("this pgsim reads claims up to format {FORMAT}");
                return Err(format.refuse(message, "use a newer pgsim"));
            }
        }
        let study = root.fields(STUDY_KEYS)?;
        let set = study.optional("set", |set| assignments(set, Column::ONLY))?.unwrap_or_default();
        let (known, scenarios) = Default::default();
        let mut reader = Reader { study: &study, files, set, overrides, known, scenarios };
        let claims = study.list("claim", |table| reader.claims(table))?.concat();
        let unsimulated = study.list("not_simulated", |table| reader.unsimulated(table))?;
        if claims.is_empty() && unsimulated.is_empty() {
            return Err(root.refuse("the file claims nothing", "add a [[claim]]"));
        }
        let (title, note) = (text(study.get("title"))?, text(study.get("note"))?);
        Ok(Self { title, note, claims, unsimulated, scenarios: reader.scenarios })
    }
}

/// One place in the lists of a `[[claim]]`.
#[derive(Clone, Copy)]
struct Column {
    index: usize,
    of: usize,
}

impl Column {
    const ONLY: Self = Self { index: 0, of: 1 };

    fn all(of: usize) -> impl Iterator<Item = Self> {
        (0..of).map(move |index| Self { index, of })
    }

    /// The item of a list that is in this column. Anything else is the same in every column.
    fn pick<'a>(self, entry: &Entry<'a>) -> Result<Entry<'a>, Refusal> {
        let mut items = entry.items();
        match items.len() {
            1 => Ok(items.swap_remove(0)),
            length if length == self.of => Ok(items.swap_remove(self.index)),
            length => Err(entry.refuse(
                format!("\"{}\" has {length} values where {} would fit", entry.key, self.of),
                "give one value, or as many as the list in \"at\" calls for",
            )),
        }
    }

    fn number(self, claim: &Fields, key: &str) -> Result<Option<f64>, Refusal> {
        claim.optional(key, |entry| self.pick(entry)?.number())
    }
}

struct Reader<'a> {
    study: &'a Fields<'a>,
    files: &'a dyn Files,
    set: Vec<Assignment>,
    overrides: &'a [Assignment],
    /// For each point, where its replicates are in `scenarios`.
    known: BTreeMap<String, Vec<usize>>,
    scenarios: Vec<Scenario>,
}

impl<'a> Reader<'a> {
    fn source(&self, own: &Fields<'a>) -> Result<String, Refusal> {
        let holder = if self.study.get("source").is_some() && own.get("source").is_none() {
            self.study
        } else {
            own
        };
        holder.required("source", "\"Who measured it, where and when\"")?.string()
    }

    fn unsimulated(&self, table: &Entry<'a>) -> Result<Unsimulated, Refusal> {
        let fields = table.fields(&["claim", "measured", "reason", "source"])?;
        Ok(Unsimulated {
            claim: fields.required("claim", "\"What was measured\"")?.string()?,
            measured: figure(fields.required("measured", "\"The published figures\"")?)?,
            reason: fields.required("reason", "\"Why no run can say\"")?.string()?,
            source: self.source(&fields)?,
        })
    }

    /// The rows of one `[[claim]]`: one for each value of the list in `at`, or one for an ordering.
    fn claims(&mut self, table: &Entry<'a>) -> Result<Vec<Claim>, Refusal> {
        let claim = table.fields(CLAIM_KEYS)?;
        let at = claim.optional("at", Entry::dotted)?.unwrap_or_default();
        let list = at.iter().find(|entry| entry.items().len() > 1);
        let columns = list.map_or(1, |list| list.items().len());
        let wording = claim.required("claim", "\"What was measured\"")?;
        if let Some(order) = claim.get("order") {
            let test = self.ordering(&claim, order, columns)?;
            return Ok(vec![self.claim(&claim, Column::ONLY, wording.string()?, test)?]);
        }
        let row = |column: Column| {
            let mut text = column.pick(wording)?.string()?;
            if let Some(list) = list.filter(|_| !wording.is_list()) {
                let value = column.pick(list)?.scalar()?;
                text = match text.contains(PLACEHOLDER) {
                    true => text.replace(PLACEHOLDER, &value),
                    false => format!("{text}, {} = {value}", list.key),
                };
            }
            let measured = figure(&column.pick(claim.required("measured", "28593")?)?)?;
            let accepted = range(table, &claim, column, &measured)?;
            let test = Test::Range { subject: self.subject(&claim, column)?, measured, accepted };
            self.claim(&claim, column, text, test)
        };
        Column::all(columns).map(row).collect()
    }

    fn ordering(
        &mut self,
        claim: &Fields<'a>,
        order: &Entry,
        columns: usize,
    ) -> Result<Test, Refusal> {
        let of_a_range = ["measured", "within", "at_least", "at_most"];
        if let Some(odd) = of_a_range.iter().find_map(|key| claim.get(key)) {
            let message = format!("\"{}\" does not apply to an ordering", odd.key);
            return Err(odd.refuse(message, "remove it; the claim's text can quote the figures"));
        }
        if columns < 2 {
            return Err(order.refuse("there is nothing to order", "give \"at\" a list of values"));
        }
        let steps = Column::all(columns - 1).map(|column| column.pick(order)?.choice(&STEPS));
        let subjects = Column::all(columns).map(|column| self.subject(claim, column));
        Ok(Test::Order {
            steps: steps.collect::<Result<_, _>>()?,
            subjects: subjects.collect::<Result<_, _>>()?,
        })
    }

    fn claim(
        &self,
        claim: &Fields<'a>,
        column: Column,
        wording: String,
        test: Test,
    ) -> Result<Claim, Refusal> {
        let comparison = comparison(claim)?.map_or(Comparison::None, |(kind, _)| kind);
        let usual_unit = match comparison {
            Comparison::Change => "%",
            Comparison::Ratio => "×",
            Comparison::None | Comparison::Difference => "",
        };
        let (times, plus) = (column.number(claim, "times")?, column.number(claim, "plus")?);
        Ok(Claim {
            text: wording,
            source: self.source(claim)?,
            note: claim.optional("note", |it| column.pick(it)?.string())?.unwrap_or_default(),
            unit: claim.optional("unit", Entry::string)?.unwrap_or_else(|| usual_unit.to_owned()),
            fitted: claim.optional("fitted", |it| column.pick(it)?.switch())?.unwrap_or(false),
            reading: reading(claim)?,
            comparison,
            conversion: (times.unwrap_or(1.0), plus.unwrap_or(0.0)),
            test,
        })
    }

    fn subject(&mut self, claim: &Fields<'a>, column: Column) -> Result<Subject, Refusal> {
        let mut point = claim.optional("at", |at| assignments(at, column))?.unwrap_or_default();
        let runs = self.runs(claim, &point)?;
        let Some((_, other)) = comparison(claim)? else {
            return Ok(Subject { runs, baseline: Vec::new() });
        };
        point.extend(assignments(other, column)?);
        Ok(Subject { runs, baseline: self.runs(claim, &point)? })
    }

    /// The replicates of a point, which are added to the study's runs unless they are there.
    fn runs(&mut self, claim: &Fields<'a>, point: &[Assignment]) -> Result<Vec<usize>, Refusal> {
        let replicates = claim.get("replicates").or(self.study.get("replicates"));
        let replicates = replicates.map_or(Ok(1), |count| count.count(MOST_REPLICATES))?;
        let (origin, experiment) = self.experiment(claim)?;
        let experiment = experiment.at(&[&self.set, point].concat(), replicates);
        let key = format!("{origin} {}", experiment.settings_key());
        let runs = self.known.entry(key).or_default();
        if runs.len() < replicates as usize {
            let sweep = Sweep::new(experiment, self.files, self.overrides, &DiskFiles::new("."))?;
            for scenario in sweep.scenarios()?.into_iter().skip(runs.len()) {
                runs.push(self.scenarios.len());
                self.scenarios.push(scenario);
            }
        }
        Ok(runs[..replicates as usize].to_vec())
    }

    /// The claim's own experiment or bench line, or else the study's; with the text that names it.
    fn experiment(&self, claim: &Fields<'a>) -> Result<(String, Experiment), Refusal> {
        let has_own = claim.get("experiment").or(claim.get("bench")).is_some();
        let holder = if has_own { claim } else { self.study };
        if let Some(bench) = holder.get("bench") {
            if holder.get("experiment").is_some() {
                return Err(bench.refuse("there is an experiment as well", "keep one of the two"));
            }
            return Ok((String::new(), Experiment::of_bench(&bench.string()?, &bench.position())));
        }
        let entry = holder.required("experiment", "\"clients\", or a bench line")?;
        let name = entry.string()?;
        let experiment = match name.ends_with(".toml") {
            true => SourceFile::load(&name, self.files).and_then(|it| Experiment::read(&name, &it)),
            false => bundled::find(&name).and_then(|bundled| bundled.read()),
        };
        Ok((name, experiment.map_err(|refusal| refusal.at(&entry.position()))?))
    }
}

fn text(entry: Option<&Entry>) -> Result<String, Refusal> {
    entry.map_or(Ok(String::new()), Entry::string)
}

fn figure(entry: &Entry) -> Result<Figure, Refusal> {
    match entry.is_text() {
        true => entry.string().map(Figure::Words),
        false => entry.number().map(Figure::Number),
    }
}

fn assignments(table: &Entry, column: Column) -> Result<Vec<Assignment>, Refusal> {
    let one = |entry: &Entry| {
        Ok(Assignment::new(&entry.key, column.pick(entry)?.scalar()?, &entry.position()))
    };
    table.dotted()?.iter().map(one).collect()
}

fn comparison<'a, 'f>(
    claim: &'f Fields<'a>,
) -> Result<Option<(Comparison, &'f Entry<'a>)>, Refusal> {
    let mut given = COMPARISONS.iter().filter_map(|(key, kind)| Some((*kind, claim.get(key)?)));
    match (given.next(), given.next()) {
        (_, Some((_, second))) => Err(second.refuse("a claim has one comparison", "keep one")),
        (first, None) => Ok(first),
    }
}

fn range(
    table: &Entry,
    claim: &Fields,
    column: Column,
    measured: &Figure,
) -> Result<Range, Refusal> {
    let (at_least, at_most) = (column.number(claim, "at_least")?, column.number(claim, "at_most")?);
    let has_bound = at_least.or(at_most).is_some();
    let range = match (column.number(claim, "within")?, measured.number()) {
        (None, _) if has_bound => Range { at_least, at_most },
        (Some(percent), Some(measured)) if !has_bound => {
            let slack = measured.abs() * percent / 100.0;
            Range { at_least: Some(measured - slack), at_most: Some(measured + slack) }
        }
        _ => {
            let remedy = "give \"within\", in percent of a measured number, or else \"at_least\", \
                          \"at_most\" or both";
            return Err(table.refuse("the claim needs one accepted range", remedy));
        }
    };
    match range.at_least.zip(range.at_most).is_some_and(|(least, most)| least > most) {
        true => Err(table.refuse("the accepted range is empty", "put the lower bound first")),
        false => Ok(range),
    }
}

fn reading(claim: &Fields) -> Result<Reading, Refusal> {
    let entry = claim.required("metric", "\"tps\"")?;
    let placed = |refusal: Refusal| refusal.at(&entry.position());
    if ["statistic", "during", "smooth"].iter().all(|key| claim.get(key).is_none()) {
        return Ok(Reading::Whole(Metric::read(&entry.string()?).map_err(placed)?));
    }
    let during = claim.optional("during", |during| match &during.items()[..] {
        [from, to] if from.number()? < to.number()? => Ok((from.number()?, to.number()?)),
        _ => Err(during.refuse("\"during\" is no stretch of time", "write [FROM, TO], in seconds")),
    })?;
    let statistic = claim.optional("statistic", |entry| entry.choice(&STATISTICS))?;
    Ok(Reading::OverTime {
        metric: Metric::read_of_interval(&entry.string()?).map_err(placed)?,
        statistic: statistic.unwrap_or(Statistic::Mean),
        during: during.unwrap_or((0.0, f64::INFINITY)),
        smooth: claim.optional("smooth", Entry::number)?.unwrap_or(0.0),
    })
}
