//! Gives files to a fuzz target without libFuzzer, for `just fuzz --replay`: `replay TARGET FOLDER`.
//!
//! It is in the workspace, and `fuzz` is not, so that it builds nothing a second time.

#[path = "../../fuzz/src/lib.rs"]
mod fuzz;

fn main() -> std::io::Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let [_, target, folder] = &args[..] else { panic!("usage: replay TARGET FOLDER") };
    let run: fn(&[u8]) = match target.as_str() {
        "bench" => fuzz::bench::run,
        "conf" => fuzz::conf::run,
        "copy" => fuzz::copy::run,
        "experiment" => fuzz::experiment::run,
        "profile" => fuzz::profile::run,
        "psql" => fuzz::psql::run,
        "results" => fuzz::results::run,
        "sql" => fuzz::sql::run,
        _ => panic!("there is no target {target}"),
    };
    fuzz::use_one_thread();
    let (mut inputs, mut failures) = (0, 0);
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        let input = std::fs::read(&path)?;
        inputs += 1;
        if std::panic::catch_unwind(|| run(&input)).is_err() {
            eprintln!("The input was {}", path.display());
            failures += 1;
        }
    }
    println!("{target}: {inputs} inputs, {failures} failures");
    std::process::exit((failures > 0 || inputs == 0).into())
}
