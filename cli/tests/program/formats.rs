//! The samples of each format, which every later release must open. None is ever edited: a new
//! version of a format gets a sample of its own.

use serde_json::Value;

use crate::{Desk, checkout};

fn sample(name: &str) -> String {
    std::fs::read_to_string(checkout("experiments/tests/samples").join(name)).unwrap()
}

fn json(text: &str) -> Value {
    text.parse().unwrap()
}

#[test]
fn an_experiment_of_format_1_means_what_it_meant() {
    let desk = Desk::with(&[("study.toml", &sample("experiment-1.toml"))]);
    desk.run("run study.toml --shard 1/1 --out out");
    let (now, then) = (json(&desk.read("out/results.json")), json(&sample("results-1.json")));
    for part in ["/title", "/axes", "/plots", "/targets", "/question", "/inputs/set"] {
        assert_includes(now.pointer(part).unwrap(), then.pointer(part).unwrap(), part);
    }
    // Its clients mostly sleep, so no later model may move their pace by much.
    for (now, then) in now["runs"].as_array().unwrap().iter().zip(then["runs"].as_array().unwrap())
    {
        assert_eq!([&now["point"], &now["seed"]], [&then["point"], &then["seed"]]);
        let [now, then] = [now, then].map(|run| run["outcome"]["tps"].as_f64().unwrap());
        assert!((now / then - 1.0).abs() < 0.15, "{now} against {then}");
    }
}

/// A later release may add keys.
fn assert_includes(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(key, then)| assert_includes(&now[key], then, key));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_includes(now, then, path));
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

#[test]
fn profiles_of_format_1_still_shape_a_run() {
    let desk = Desk::with(&[
        ("written.toml", &sample("profile-1.toml")),
        ("calibrated.toml", &sample("profile-1-calibrated.toml")),
    ]);
    let tps = |flags: &str| json(&desk.run(&format!("bench --json -t 50 {flags}")))["tps"].as_f64();
    let flushing = tps("--hardware written.toml").unwrap();
    assert!((40.0..50.0).contains(&flushing), "each commit takes 20 ms, and not {flushing} tps");
    assert_ne!(tps("--hardware calibrated.toml"), tps(""));
}

#[test]
fn results_of_format_1_are_drawn_and_run_again() {
    for (name, row) in [("format-1.json", "427 ± 64"), ("results-1.json", "199.3 ± 0.0")] {
        let desk = Desk::with(&[("results.json", &sample(name))]);
        let (tables, notes) = desk.expect(0, "plot .");
        assert!(tables.contains(row) && !notes.contains("not drawn"), "{tables}{notes}");
        desk.run("run results.json --shard 1/1 --out again");
        let runs = |text: &str| json(text)["runs"].as_array().unwrap().len();
        assert_eq!(runs(&desk.read("again/results.json")), runs(&sample(name)));
    }
}

/// Whatever else in the file this pgsim could not read.
#[test]
fn a_newer_format_is_refused_as_such_and_left_alone() {
    let newer = |name| sample(name).replacen("format = 1", "format = 2\nadded = [{ a = 1 }]", 1);
    let results = r#"{"format": 2, "generator": "pgsim 9.0.0", "runs": "elsewhere"}"#;
    let desk = Desk::with(&[
        ("study.toml", &newer("experiment-1.toml")),
        ("profile.toml", &newer("profile-1.toml")),
        ("results.json", results),
    ]);
    for line in [
        "run study.toml",
        "lab study.toml",
        "bench --hardware profile.toml",
        "plot .",
        "merge . --out merged",
        "run results.json",
    ] {
        desk.assert_refused(line, "format 2");
        desk.assert_refused(line, "newer pgsim");
    }
    desk.assert_refused("run fillfactor --out .", "in format 2; this pgsim reads up to 1");
    assert_eq!((desk.files("").len(), &*desk.read("results.json")), (3, results));
}
