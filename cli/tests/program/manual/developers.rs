//! The commands that build, test or measure pgsim itself. A test cannot start those, so it checks
//! that CI runs each, or runs what it runs at a smaller size.

use crate::checkout;

/// How a command begins, and the words by which CI runs it.
const RUN_AS: &[(&str, &str)] = &[
    ("cargo test", "cargo test --workspace"),
    ("cargo install", "cargo install --quiet --locked"),
    ("cargo run --release --example sweep", "debug/examples/sweep\""),
    ("just test", "cargo test --workspace"),
    ("just ci", "just lint"),
    ("just swarm", "cargo test --workspace"),
    ("just assumptions", "--test assumptions"),
    ("just fingerprints", "cargo test --workspace"),
    ("just bench-sweeps", "examples/sweep_speed"),
    ("just bench", "examples/speed"),
    ("just accuracy", "examples/accuracy"),
    ("just score", "validation/score \""),
    ("./score", "validation/score \""),
    ("./measure", "validation/measure \""),
    ("just validation", "manual::validate"),
    ("just lessons", "node --test lab.test.js"),
    ("just fuzz", "just fuzz --replay"),
    ("just costs", "measure_costs.py --bindir"),
    ("validation/costs/measure_costs.py", "measure_costs.py --bindir"),
    ("python3 validation/costs/measure_joins.py", "measure_joins.py \""),
    ("python3 validation/costs/measure_loops.py", "measure_loops.py \""),
    ("python3 validation/costs/measure_operators.py", "measure_operators.py \""),
    ("validation/costs/fit_machine.py", "fit_machine.py \""),
];

fn read(path: &str) -> String {
    std::fs::read_to_string(checkout(path)).unwrap().replace('\r', "")
}

fn recipe(name: &str) -> Option<String> {
    let is_head = |line: &str| line.split([' ', ':']).next() == Some(name) && !line.contains(":=");
    read("Justfile").split("\n\n").find(|it| it.lines().any(is_head)).map(str::to_owned)
}

pub fn is_theirs(command: &str) -> bool {
    let starts = ["cargo ", "just ", "python3 validation/", "validation/", "./"];
    starts.iter().any(|start| command.starts_with(start))
}

pub fn check(command: &str) -> Result<(), String> {
    let ci = read(".ci/run");
    let called: Vec<&str> = ci.lines().filter_map(|it| it.trim().strip_prefix("just ")).collect();
    let words: Vec<&str> = command.split(' ').collect();
    if let ["just", name, ..] = words[..] {
        recipe(name).ok_or("the Justfile has no such recipe")?;
        if called.contains(&name) {
            return Ok(());
        }
    }
    if words.iter().any(|word| word.ends_with(".py") && !checkout(word).exists()) {
        return Err("there is no such script".to_owned());
    }
    let recipes: String = called.iter().filter_map(|name| recipe(name)).collect();
    let all = [&*ci, &recipes, &read("cli/tests/install")].concat();
    match RUN_AS.iter().find(|(start, _)| command.starts_with(start)) {
        Some((_, words)) if all.contains(words) => Ok(()),
        Some((_, words)) => Err(format!("CI no longer has `{words}`")),
        None => Err(format!("nothing runs it: add it to CI, and to a list in {}", file!())),
    }
}
