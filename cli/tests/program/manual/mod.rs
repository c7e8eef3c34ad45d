//! Every command in the manual and in `--help`, typed into a shell in one folder, as a reader would.
//!
//! `bin/pgsim` cuts each run short. A block that needs more than pgsim waits for the recipe that has
//! it. A command in running text is run if it is whole, and otherwise held to `--help`.

mod developers;
mod extract;

use std::collections::BTreeSet;
use std::process::Command;

use extract::Block;
use pgsim_experiments::bundled;
use pgsim_validation::cluster::Cluster;

use crate::{Desk, SHORT, checkout, pgsim};

/// The reader's own files.
const FILES: [(&str, &str); 8] = [
    ("postgresql.conf", "shared_buffers = 256MB\n"),
    ("schema.sql", TABLE),
    ("setup.sql", TABLE),
    ("script.sql", UPDATE),
    ("transfer.sql", UPDATE),
    ("my-sweep.toml", "bench = '-S -T 1'\n[sweep]\npgbench.clients = [1, 2]\n"),
    ("my-claims.toml", CLAIMS),
    // To GNU parallel, a colon is this computer.
    ("hosts", ":\n"),
];
const TABLE: &str = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0);";
const UPDATE: &str = "UPDATE t SET n = n + 1 WHERE id = 1;";
const CLAIMS: &str = "title = 'Mine'\nsource = 'Arithmetic'\nbench = '-S -t 5'\n\
                      [[claim]]\nclaim = 'None fails'\nmetric = 'failed'\nmeasured = 0\nat_most = 0\n";
const BINDIR: &str = "/usr/lib/postgresql/18/bin";
const SOCKET: &str = "/path/to/socket";

#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    Postgres,
    /// Slurm or GNU parallel.
    Cluster,
    /// pandas or R.
    Analysis,
}

fn needs(block: &Block) -> Needs {
    let has = |words: &[&str]| words.iter().any(|word| block.text.contains(word));
    match &*block.language {
        "python" | "r" => Needs::Analysis,
        _ if has(&[BINDIR, SOCKET]) => Needs::Postgres,
        _ if has(&[" --slurm", "parallel --"]) => Needs::Cluster,
        _ => Needs::Nothing,
    }
}

/// Whether a mention has more than a command's name and a flag, and nothing to fill in.
fn is_whole(mention: &str) -> bool {
    let words: Vec<&str> = mention.split(' ').collect();
    let is_blank =
        |word: &&str| word.len() > 2 && word.starts_with(|c: char| c.is_ascii_uppercase());
    words.len() > 2 && !words[2].starts_with('-') && !words.iter().any(is_blank)
}

/// The commands of the blocks that are `wanted`, each once and with its place.
fn commands(wanted: Needs) -> Vec<(String, String)> {
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    for block in extract::blocks().iter().filter(|block| needs(block) == wanted) {
        for command in block.commands() {
            let command = command.replace("cargo run --release -- ", "pgsim ");
            let is_run =
                block.language == "sh" || block.language == "mention" && is_whole(&command);
            if is_run && !developers::is_theirs(&command) && seen.insert(command.clone()) {
                all.push((block.place.clone(), command));
            }
        }
    }
    assert!(!all.is_empty());
    all
}

fn desk() -> Desk {
    let desk = Desk::with(&FILES);
    std::fs::create_dir(desk.path("my-case")).unwrap();
    for file in checkout("validation/cases/hot-ff40-range").read_dir().unwrap().flatten() {
        std::fs::copy(file.path(), desk.path("my-case").join(file.file_name())).unwrap();
    }
    desk
}

fn shell(desk: &Desk, command: &str) -> Command {
    let bin = checkout("cli/tests/program/manual/bin");
    let mut shell = Command::new("bash");
    shell.args(["-euo", "pipefail", "-c", command]).current_dir(&desk.0);
    shell.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
    shell.env("HOME", desk.0.path()).env("PGSIM", pgsim()).env("PGSIM_SHORT", SHORT);
    shell
}

/// What it printed.
fn succeed(place: &str, command: &mut Command) -> String {
    let began = std::time::Instant::now();
    let output = command.output().unwrap_or_else(|error| panic!("{place}: {command:?}: {error}"));
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let line = command.get_args().last().unwrap().display();
    println!("{:5.1} s  {line}", began.elapsed().as_secs_f64());
    assert!(output.status.success(), "{place}: {line}\n{errors}");
    out
}

/// `validate` only checks its files here, since it cannot cut a case's set-up short.
#[test]
fn every_command_that_needs_only_pgsim_runs() {
    let desk = desk();
    for (place, command) in commands(Needs::Nothing) {
        succeed(&place, shell(&desk, &command).env("PGSIM_VALIDATE", "--list"));
    }
}

