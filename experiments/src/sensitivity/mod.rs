//! Whether a sweep's leading comparison survives the figures that nobody measured.
//!
//! One figure at a time goes to each end of its plausible range, at both points of the comparison
//! and on every seed.

mod findings;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use pgsim_models::{Failure, Outcome, Resolved};
use pgsim_workload::{Assignment, Position, Refusal};
use serde::Deserialize;

use crate::amount::Amount;
use crate::execute::{Batch, by_start};
use crate::store::Journal;
use crate::whatif::is_in_play;
use crate::{
    Estimate, Folder, Limits, Listed, Point, Results, Run, Spread, Status, Sweep, Verdict,
};
pub use findings::Sensitivity;
use findings::{Trial, conclude};

/// The runs of the trials, so that none is made twice.
const FILE: &str = "sensitivity.jsonl";

/// One figure at one end of its range: what the baseline gets, and what the other point gets.
type Move = [Option<Assignment>; 2];

impl Sweep {
    /// Tests the leading comparison of `results`, which are this sweep's and in `folder`. `meter`
    /// makes what hears of so many runs' progress.
    pub fn sensitivity<R: Fn(Status) + Sync>(
        &self,
        results: &Results,
        folder: &Folder,
        limits: Limits,
        meter: impl Fn(usize) -> R,
    ) -> Result<Sensitivity, Failure> {
        let pairs = results.pairs();
        let Some(pair) = results.leading(&pairs) else {
            let conclusion = "Sensitivity: there is no comparison to test.".to_owned();
            return Ok(Sensitivity { conclusion, trials: Vec::new() });
        };
        let firsts = [&pair.baseline, &pair.point].map(|point| results.first_run(&point.place));
        let figures = [self.figures(firsts[0])?, self.figures(firsts[1])?];
        let compared = || pair.baseline.runs.iter().chain(pair.point.runs);
        let is_used = |name: &str| compared().any(|run| is_in_play(name, run));
        let moves = self.moves(&results.question.plausible, firsts, &figures, is_used);

        let replicates = results.inputs.replicates as usize;
        let runs: Vec<(usize, &[Assignment])> = (moves.iter())
            .flat_map(|both| firsts.iter().zip(both))
            .flat_map(|(first, moved)| {
                (0..replicates).map(move |at| (first + at, moved.as_slice()))
            })
            .collect();
        let runs = self.run_trials(&runs, folder, limits, meter)?;

        let metric = results.goal().metric;
        let trial = |(both, runs): (&Move, &[Run])| {
            let (baseline, point) = runs.split_at(replicates);
            let change = Point::of(point).change(&Point::of(baseline), &metric);
            let (side, moved) =
                both.iter().enumerate().find_map(|(at, it)| Some((at, it.as_ref()?)))?;
            let before = figures[side].get(&moved.name);
            Some(Trial {
                name: moved.name.clone(),
                value: moved.value.clone(),
                was: before.map(|it| it.value.clone()).unwrap_or_default(),
                source: before.map(|it| it.source.clone()).unwrap_or_default(),
                change_percent: change.map(|it| it.mean),
                interval: change.and_then(|it| it.interval),
                verdict: change.as_ref().map(Verdict::of),
                survives: change.is_some_and(|it| agrees(&it, &pair.change)),
            })
        };
        let mut trials: Vec<Trial> =
            moves.iter().zip(runs.chunks(2 * replicates)).filter_map(trial).collect();
        let shift =
            |it: &Trial| it.change_percent.map_or(f64::MAX, |it| (it - pair.change.mean).abs());
        trials.sort_by(|a, b| shift(b).total_cmp(&shift(a)));
        Ok(Sensitivity { conclusion: conclude(results, pair, &trials), trials })
    }

    /// How many runs the test takes at most, and how long on one thread. Which comparison will lead
    /// is not known yet, so the first point and the last stand for it.
    pub fn try_out_sensitivity(&self) -> Result<(usize, Estimate), Failure> {
        let Results { question, inputs, .. } = self.plan();
        let (replicates, mut total) = (inputs.replicates as usize, Estimate::default());
        let firsts = [0, self.runs() - replicates];
        let figures = [self.figures(firsts[0])?, self.figures(firsts[1])?];
        let each = replicates * self.moves(&question.plausible, firsts, &figures, |_| true).len();
        for first in firsts {
            let [preparing, running] = self.estimate(first)?;
            total.add(preparing, replicates as f64);
            total.add(running, each as f64);
        }
        Ok((2 * each, total))
    }

    /// Refuses values under `[plausible]` that no run would take.
    pub fn check_plausible(&self) -> Result<(), Refusal> {
        for listed in self.plan().question.plausible {
            let given =
                |value| Assignment::new(&listed.name, value, &Position::new("[plausible]", 0));
            listed
                .values
                .iter()
                .try_for_each(|value| self.scenario(0, &[given(value)]).map(drop))?;
        }
        Ok(())
    }

