use pgsim_experiments::bundled::{self, Bundled};

use crate::{Desk, SHORT};

const STUDY: &str = r#"
description = "Each transaction pauses."
bench = "-f pause.sql -n -c 8 -T 2 -P 0.5"
replicates = 2

[event.hello]
at = 1
sql = "SELECT 2"

[sweep]
pgbench.pool = [1, 2, 4]

[[target]]
y = "tps"
at_least = 150
smallest = "pgbench.pool"

[[plot]]
x = "time"
y = "tps"
series = "pgbench.pool"
"#;
const PAUSE: &str = "\\set ms random(5, 15)\nBEGIN;\n\\sleep :ms ms\nEND;";

fn desk() -> Desk {
    Desk::with(&[("study.toml", STUDY), ("pause.sql", PAUSE)])
}

#[test]
fn a_seed_gives_the_same_bytes_at_any_number_of_jobs() {
    let desk = desk();
    let table = desk.run("run study.toml --jobs 1");
    assert!(table.contains("the smallest pgbench.pool that meets it in every run is 2"), "{table}");
    assert!(table.starts_with("study\n\nEach transaction pauses.\n\n"), "{table}");
    let files = desk.files("results/study");
    let names =
        ["report.html", "results.csv", "results.json", "tps-over-time.png", "tps-over-time.svg"];
    assert!(files.keys().eq(names), "{:?}", files.keys());
    let plot = String::from_utf8_lossy(&files["tps-over-time.svg"]);
    for words in ["Time (s)", "Throughput (transactions/s)", "pool = 4", "hello", "Target"] {
        assert!(plot.contains(words), "{words}");
    }

    assert_eq!(desk.run("run study.toml --jobs 3 --out again"), table);
    assert!(desk.files("again") == files);
    assert_ne!(desk.run("run study.toml --seed 2 --out other"), table);
}

#[test]
fn stored_results_are_drawn_again_as_they_were() {
    let desk = desk();
    let table = desk.run("run study.toml --out out --set pgbench.pool=2,3");
    let files = desk.files("out");
    for name in ["report.html", "tps-over-time.png"] {
        std::fs::remove_file(desk.path("out").join(name)).unwrap();
    }
    assert_eq!(desk.run("plot out"), table);
    assert_eq!(desk.run("plot out/results.json"), table);
    assert!(desk.files("out") == files);
    desk.assert_refused("run out", "write out/results.json");
}

#[test]
fn merged_shards_are_what_one_run_writes() {
    let desk = desk();
    let table = desk.run("run study.toml --out whole");
    for index in 1..=4 {
        desk.run(&format!("run study.toml --shard {index}/4 --out {index}"));
    }
    assert_eq!(desk.run("merge 3 1 4 2 --out merged"), table);
    assert!(desk.files("merged") == desk.files("whole"));

    desk.assert_refused("merge 1 2 4 --out x", "shard 3/4 is missing");
    desk.assert_refused("merge 1 4 none --out x", "shards 2/4 and 3/4 are missing");
    desk.assert_refused("merge 1 2 3 4 2 --out x", "both shard 2/4");
    desk.assert_refused("merge 1 whole --out x", "not a shard");
    desk.assert_refused("plot 1", "pgsim merge");
    desk.assert_refused("run study.toml --shard 0/4", "from 1 to N");
    desk.write("pause.sql", &PAUSE.replace("15", "16"));
    desk.run("run study.toml --shard 4/4 --out 4");
    desk.assert_refused("merge 1 2 3 4 --out x", "not shards of one experiment");
}

#[test]
fn every_bundled_experiment_is_listed_and_can_be_copied() {
    let desk = Desk::with(&[]);
    let listed = desk.run("list");
    for Bundled { name, text } in bundled::ALL {
        assert!(listed.contains(name));
        desk.run(&format!("new {name}"));
        desk.assert_refused(&format!("new {name}"), "cannot create");
        assert_eq!(desk.read(&format!("{name}.toml")), *text);
    }
}

#[test]
#[ignore = "draws some eighty plots; `just install-check` runs it"]
fn every_bundled_experiment_runs_whole_and_draws_its_plots() {
    let desk = Desk::with(&[]);
    for Bundled { name, .. } in bundled::ALL {
        let (_, notes) = desk.expect(0, &format!("run {name} --replicates 1 {SHORT}"));
        let files = desk.files(&format!("results/{name}"));
        assert!(files.keys().any(|file| file.ends_with(".png")), "{name}: {notes}");
    }
}

/// Tomas Vondra's four machines of 2017 come in this order at scale 2000, and each is slower there
/// than at scale 300.
#[test]
#[ignore = "simulates over a million transactions"]
fn kinds_of_storage_come_in_the_published_order() {
    let desk = Desk::with(&[]);
    desk.run("run storage --out out");
    let (_, results) = pgsim_experiments::Folder::open(&desk.path("out")).unwrap();
    let tps: Vec<f64> = results.runs.iter().map(|run| run.metrics()["tps"]).collect();
    let (small, large) = tps.split_at(4);
    assert!(large.is_sorted_by(|a, b| a > b), "{large:?}");
    assert!(small.iter().zip(large).all(|(small, large)| small > large), "{tps:?}");
}
