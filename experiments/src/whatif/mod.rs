//! `pgsim whatif`: what each lock, cost and hardware figure would gain if it were better.
//!
//! Every change runs once, on the baseline's seed. The leaders then run on further seeds, which
//! gives them an interval. All runs begin from one set-up.

mod candidates;
mod ranking;

use pgsim_models::{Failure, Outcome, Progress, Scenario, Start, resolved};
use pgsim_workload::{Assignment, Position, Workload};

use crate::answer::time::Split;
use crate::answer::{accuracy, warnings};
use crate::execute::{Batch, guarded};
use crate::sweep::replicate_seed;
use crate::{Goal, Limits, Point, Run, Status, Verdict};
pub use candidates::Candidate;
pub(crate) use candidates::is_in_play;
use ranking::conclude;
pub use ranking::{Change, Ranking, Standing};

/// How many changes get further seeds.
const LEADERS: usize = 6;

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

fn standing(runs: &[Run], goal: &Goal) -> Option<Standing> {
    let split = Split::of(runs)?;
    let (bottleneck, share) = split.bottleneck();
    Some(Standing {
        value: Point::of(runs).spread(&goal.metric)?.mean,
        bottleneck: bottleneck.to_owned(),
        longest_work: split.longest_work().to_owned(),
        bottleneck_percent: 100.0 * share,
    })
}

fn change(candidate: &Candidate, runs: &[Run], baseline: &[Run], goal: &Goal) -> Option<Change> {
    let change = Point::of(runs).change(&Point::of(baseline), &goal.metric)?;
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