    fn moves(
        &self,
        given: &[Listed],
        firsts: [usize; 2],
        figures: &[BTreeMap<String, Resolved>; 2],
        is_used: impl Fn(&str) -> bool,
    ) -> Vec<Move> {
        let position = Position::new("--sensitivity", 0);
        let mut moves: Vec<Move> = Vec::new();
        for listed in given {
            let both =
                |value| [(); 2].map(|()| Some(Assignment::new(&listed.name, value, &position)));
            moves.extend(listed.values.iter().map(both));
        }
        let names: BTreeSet<&String> = figures.iter().flat_map(BTreeMap::keys).collect();
        let is_open = |name: &&String| given.iter().all(|it| it.name != **name) && is_used(name);
        for name in names.into_iter().filter(is_open) {
            for factor in [1.0 / factor_for(name), factor_for(name)] {
                let moved = |side: usize| {
                    let figure = figures[side].get(name)?;
                    ["assumed", "fitted"].iter().find(|it| figure.source.starts_with(*it))?;
                    let is_valid = |it: &Assignment| {
                        self.scenario(firsts[side], std::slice::from_ref(it)).is_ok()
                    };
                    towards(&figure.value, factor)
                        .map(|value| Assignment::new(name, value, &position))
                        .find(is_valid)
                };
                moves.extend(
                    Some([moved(0), moved(1)]).filter(|both| both.iter().any(Option::is_some)),
                );
            }
        }
        moves
    }

    /// A run that fails has no outcome.
    fn run_trials<R: Fn(Status) + Sync>(
        &self,
        runs: &[(usize, &[Assignment])],
        folder: &Folder,
        limits: Limits,
        meter: impl Fn(usize) -> R,
    ) -> Result<Vec<Run>, Failure> {
        let path = folder.path().join(FILE);
        let cannot_keep = |error| {
            Failure::Failed(format!("cannot keep the trials in {}: {error}", path.display()))
        };
        let journal = Journal::open(&path).map_err(cannot_keep)?;
        let mut known: HashMap<String, Run> =
            Journal::runs(&path).map(|it| (it.key.clone(), it)).collect();
        let keys: Vec<String> = runs.iter().map(|(run, more)| self.key(*run, more)).collect();
        let mut seen = BTreeSet::new();
        let missing =
            (0..runs.len()).filter(|at| !known.contains_key(&keys[*at]) && seen.insert(&keys[*at]));
        let scenario = |at: usize| self.scenario(runs[at].0, runs[at].1);
        let starts = missing.map(|at| Ok((at, scenario(at)?.start_key())));
        let starts = starts.collect::<Result<Vec<_>, Refusal>>()?;
        let finish = |at: usize, outcome: Result<Outcome, Failure>| {
            let ended = outcome.ok().map(|outcome| self.ended(runs[at].0, runs[at].1, &outcome));
            ended.iter().try_for_each(|run| journal.add(run)).map_err(cannot_keep)?;
            Ok(ended)
        };
        let (report, batch) =
            (meter(starts.len()), Batch { scenario: &scenario, start: None, finish: &finish });
        let ended = batch.run(by_start(starts.into_iter()), limits, &report)?;
        known
            .extend(ended.into_iter().filter_map(|(_, run)| run).map(|run| (run.key.clone(), run)));
        let mut failed = Run::new(Vec::new(), 1, 0, &Outcome::default());
        failed.failure = Some(String::new());
        Ok(keys.iter().map(|key| known.get(key).unwrap_or(&failed).clone()).collect())
    }
}

fn factor_for(name: &str) -> f64 {
    #[derive(Deserialize)]
    struct Ranges {
        default: f64,
        factors: BTreeMap<String, f64>,
    }
    static RANGES: LazyLock<Ranges> = LazyLock::new(|| {
        toml::from_str(include_str!("../../data/plausible.toml")).expect("the data is valid")
    });
    RANGES.factors.get(name).copied().unwrap_or(RANGES.default)
}

/// `value` times `factor`, and then values ever closer to it, for a parameter that takes only some.
fn towards(value: &str, factor: f64) -> impl Iterator<Item = String> + use<> {
    let factors = std::iter::successors(Some(factor), |factor| Some(factor.sqrt())).take(5);
    Amount::parse(value).into_iter().flat_map(move |amount| {
        let short =
            move |factor: f64| format!("{:.2e}", amount.number * factor).parse::<f64>().ok();
        let numbers = factors.clone().filter_map(short).flat_map(|number| [number, number.round()]);
        let is_moved =
            move |number: &f64| *number > 0.0 && (*number / amount.number).ln() / factor.ln() > 0.0;
        let is_within =
            move |number: &f64| amount.is_whole || number.fract() != 0.0 || amount.number > 2.0;
        numbers.filter(is_moved).filter(is_within).map(move |number| amount.with(number).text())
    })
}

/// Whether two changes lead to one decision.
fn agrees(change: &Spread, original: &Spread) -> bool {
    let verdict = Verdict::of(original);
    Verdict::of(change) == verdict
        && (verdict != Verdict::OneRun || change.mean.signum() == original.mean.signum())
}
