//! From a recording to a profile: the probes are simulated, and figures are moved until they agree.

use pgsim_models::accounts::Op;
use pgsim_models::{Failure, Outcome, Scenario, Start};
use pgsim_workload::{Assignment, Position, Refusal, Release, Workload};

use super::machine::{self, Figure};
use super::probe::{self, Probe, Way};
use super::record::{Recording, Runs, Sample};
use super::solve::{Equation, Prior};
use super::{Calibration, ProbeResult, median, spread};

/// How far a sum of costs is expected to be from a time that was measured exactly.
const MODEL_ERROR: f64 = 0.05;
/// A time on the wall counts only if others kept less than this much of a core busy.
const MOST_OTHERS: f64 = 0.25;
/// A cost is said to rest on the probes in whose time it has at least this share.
const TELLING_SHARE: f64 = 0.02;
/// A figure is narrowed down until its limits are in this ratio.
const CLOSE_ENOUGH: f64 = 1.06;
/// A figure that moves its probes by less than this, over its range, cannot be fitted.
const NO_EFFECT: f64 = 0.01;

/// A time that is fitted to the probes of one way, within a range of nanoseconds.
struct Knob {
    name: &'static str,
    way: Way,
    range: [f64; 2],
    to: &'static str,
}

const KNOBS: [Knob; 4] = [
    Knob {
        name: "hardware.cache_refill",
        way: Way::Crowd,
        range: [100.0, 1e5],
        to: "the CPU time of four clients to a core, against one",
    },
    Knob {
        name: "hardware.deep_idle_exit",
        way: Way::Alone,
        range: [100.0, 5e5],
        to: "the time of one client on two cores, against one core",
    },
    Knob {
        name: "hardware.wal_disk.flush",
        way: Way::Durable,
        range: [1e3, 1e8],
        to: "the time of one client with fsync on",
    },
    Knob {
        name: "hardware.flush_cpu",
        way: Way::Committing,
        range: [1e3, 1e6],
        to: "the time of four clients to a core with fsync on",
    },
];

/// A probe, what it took, and its simulation.
struct Trial<'a> {
    probe: Probe,
    runs: &'a Runs,
    workload: Workload,
    start: Start,
}

impl Trial<'_> {
    /// The seconds of a transaction in each round, less what starting takes.
    fn each(&self, part: fn(&Sample) -> f64) -> Vec<f64> {
        let Runs { each_client, samples, starts } = self.runs;
        let start = starts.iter().map(part).sum::<f64>() / starts.len() as f64;
        let count = ((each_client - 1) * self.probe.way.clients()) as f64;
        samples
            .iter()
            .map(|sample| (part(sample) - start).max(part(sample) / 10.0) / count)
            .collect()
    }

    /// The time that counts for its way of running, in each round.
    fn real(&self) -> Vec<f64> {
        match self.probe.way.is_by_wall() {
            true => {
                let count = (self.runs.each_client * self.probe.way.clients()) as f64;
                self.runs.samples.iter().map(|it| it.wall / count).collect()
            }
            false => self.each(|sample| sample.server_cpu + sample.client_cpu),
        }
    }

    fn counts(&self, round: usize) -> bool {
        !self.probe.way.is_by_wall() || self.runs.samples[round].others < MOST_OTHERS
    }
}

/// A simulated transaction, in seconds.
struct Simulated {
    wall: f64,
    cores: f64,
    /// The CPU time of each operation, in server and client together.
    terms: Vec<f64>,
    server_overhead: f64,
    client_overhead: f64,
    /// Whether pgbench has more to do than `cost.client_*` covers.
    has_other_client_work: bool,
}

impl Simulated {
    fn new(outcome: &Outcome, scenario: &Scenario) -> Self {
        let (parameters, transactions) = (scenario.parameters(), outcome.transactions as f64);
        let count = |op: Op| outcome.operations[op.name()] as f64;
        let cycles = |op: Op| count(op) * parameters.costs[op as usize];
        // Only the backends' time is in `cpu`. The other processes work at the same pace.
        let pace = outcome.cpu[Op::SocketSend.name()] / cycles(Op::SocketSend);
        let time = |op: &Op| outcome.cpu.get(op.name()).copied().unwrap_or(cycles(*op) * pace);
        let is_op = |name: &str| Op::ALL.iter().any(|op| op.name() == name);
        let overheads = outcome.cpu.iter().filter(|(name, _)| !is_op(name)).map(|(_, time)| time);
        let switch = (parameters.profile.wake_call + parameters.profile.context_switch).seconds();
        Self {
            wall: outcome.seconds / transactions,
            cores: parameters.profile.cores().into(),
            terms: Op::ALL.iter().map(|op| time(op) / transactions).collect(),
            server_overhead: overheads.sum::<f64>() / transactions,
            client_overhead: count(Op::ClientStatement) * switch / transactions,
            has_other_client_work: count(Op::RowSend) > count(Op::ClientStatement)
                || count(Op::Connect) > 0.0,
        }
    }