#[test]
fn every_other_command_exists_and_is_accounted_for() {
    let (desk, mut faults) = (Desk::with(&[]), Vec::new());
    let example = std::fs::read_to_string(checkout("cli/examples/sweep.rs")).unwrap();
    for block in extract::blocks() {
        let mut blame = |why: String| faults.push(format!("{}: {why}", block.place));
        match &*block.language {
            "sh" | "mention" | "python" | "r" => {}
            "rust" if block.text.lines().all(|line| example.contains(line)) => {}
            "rust" => blame("this is not from cli/examples/sweep.rs".to_owned()),
            other => blame(format!("label the block sh or text, not \"{other}\"")),
        }
        for command in block.commands().iter().filter(|it| !it.contains("run --release -- ")) {
            let words: Vec<&str> = command.split([' ', '=']).collect();
            if developers::is_theirs(command) {
                developers::check(command).unwrap_or_else(|why| blame(format!("{command}: {why}")));
            } else if let ("mention", ["pgsim", name, rest @ ..]) = (&*block.language, &words[..]) {
                let shared = if ["whatif", "measure"].contains(name) { "bench" } else { name };
                let help = [name, &shared].map(|it| desk.run(&format!("{it} --help"))).concat();
                let unknown = rest.iter().filter(|it| it.starts_with('-') && !help.contains(**it));
                unknown.for_each(|flag| blame(format!("{name} has no {flag}")));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The manual's other uses of `validate` run parts of this.
#[test]
#[ignore = "sets up every case and study; `just install-check` runs it"]
fn validate_runs_every_case_and_study() {
    let desk = desk();
    desk.run("validate --strict my-claims.toml ./my-case hot-ff40-range");
    let output = shell(&desk, "pgsim validate").output().unwrap();
    let [ledger, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    // Runs this short have nothing to give some of the claims.
    assert!(output.status.success() || errors.contains("has no figure"), "{errors}");
    assert!(!errors.contains("panicked"), "{errors}");
    let summary = ledger.rsplit_once("Study or suite").unwrap().1;
    for line in desk.run("validate --list").lines().skip(2) {
        let (group, name) = line.split(' ').next().unwrap().split_once('/').unwrap();
        assert!(summary.contains(if group == "claims" { name } else { group }), "{line}");
    }
}

/// `real::` calls this, and goes on to check the profile that it leaves.
pub fn run_what_needs_postgres() -> Desk {
    let (desk, bindir) = (desk(), std::env::var("PGSIM_POSTGRES_18").expect("PGSIM_POSTGRES_18"));
    for (place, command) in commands(Needs::Postgres) {
        let command = command.replace(BINDIR, &bindir);
        match command.contains(SOCKET) {
            true => refresh_one_setup(&desk, &place, &command, &bindir),
            false => drop(succeed(&place, &mut shell(&desk, &command))),
        }
    }
    desk
}

/// The script rewrites a file beside it, so this runs a copy, on a throwaway server.
fn refresh_one_setup(desk: &Desk, place: &str, command: &str, bindir: &str) {
    let script = command.split(' ').next().unwrap();
    let folder = script.rsplit_once('/').unwrap().0;
    std::fs::create_dir_all(desk.path(folder)).unwrap();
    std::fs::copy(checkout(script), desk.path(script)).unwrap();
    let case = format!("-- case: one\n{TABLE}");
    for (name, text) in [("loads.sql", &*case), ("definitions.sql", ""), ("pages.tsv", "")] {
        desk.write(&format!("{folder}/{name}"), text);
    }
    let cluster = Cluster::create(bindir.as_ref(), "").unwrap();
    let server = cluster.start().unwrap();
    let command = command.replace(SOCKET, cluster.home().to_str().unwrap());
    let mut shell = shell(desk, &command.replace(" psql ", &format!(" {bindir}/psql ")));
    for (name, value) in server.client("psql").get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    succeed(place, &mut shell);
    assert_eq!(desk.read(&format!("{folder}/pages.tsv")), "one\t18\tt=1 t_pkey=2\n");
}

/// `just slurm` runs this inside its own cluster, and nothing else may.
#[test]
#[ignore = "needs Slurm and GNU parallel"]
fn commands_for_several_machines_give_what_one_gives() {
    assert!(std::env::var_os("PGSIM_TEST_CLUSTER").is_some(), "run this through `just slurm`");
    let desk = desk();
    desk.write("mine.toml", &bundled::find("clients").unwrap().text.replace(", 64, 128, 256", ""));
    succeed("here", &mut shell(&desk, "pgsim run mine.toml --out direct"));
    for (place, command) in commands(Needs::Cluster) {
        let is_last = !command.starts_with("parallel ");
        let wait = if command.contains("--slurm") { " --wait" } else { "" };
        succeed(&place, &mut shell(&desk, &(command + wait)));
        if is_last {
            assert_eq!(desk.read("results/mine/results.csv"), desk.read("direct/results.csv"));
            std::fs::remove_dir_all(desk.path("results")).unwrap();
        }
    }
}

#[test]
#[ignore = "needs pandas and R"]
fn pandas_and_r_read_the_results() {
    let desk = desk();
    succeed("here", &mut shell(&desk, "pgsim run fillfactor"));
    let results = pgsim_experiments::Folder::open(&desk.path("results/fillfactor")).unwrap().1;
    let blocks = extract::blocks().into_iter().filter(|block| needs(block) == Needs::Analysis);
    let check = |Block { place, language, text }| {
        desk.write("script", &text);
        let program = if language == "r" { "Rscript" } else { "python3" };
        let printed = succeed(&place, Command::new(program).arg("script").current_dir(&desk.0));
        for run in &results.runs {
            assert!(printed.contains(&format!("{:.0}", run.number("tps"))), "{place}: {printed}");
        }
    };
    assert_eq!(blocks.map(check).count(), 2);
}
