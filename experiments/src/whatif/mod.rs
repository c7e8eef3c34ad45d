//! `pgsim whatif`: what each lock, cost and hardware figure would gain if it were better.
//!
//! Every change runs once, on the baseline's seed. The leaders then run on further seeds, which
//! gives them an interval. All runs begin from one set-up.

mod candidates;

use pgsim_models::{Failure, Outcome, Progress, Scenario, Start, resolved};
use pgsim_workload::{Assignment, Position, Workload};
use serde::Serialize;

use crate::answer::time::Split;
use crate::answer::{accuracy, signed, warnings};
use crate::execute::{Batch, guarded};
use crate::sweep::replicate_seed;
use crate::{
    Goal, Limits, Metric, Point, Run, Status, Table, Verdict, grouped, label, significant,
};
pub use candidates::Candidate;
pub(crate) use candidates::is_in_play;

/// How many changes get further seeds.
const LEADERS: usize = 6;
const MOST_ROWS: usize = 20;

/// The answer. Serialised, this is what `--json` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Ranking {
    pub format: u32,
    pub metric: Metric,
    pub baseline: Standing,
    /// From the largest gain.
    pub changes: Vec<Change>,
    /// The parameters that the baseline shows cannot matter.
    pub skipped: Vec<String>,
    pub conclusion: String,
    pub model_error: String,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

/// What some runs came to.
#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    /// The mean of the metric.
    pub value: f64,
    /// Where most of the clients' busy time goes, and how much of it.
    pub bottleneck: String,
    pub bottleneck_percent: f64,
    /// The operation that takes the CPU longest.
    pub longest_work: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub candidate: Candidate,
    /// By how much the metric is better, whichever way that is.
    pub gain_percent: f64,
    pub interval: Option<(f64, f64)>,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub standing: Standing,
}

/// What to try, beside a workload.
pub struct Inquiry {
    /// The default is throughput, or under `-R` the mean latency.
    pub goal: Option<Goal>,
    /// The seeds that the baseline and the leaders run on.
    pub replicates: u32,
    pub limits: Limits,
}

struct Bench<'a, M> {
    workload: &'a Workload,
    start: Start,
    seed: u64,
    limits: Limits,
    meter: M,
}

/// A change, or none, and the index of a replicate.
type Job<'a> = (Option<&'a Candidate>, u32);

impl<M: Fn(usize) -> R, R: Fn(Status) + Sync> Bench<'_, M> {
    fn run(&self, jobs: &[Job]) -> Result<Vec<Result<Run, Failure>>, Failure> {
        let (workload, seed, position) = (self.workload, self.seed, Position::new("whatif", 0));
        let scenario = |at: usize| {
            let (candidate, replicate) = jobs[at];
            let mut set = vec![Assignment::new(
                "seed",
                replicate_seed(seed, replicate).to_string(),
                &position,
            )];
            set.extend(candidate.map(|it| Assignment::new(&it.name, &it.to, &position)));
            Scenario::new(workload, &set)
        };
        let finish = |_, outcome: Result<Outcome, Failure>| {
            Ok(outcome.map(|outcome| Run::new(Vec::new(), 1, outcome.run.seed, &outcome)))
        };
        let batch = Batch { scenario: &scenario, start: Some(&self.start), finish: &finish };
        let runs = batch.run(
            (0..jobs.len()).map(|at| vec![at]).collect(),
            self.limits,
            &(self.meter)(jobs.len()),
        )?;
        Ok(runs.into_iter().map(|(_, run)| run).collect())
    }
}

impl Inquiry {
    /// `preparing` hears of the set-up, and `meter` makes what hears of so many runs.
    pub fn rank<R: Fn(Status) + Sync>(
        self,
        workload: &Workload,
        mut preparing: impl FnMut(Progress),
        meter: impl Fn(usize) -> R,
    ) -> Result<Ranking, Failure> {
        let scenario = Scenario::new(workload, &[])?;
        let start = guarded(move || {
            Start::prepare(&scenario, &mut preparing).map(|it| (it, scenario.seed()))
        });
        let (start, seed) = start?;
        let bench = Bench { workload, start, seed, limits: self.limits, meter };
        let jobs: Vec<Job> = (0..self.replicates).map(|replicate| (None, replicate)).collect();
        let baseline = bench.run(&jobs)?.into_iter().collect::<Result<Vec<Run>, Failure>>()?;
        let goal = self.goal.unwrap_or_else(|| Goal::usual(baseline[0].is_paced()));
        let standing =
            standing(&baseline, &goal).filter(|it| it.value != 0.0).ok_or_else(|| {
                Failure::Failed(format!("the baseline has no {} to improve on", goal.metric.text()))
            })?;

        let (worthy, idle): (Vec<_>, Vec<_>) =
            candidates::all(&baseline[0], &resolved(workload, &[])?)
                .into_iter()
                .partition(|it| it.1);
        let mut notes: Vec<String> = baseline[0].notes().map(str::to_owned).collect();
        let mut tried: Vec<(&Candidate, Vec<Run>)> = Vec::new();
        let jobs: Vec<Job> = worthy.iter().map(|(candidate, _)| (Some(candidate), 0)).collect();
        for ((candidate, _), run) in worthy.iter().zip(bench.run(&jobs)?) {
            match run {
                Ok(run) => tried.push((candidate, vec![run])),
                Err(why) => notes
                    .push(format!("{} = {} was not tried: {why}", candidate.name, candidate.to)),
            }
        }
        let judge =
            |(candidate, runs): &(&Candidate, Vec<Run>)| change(candidate, runs, &baseline, &goal);
        let gain = |it: &(&Candidate, Vec<Run>)| judge(it).map_or(f64::MIN, |it| it.gain_percent);
        tried.sort_by(|a, b| gain(b).total_cmp(&gain(a)));

        let leaders = &mut tried.iter_mut().take(LEADERS).collect::<Vec<_>>();
        let further = |it: &Candidate| {
            (1..self.replicates).map(|replicate| (it.clone(), replicate)).collect::<Vec<_>>()
        };
        let further: Vec<(Candidate, u32)> = leaders.iter().flat_map(|it| further(it.0)).collect();
        let jobs: Vec<Job> = further.iter().map(|(it, replicate)| (Some(it), *replicate)).collect();
        let mut runs = bench.run(&jobs)?.into_iter();
        for (_, own) in leaders {
            let more: Vec<_> = runs.by_ref().take(self.replicates as usize - 1).collect();
            own.extend(more.into_iter().map_while(Result::ok));
        }
        tried.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
        let changes: Vec<Change> = tried.iter().filter_map(judge).collect();
        Ok(Ranking {
            format: 1,
            conclusion: conclude(&standing, &changes),
            model_error: accuracy::describe(&goal.metric),
            warnings: warnings::about(&baseline),
            metric: goal.metric,
            baseline: standing,
            changes,
            skipped: idle.into_iter().map(|(candidate, _)| candidate.name).collect(),
            notes,
        })
    }
}

