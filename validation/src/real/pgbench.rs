//! pgbench's command lines, built from the scenario's parameters.
//!
//! No argument of the user's is passed on, so `-h` or a connection string cannot point pgbench at
//! another server, and `--set pgbench.clients=8` works as `-c 8` does.

use std::io;
use std::process::Command;

use pgsim_models::Outcome;
use pgsim_workload::init::{Init, Partitions, Phase};
use pgsim_workload::script::Script;
use pgsim_workload::{Refusal, Release};

use super::{Bench, Report};
use crate::cluster::{Running, Server};

/// Beyond this many transactions, only a sample is logged.
const MOST_LOGGED: f64 = 2e6;
/// The flags that we may need and that 9.5 lacks, with the release that brought each.
const NEWER_FLAGS: [(&str, Release); 4] = [
    ("--builtin", Release::V9_6),
    ("--init-steps", Release::V11),
    ("--partitions", Release::V13),
    ("--max-tries", Release::V15),
];

/// How long a run other than the measured one is.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    Seconds(u64),
    EachClient(u64),
    /// So many transactions in all, at any rate.
    Ageing(u64),
}

impl Bench {
    pub(super) fn check_flags(&self) -> Result<(), Refusal> {
        let (options, release) = (&self.scenario.parameters().options, self.installation.release);
        let times = [("-T", options.time), ("--warmup", options.warmup), ("-P", options.progress)];
        if let Some((flag, _)) = times.iter().find(|(_, time)| time.0.seconds().fract() != 0.0) {
            let message = format!("{flag}: the real pgbench counts whole seconds");
            return Err(Refusal::new(message, "round it"));
        }
        let scripts = &self.workload().scripts;
        if release < Release::V9_6 && scripts.len() > 1 && scripts.iter().any(|it| it.weight != 1) {
            let message = format!("the pgbench of PostgreSQL {release} has no weights");
            return Err(Refusal::new(message, "repeat -f in their place, or use 9.6 or later"));
        }
        let flags =
            [self.flags(Length::Seconds(1)), self.init_flags().unwrap_or_default()].concat();
        let is_missing = |(flag, since): &&(&str, Release)| {
            release < *since && flags.iter().any(|given| given.starts_with(flag))
        };
        match NEWER_FLAGS.iter().find(is_missing) {
            Some((flag, since)) => Err(Refusal::new(
                format!("this run needs {flag}, which the pgbench of PostgreSQL {release} lacks"),
                format!("do without it, or use {since} or later"),
            )),
            None => Ok(()),
        }
    }

    pub(super) fn init_flags(&self) -> Option<Vec<String>> {
        let Init { phases, unlogged, partitions } = self.workload().init.as_ref()?;
        let options = &self.scenario.parameters().options;
        let mut flags = vec![
            "-iq".to_owned(),
            format!("--scale={}", options.init_scale),
            format!("--fillfactor={}", options.init_fillfactor),
        ];
        // Old releases have no --init-steps, but two of its effects have flags of their own.
        let (vacuums, refers) =
            (phases.contains(&Phase::Vacuum), phases.contains(&Phase::ForeignKeys));
        let usual = Init::default().phases.into_iter().filter(|it| vacuums || *it != Phase::Vacuum);
        if usual.chain(refers.then_some(Phase::ForeignKeys)).eq(phases.iter().copied()) {
            flags.extend((!vacuums).then(|| "--no-vacuum".to_owned()));
            flags.extend(refers.then(|| "--foreign-keys".to_owned()));
        } else {
            flags.push(format!("--init-steps={}", phases.iter().map(letter).collect::<String>()));
        }
        flags.extend(unlogged.then(|| "--unlogged-tables".to_owned()));
        if let Some(Partitions::Range(count) | Partitions::Hash(count)) = partitions {
            flags.push(format!("--partitions={count}"));
        }
        if let Some(Partitions::Hash(_)) = partitions {
            flags.push("--partition-method=hash".to_owned());
        }
        Some(flags)
    }

    fn flags(&self, length: Length) -> Vec<String> {
        let parameters = self.scenario.parameters();
        let (options, release) = (&parameters.options, self.installation.release);
        let is_paced = !matches!(length, Length::Ageing(_));
        let limit = options.latency_limit.0.millis();
        let has_tries = options.max_tries > 1 || (is_paced && options.max_tries == 0);
        let mut flags = vec![
            "--no-vacuum".to_owned(),
            format!("--client={}", options.clients),
            format!("--jobs={}", options.jobs.min(options.clients)),
            format!("--protocol={}", options.protocol.name()),
            match length {
                Length::Seconds(seconds) => format!("--time={seconds}"),
                Length::EachClient(count) => format!("--transactions={count}"),
                Length::Ageing(all) => {
                    format!("--transactions={}", all.div_ceil(options.clients.into()))
                }
            },
        ];
        let optional = [
            (options.scale != 1, format!("--scale={}", options.scale)),
            (release >= Release::V11, format!("--random-seed={}", options.seed)),
            (has_tries, format!("--max-tries={}", options.max_tries)),
            (is_paced && options.connect, "--connect".to_owned()),
            (is_paced && options.rate > 0.0, format!("--rate={}", options.rate)),
            (is_paced && limit > 0.0, format!("--latency-limit={limit}")),
        ];
        flags.extend(optional.into_iter().filter_map(|(applies, flag)| applies.then_some(flag)));
        let defined = parameters.variables.iter().filter(|(_, value)| !value.is_empty());
        flags.extend(defined.map(|(name, value)| format!("--define={name}={value}")));
        let scripts = &self.workload().scripts;
        flags.extend(scripts.iter().enumerate().filter_map(|(number, script)| {
            let weight =
                if script.weight == 1 { String::new() } else { format!("@{}", script.weight) };
            match (script.is_builtin.then(|| builtin(script)), scripts.len()) {
                (Some((_, short)), 1) => short.map(str::to_owned),
                (Some((name, _)), _) => Some(format!("--builtin={name}{weight}")),
                (None, 1) => Some(format!("--file={}", script_file(number))),
                (None, _) => Some(format!("--file={}{weight}", script_file(number))),
            }
        }));
        flags
    }