    fn time(&self, way: Way) -> f64 {
        match way {
            Way::Shared => {
                self.terms.iter().sum::<f64>() + self.server_overhead + self.client_overhead
            }
            // Its cores are all but never idle.
            Way::Crowd => self.wall * self.cores,
            Way::Alone | Way::Durable | Way::Committing => self.wall,
        }
    }
}

struct Fit<'a> {
    recording: &'a Recording,
    trials: Vec<Trial<'a>>,
    figures: Vec<Figure>,
    defaults: Vec<f64>,
    factors: Vec<f64>,
    notes: Vec<String>,
}

pub fn fit(recording: &Recording, progress: &mut dyn FnMut(f64)) -> Result<Calibration, Failure> {
    let release: Release = recording.release.parse()?;
    let trial = |probe: Probe| {
        let is_whole = |runs: &&Runs| {
            runs.each_client > 1 && !runs.samples.is_empty() && !runs.starts.is_empty()
        };
        let runs = recording.probes.get(&probe.name).filter(is_whole).ok_or_else(|| {
            Refusal::new(format!("the recording lacks the probe {}", probe.name), "calibrate again")
        })?;
        let workload = probe.inputs(release).workload;
        let start = Start::prepare(&Scenario::new(&workload, &[])?, &mut |_| {})?;
        Ok(Trial { probe, runs, workload, start })
    };
    // A recording need not have the probes of `flush_cpu`.
    let is_due = |it: &Probe| it.way != Way::Committing || recording.probes.contains_key(&it.name);
    let trials =
        probe::all().into_iter().filter(is_due).map(trial).collect::<Result<Vec<_>, Failure>>()?;
    let mut fit = Fit {
        recording,
        defaults: Scenario::new(&trials[0].workload, &[])?.parameters().costs.to_vec(),
        trials,
        figures: machine::figures(recording),
        factors: vec![1.0; Op::COUNT],
        notes: recording.notes.clone(),
    };
    progress(0.1);
    let equations = fit.costs()?;
    for (knob, done) in KNOBS.iter().zip([0.3, 0.5, 0.7, 0.8]) {
        progress(done);
        fit.turn(knob)?;
    }
    fit.finish(&equations)
}