fn point(runs: &[Run]) -> Point<'_> {
    Point { place: Vec::new(), runs }
}

fn standing(runs: &[Run], goal: &Goal) -> Option<Standing> {
    let split = Split::of(runs)?;
    let (bottleneck, share) = split.bottleneck();
    Some(Standing {
        value: point(runs).spread(&goal.metric)?.mean,
        bottleneck: bottleneck.to_owned(),
        longest_work: split.longest_work().to_owned(),
        bottleneck_percent: 100.0 * share,
    })
}

fn change(candidate: &Candidate, runs: &[Run], baseline: &[Run], goal: &Goal) -> Option<Change> {
    let change = point(runs).change(&point(baseline), &goal.metric)?;
    let turned =
        |(low, high): (f64, f64)| if goal.is_less_better { (-high, -low) } else { (low, high) };
    Some(Change {
        candidate: candidate.clone(),
        gain_percent: goal.merit(change.mean) + 0.0,
        interval: change.interval.map(turned),
        verdict: Verdict::of(&change),
        standing: standing(runs, goal)?,
    })
}

fn conclude(baseline: &Standing, changes: &[Change]) -> String {
    let has_intervals = changes.iter().any(|it| it.interval.is_some());
    let is_gain = |it: &&Change| {
        it.interval.map_or(!has_intervals && it.gain_percent > 0.0, |(low, _)| low > 0.0)
    };
    let Some(Change { candidate, gain_percent, standing, .. }) = changes.iter().find(is_gain)
    else {
        return "No change gains measurably. A longer run, or more --replicates, narrows the intervals.".to_owned();
    };
    let next = match standing.bottleneck == baseline.bottleneck {
        true => "The bottleneck is then still",
        false => "The next bottleneck is",
    };
    let bound = match candidate.name.ends_with(".partitions") {
        true => format!(
            " That is {} times the partitions that the release has, and an upper bound where PostgreSQL has no key to split the lock by.",
            candidate.to
        ),
        false => String::new(),
    };
    format!(
        "The largest gain is {}%, from {} = {}.{bound} {next} {}.",
        signed(*gain_percent),
        candidate.name,
        candidate.to,
        standing.describe()
    )
}

impl Standing {
    fn describe(&self) -> String {
        let lead = if self.bottleneck == "CPU" {
            format!(", led by {}", self.longest_work)
        } else {
            String::new()
        };
        format!("{} ({}%{lead})", self.bottleneck, grouped(self.bottleneck_percent, 0))
    }
}

impl Ranking {
    pub fn heading(&self) -> String {
        let (label, baseline) = (label::of_metric(&self.metric), &self.baseline);
        let value = format!("{} {}", significant(baseline.value), label.unit);
        format!(
            "{} is {}. The largest share of the clients' busy time goes to {}.",
            label.name,
            value.trim_end(),
            baseline.describe()
        )
    }

    pub fn table(&self) -> Table {
        let row = |Change { candidate, gain_percent, interval, standing, .. }: &Change| {
            let times = if candidate.name.starts_with("lock.") { "×" } else { "" };
            vec![
                candidate.name.clone(),
                format!("{times}{}", candidate.from),
                format!("{times}{}", candidate.to),
                signed(*gain_percent),
                interval
                    .map(|(low, high)| format!("{} to {}", signed(low), signed(high)))
                    .unwrap_or_default(),
                standing.describe(),
            ]
        };
        Table {
            header: ["Parameter", "From", "To", "Gain (%)", "95% interval", "Bottleneck then"]
                .map(str::to_owned)
                .to_vec(),
            rows: self.changes.iter().take(MOST_ROWS).map(row).collect(),
            names: 1,
            caption: format!(
                "The first {} of {} changes; --json has all. One without an interval ran once, and may be chance. The baseline shows that {} more cannot matter.",
                self.changes.len().min(MOST_ROWS),
                self.changes.len(),
                self.skipped.len()
            ),
        }
    }
}