    /// pgbench, in the cluster's folder, where its scripts are put and its logs go.
    pub(crate) fn pgbench(&self, server: &Server<'_>, length: Length) -> io::Result<Command> {
        let home = server.cluster().home();
        for (number, script) in self.workload().scripts.iter().enumerate() {
            if let Some(text) = self.inputs.text_of(script) {
                std::fs::write(home.join(script_file(number)), text)?;
            }
        }
        let mut command = server.client("pgbench");
        command.current_dir(home).args(self.flags(length));
        Ok(command)
    }

    /// Runs the scripts before the measured part, and with keys of their own.
    pub(super) fn run(&self, server: &Server<'_>, length: Length) -> io::Result<()> {
        let (mut command, options) =
            (self.pgbench(server, length)?, &self.scenario.parameters().options);
        if self.installation.release >= Release::V11 {
            let purpose = if matches!(length, Length::Ageing(_)) { "ageing" } else { "warm-up" };
            let seed = pgsim_core::Seed(options.seed).stream(purpose, 0).bits() >> 32;
            command.arg(format!("--random-seed={seed}"));
        }
        Report::read(Running::start(&mut command)?.finish(|| Ok(()))?, options.connect).map(drop)
    }

    pub(super) fn measured_pgbench(
        &self,
        server: &Server<'_>,
        simulated: &Outcome,
    ) -> io::Result<Command> {
        let options = &self.scenario.parameters().options;
        let length = match options.time.0.seconds() as u64 {
            0 => Length::EachClient(options.transactions),
            seconds => Length::Seconds(seconds),
        };
        let (mut command, logged) =
            (self.pgbench(server, length)?, MOST_LOGGED / simulated.transactions as f64);
        let interval = options.progress.0.seconds();
        let optional = [
            (true, "--log".to_owned()),
            (logged < 1.0, format!("--sampling-rate={logged}")),
            (interval > 0.0, format!("--progress={interval}")),
            (self.workload().report.per_command, "-r".to_owned()),
            (self.installation.release >= Release::V15, "--failures-detailed".to_owned()),
        ];
        command.args(optional.into_iter().filter_map(|(applies, flag)| applies.then_some(flag)));
        Ok(command)
    }
}

fn script_file(number: usize) -> String {
    format!("script-{}.sql", number + 1)
}

/// A built-in script's name, and the flag that chooses it alone in every release.
fn builtin(script: &Script) -> (&'static str, Option<&'static str>) {
    match &script.name {
        name if name.contains("select only") => ("select-only", Some("--select-only")),
        name if name.contains("simple update") => ("simple-update", Some("--skip-some-updates")),
        _ => ("tpcb-like", None),
    }
}

fn letter(phase: &Phase) -> char {
    match phase {
        Phase::Drop => 'd',
        Phase::Create => 't',
        Phase::GenerateOnClient => 'g',
        Phase::GenerateOnServer => 'G',
        Phase::Vacuum => 'v',
        Phase::PrimaryKeys => 'p',
        Phase::ForeignKeys => 'f',
    }
}

#[cfg(test)]
mod tests {
    use pgsim_workload::{MemoryFiles, split_words};

    use super::*;
    use crate::cluster::Installation;
    use crate::real::Inputs;

    fn bench(release: Release, line: &str) -> Result<Bench, Refusal> {
        let files = MemoryFiles::new().with("a.sql", "SELECT 1;");
        let installation = Installation { bindir: "bin".into(), version: String::new(), release };
        Bench::new(Inputs::read(&split_words(line)?, &files)?, &installation)
    }

    #[test]
    fn pgbench_gets_the_parameters_and_nothing_that_names_a_server() {
        let line = "-h live.invalid -p 6432 -U app -c2 -S -f a.sql@3 -L 5 --set pgbench.clients=4 host=live.invalid";
        let flags = bench(Release::V18, line).unwrap().flags(Length::Seconds(9)).join(" ");
        let expected = "--no-vacuum --client=4 --jobs=1 --protocol=simple --time=9 --random-seed=1 \
                        --latency-limit=5 --builtin=select-only --file=script-2.sql@3";
        assert_eq!(flags, expected);
    }

    #[test]
    fn an_old_pgbench_gets_only_flags_that_it_has() {
        let old = bench(Release::V9_5, "--init='-s 2 -n --foreign-keys' -b simple-update").unwrap();
        assert_eq!(old.init_flags().unwrap()[3..], ["--no-vacuum", "--foreign-keys"]);
        assert_eq!(
            old.flags(Length::EachClient(5))[4..],
            ["--transactions=5", "--skip-some-updates"]
        );
        for (line, words) in [
            ("-S -N", "--builtin"),
            ("--init='-I dtG'", "--init-steps"),
            ("--max-tries 3", "--max-tries"),
            ("-T 0.5", "whole seconds"),
            ("--set pgbench.pool=2", "one pgbench"),
        ] {
            let refusal = bench(Release::V9_5, line).unwrap_err();
            assert!(refusal.message.contains(words), "{line}: {refusal}");
        }
    }
}
