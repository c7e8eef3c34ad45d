//! No finished run is lost, made twice, or mixed with those of other inputs.

use std::process::Stdio;

use crate::Desk;

const STUDY: &str = r#"
bench = "-n -f work.sql -c 2 -t 40"
replicates = 2

[sweep]
var.n = [1, 2]

[[plot]]
y = "tps"
"#;
const WORK: &str = "\\set us random(100, 900) / :n\nSELECT 1;\n\\sleep :us us";
const JOURNAL: &str = "out/unfinished.jsonl";

fn desk() -> Desk {
    Desk::with(&[("study.toml", STUDY), ("work.sql", WORK)])
}

impl Desk {
    /// How many runs the command found already made.
    #[track_caller]
    fn reused(&self, line: &str) -> usize {
        let (_, notes) = self.expect(0, line);
        let count =
            notes.lines().find_map(|it| it.strip_prefix("note: ")?.split_once(" runs are already"));
        count.map_or(0, |(count, _)| count.parse().unwrap())
    }
}

#[test]
fn a_sweep_that_is_killed_again_and_again_ends_as_one_that_was_not() {
    let desk = desk();
    let line = "run study.toml --set var.n=1..40 --set pgbench.transactions=400";
    desk.run(&format!("{line} --out whole"));
    let length = || std::fs::metadata(desk.path(JOURNAL)).map_or(0, |file| file.len());
    for round in 0..6 {
        let enough = length() + round * round * 1500;
        let mut command = desk.command(&format!("{line} --out out"));
        let mut sweep = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while length() <= enough && sweep.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        sweep.kill().unwrap();
        sweep.wait().unwrap();
        // As a full disk would leave it.
        if round == 3 && length() > 1000 {
            let journal = std::fs::File::options().write(true).open(desk.path(JOURNAL)).unwrap();
            journal.set_len(length() - 100).unwrap();
        }
    }
    assert!(desk.reused(&format!("{line} --out out")) >= 5);
    assert!(desk.files("out") == desk.files("whole"));
}

#[test]
fn more_values_and_replicates_add_to_what_is_there() {
    let desk = desk();
    assert_eq!(desk.reused("run study.toml --out out"), 0);
    let more = "run study.toml --set var.n=3,1,2 --replicates 3";
    assert_eq!(desk.reused(&format!("{more} --out out")), 4);
    desk.run(&format!("{more} --out fresh --memory 1MB"));
    assert!(desk.files("out") == desk.files("fresh"));
}

#[test]
fn other_inputs_and_other_versions_are_set_aside_and_never_used() {
    let desk = desk();
    desk.run("run study.toml --out out");
    let first = desk.files("out");
    desk.write("work.sql", &WORK.replace("900", "800"));
    assert_eq!(desk.reused("run study.toml --out out"), 0);
    assert!(desk.files("out/earlier/1") == first);

    let older = desk
        .read("out/results.json")
        .replace("\"generator\": \"pgsim ", "\"generator\": \"pgsim 0.");
    desk.write("out/results.json", &older);
    assert_eq!(desk.reused("run study.toml --out out"), 0);
    assert_eq!(desk.read("out/earlier/2/results.json"), older);

    desk.write("work.sql", WORK);
    assert_eq!(desk.reused("run study.toml --out out"), 4);
    assert_eq!(desk.read("out/results.csv").as_bytes(), first["results.csv"]);
}

#[test]
fn a_point_that_fails_leaves_the_rest() {
    let desk = desk();
    let (answer, errors) = desk.expect(1, "run study.toml --set var.n=1,0,2 --out out");
    assert!(
        answer.contains("n = 2 against 1") && errors.contains("var.n=0, seed=1"),
        "{answer}{errors}"
    );
    assert!(desk.read("out/report.html").contains("2 of 6 runs failed"));
    let csv = desk.read("out/results.csv");
    assert_eq!(desk.reused("run study.toml --out out"), 4);
    assert_eq!(desk.read("out/results.csv"), csv);

    desk.expect(1, "run study.toml --set var.n=0 --out none");
    assert!(desk.files("none").is_empty());
}

#[test]
fn a_folder_that_is_in_use_is_refused() {
    let desk = desk();
    let _held = pgsim_experiments::Folder::claim(&desk.path("out")).unwrap();
    desk.assert_refused("run study.toml --out out", "in use by another pgsim");
    desk.assert_refused("plot out", "has not finished");
}