impl Fit<'_> {
    /// On as many cores as the real probe had, with their share of the machine's caches.
    fn simulate(&self, trial: &Trial<'_>) -> Result<Simulated, Failure> {
        let (topology, position) = (&self.recording.topology, Position::new("the recording", 0));
        let cores = trial.probe.way.cores().min(topology.sockets * topology.cores_per_socket);
        let figures = self.figures.iter().map(|figure| (figure.name.clone(), figure.text()));
        let cost = |op: &Op| (format!("cost.{}", op.name()), self.cycles(*op).to_string());
        let confined = [
            ("hardware.sockets", "1".to_owned()),
            ("hardware.cores_per_socket", cores.to_string()),
            ("hardware.cores_per_chiplet", "0".to_owned()),
            ("hardware.threads_per_core", "1".to_owned()),
            ("pgbench.transactions", trial.runs.each_client.to_string()),
        ];
        let l3 = self.figures.iter().find(|it| it.name == "hardware.l3");
        let l3 =
            l3.map(|it| ("hardware.l3", format!("{:.0}kB", it.value / topology.chiplets as f64)));
        let confined = confined.into_iter().chain(l3).map(|(name, value)| (name.to_owned(), value));
        let all = figures.chain(Op::ALL.iter().map(cost)).chain(confined);
        let overrides: Vec<_> =
            all.map(|(name, value)| Assignment::new(name, value, &position)).collect();
        let scenario = Scenario::new(&trial.workload, &overrides)?;
        Ok(Simulated::new(&trial.start.clone().run(&scenario, &mut |_| {})?, &scenario))
    }

    fn cycles(&self, op: Op) -> f64 {
        self.defaults[op as usize] * self.factors[op as usize]
    }

    /// Fits the costs, from the default ones. Returns each probe's equations by its number, the one for its whole time first.
    fn costs(&mut self) -> Result<Vec<(usize, Equation)>, Failure> {
        let mut equations = Vec::new();
        for (number, trial) in
            self.trials.iter().enumerate().filter(|(_, it)| it.probe.way == Way::Shared)
        {
            let simulated = self.simulate(trial)?;
            let equation = |is_charged: fn(&Op) -> bool, fixed: f64, times: Vec<f64>| {
                let term = |op: &Op| f64::from(is_charged(op)) * simulated.terms[*op as usize];
                let noise =
                    MODEL_ERROR.hypot(spread(&times).unwrap_or(0.0) / (times.len() as f64).sqrt());
                (
                    number,
                    Equation {
                        terms: Op::ALL.iter().map(term).collect(),
                        fixed,
                        measured: typical(&times),
                        noise,
                    },
                )
            };
            equations.push(equation(
                |_| true,
                simulated.server_overhead + simulated.client_overhead,
                trial.real(),
            ));
            if !simulated.has_other_client_work {
                let is_clients = |op: &Op| matches!(op, Op::ClientStatement | Op::ClientMeta);
                let (number, of_client) =
                    equation(is_clients, simulated.client_overhead, trial.each(|it| it.client_cpu));
                // Many probes measure this one thing, and should not outvote the rest.
                equations.push((number, Equation { noise: 4.0 * of_client.noise, ..of_client }));
            }
        }
        self.factors = prior().factors(&equations.iter().map(|(_, it)| it).collect::<Vec<_>>());
        Ok(equations)
    }

    /// What `trial` should take in the simulation. A probe that ran right after its twin is held to
    /// their ratio, which neither a drifting machine nor an error in the costs disturbs.
    fn aim(&self, trial: &Trial<'_>) -> Result<Option<(f64, Vec<f64>)>, Failure> {
        let (mut times, mut unit) = (trial.real(), 1.0);
        if !trial.probe.way.flushes() {
            let twin = self
                .trials
                .iter()
                .find(|it| it.probe.name == trial.probe.twin)
                .expect("it has one");
            times = times.iter().zip(twin.real()).map(|(own, twins)| own / twins).collect();
            unit = self.simulate(twin)?.time(Way::Shared);
        }
        let times: Vec<f64> = (0..times.len())
            .filter(|round| trial.counts(*round))
            .map(|round| times[round])
            .collect();
        let has_enough = 3 * times.len() >= trial.runs.samples.len() && !times.is_empty();
        Ok(has_enough.then(|| (unit * typical(&times), times)))
    }

    /// Sets figure `at`, and sums the logarithms of the trials' simulated times over their aims.
    fn excess(&mut self, at: usize, value: f64, aims: &[(usize, f64)]) -> Result<f64, Failure> {
        self.figures[at].value = value;
        let excess = |(number, aim): &(usize, f64)| {
            let trial = &self.trials[*number];
            Ok((self.simulate(trial)?.time(trial.probe.way) / aim).ln())
        };
        aims.iter().map(excess).sum()
    }

    fn turn(&mut self, knob: &Knob) -> Result<(), Failure> {
        let (mut aims, mut spreads) = (Vec::new(), Vec::new());
        for (number, trial) in
            self.trials.iter().enumerate().filter(|(_, it)| it.probe.way == knob.way)
        {
            if let Some((aim, times)) = self.aim(trial)? {
                aims.push((number, aim));
                spreads.extend(spread(&times));
            }
        }
        if aims.is_empty() {
            self.notes.push(format!(
                "{} is not fitted, since its probes have no undisturbed runs",
                knob.name
            ));
            return Ok(());
        }
        let mut figure = Figure::new(knob.name, 0.0, "ns", format!("fitted: to {}", knob.to));
        figure.spread = (!spreads.is_empty()).then(|| median(spreads));
        let at =
            self.figures.iter().position(|it| it.name == knob.name).unwrap_or(self.figures.len());
        if let Some(benchmark) = self.figures.get(at).filter(|it| it.source.starts_with("measured"))
        {
            figure.source += &format!("; its small benchmark gives {}", benchmark.text());
        }
        let before: Vec<_> =
            self.figures.splice(at..self.figures.len().min(at + 1), [figure]).collect();
        // The CPU time of a flush is part of the flush.
        let flush = self.figures.iter().find(|it| it.name == "hardware.wal_disk.flush");
        let flush = flush.filter(|_| knob.way == Way::Committing).map(|it| it.value);
        let range = knob.range.map(|limit| limit.min(flush.unwrap_or(limit)));
        let [mut low, mut high] = range;
        // A simulated client that shares its backend's core never wakes an idle one, for example.
        if self.excess(at, high, &aims)? - self.excess(at, low, &aims)? < NO_EFFECT {
            self.figures.splice(at..=at, before);
            self.notes.push(format!("{} is not fitted, since no probe depends on it", knob.name));
            return Ok(());
        }
        while high / low > CLOSE_ENOUGH {
            let middle = (low * high).sqrt();
            match self.excess(at, middle, &aims)? > 0.0 {
                true => high = middle,
                false => low = middle,
            }
        }
        self.figures[at].value = (low * high).sqrt();
        if low == range[0] || high == range[1] {
            self.figures[at].source += "; this is the end of its range";
        }
        Ok(())
    }

    fn finish(mut self, equations: &[(usize, Equation)]) -> Result<Calibration, Failure> {
        let (prior, mut probes, mut wholes) = (prior(), Vec::new(), Vec::new());
        for (number, trial) in self.trials.iter().enumerate() {
            let (real, whole) =
                (trial.real(), equations.iter().find(|(of, _)| *of == number).map(|(_, it)| it));
            let others: Vec<_> =
                equations.iter().filter(|(of, _)| *of != number).map(|(_, it)| it).collect();
            let fitted = match whole {
                Some(equation) => equation.predict(&self.factors),
                None => self.simulate(trial)?.time(trial.probe.way),
            };
            probes.push(ProbeResult {
                name: trial.probe.name.clone(),
                spread: spread(&real),
                real: typical(&real),
                fitted,
                by_default: whole.map(|it| it.predict(&vec![1.0; Op::COUNT])),
                left_out: whole.map(|it| it.predict(&prior.factors(&others))),
            });
            wholes.extend(whole.map(|it| (number, it)));
        }
        let costs: Vec<Figure> =
            Op::ALL.iter().map(|op| self.cost(*op, &wholes, &probes)).collect();
        self.figures.extend(costs);
        let samples = self.trials.iter().flat_map(|trial| &trial.runs.samples);
        let others = median(samples.map(|sample| sample.others));
        if others >= MOST_OTHERS {
            self.notes.push(format!("other programs kept {others:.1} of the probes' cores busy: calibrate again on a quiet machine"));
        }
        let topology = &self.recording.topology;
        let description = format!(
            "{}, {} hardware threads, calibrated on PostgreSQL {}",
            topology.model,
            topology.sockets * topology.cores_per_socket * topology.threads_per_core,
            self.recording.server
        );
        let rounds = self.trials[0].runs.samples.len();
        Ok(Calibration { description, rounds, figures: self.figures, probes, notes: self.notes })
    }

    /// A cost, with the probes that it rests on most.
    fn cost(&self, op: Op, wholes: &[(usize, &Equation)], probes: &[ProbeResult]) -> Figure {
        let factor = self.factors[op as usize];
        let share = |(number, it): &(usize, &Equation)| {
            (it.terms[op as usize] * factor / it.predict(&self.factors), &probes[*number])
        };
        let mut telling: Vec<_> =
            wholes.iter().map(share).filter(|(share, _)| *share >= TELLING_SHARE).collect();
        telling.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut figure = Figure::new(&format!("cost.{}", op.name()), self.cycles(op), "", "");
        figure.source = match telling.first() {
            Some((share, probe)) => {
                figure.spread = probe.spread;
                let (share, name) = (100.0 * share, &probe.name);
                format!(
                    "fitted: {factor:.2} times the default, to the probes' CPU time; it is {share:.0}% of {name}"
                )
            }
            None => format!(
                "assumed: {factor:.2} times the default, as similar costs are; no probe spends much on it"
            ),
        };
        figure
    }
}

/// The mean of all but the least and the most. A shared machine has quick spells and slow ones. A
/// long run meets both, and a median would take the time of one kind.
fn typical(times: &[f64]) -> f64 {
    let mut times = times.to_vec();
    times.sort_by(f64::total_cmp);
    let trimmed = usize::from(times.len() > 2);
    let kept = &times[trimmed..times.len() - trimmed];
    kept.iter().sum::<f64>() / kept.len() as f64
}

fn prior() -> Prior {
    Prior::new(&Op::ALL.iter().map(|op| op.name()).collect::<Vec<_>>())
}
