//! Stored results: the two files, and the folder that holds them.

use std::fs;

use pgsim_experiments::plot::{Kind, Plot};
use pgsim_experiments::{Axis, Folder, Inputs, Metric, Results, Run};
use pgsim_models::Outcome;

/// Two values of one axis, twice each. The second value is 10% faster on either seed, and waits.
fn results(plot: &str) -> Results {
    let values = ["-1", "=1+1, \"x\""].map(str::to_owned);
    let run = |value: usize, replicate: u32, tps: f64| {
        let mut outcome = Outcome { tps, ..Outcome::default() };
        outcome.wait_events.extend((value == 1).then(|| ("Lock:tuple".to_owned(), 0.1 + 0.2)));
        Run::new(vec![values[value].clone()], replicate, replicate.into(), &outcome)
    };
    let y = vec![Metric::at("tps")];
    Results {
        runs: vec![run(0, 1, 100.0), run(0, 2, 300.0), run(1, 1, 110.0), run(1, 2, 330.0)],
        axes: vec![Axis { name: "var.v".into(), values: values.to_vec(), ..Axis::default() }],
        plots: vec![Plot { name: plot.into(), kind: Kind::Change, y, ..Plot::default() }],
        ..Results::new("A study", "", Inputs { replicates: 2, ..Inputs::default() })
    }
}

#[test]
fn the_csv_has_a_row_a_run_and_no_formula() {
    let text = results("a").to_csv();
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    let column = |name: &str| -> Vec<&str> {
        let index = header.iter().position(|heading| heading == name).unwrap();
        rows.iter().map(|row| &row[index]).collect()
    };
    assert!(text.starts_with("var.v,replicate,seed,"));
    assert_eq!(column("var.v")[1..3], ["-1", "'=1+1, \"x\""]);
    assert_eq!(column("tps"), ["100.0", "300.0", "110.0", "330.0"]);
    assert_eq!(column("wait_events.Lock:tuple")[1..3], ["0", "0.30000000000000004"]);
}

#[test]
fn a_change_pairs_replicates_and_so_cancels_what_the_seed_adds() {
    let rows = results("a").table().rows;
    assert_eq!(rows[0][1], "200 ± 141");
    assert_eq!([&rows[0][3], &rows[1][3]], ["", "+10.0 ± 0.0"]);
}

#[test]
fn results_come_back_to_the_last_digit() {
    let json = results("a").to_json();
    assert_eq!(Results::from_json(&json).unwrap().to_json(), json);
}

#[test]
fn damaged_and_newer_results_are_refused() {
    let json = results("a").to_json();
    for (from, to) in [
        ("\"format\": 1", "\"format\": 2"),
        ("\"replicates\": 2", "\"replicates\": 0"),
        ("\"replicates\": 2", "\"replicates\": 3"),
        ("\"name\": \"a\"", "\"name\": \"../a\""),
        ("\"-1\"", "\"7\""),
    ] {
        assert!(Results::from_json(&json.replacen(from, to, 1)).is_err(), "{to}");
    }
}

#[test]
fn results_that_a_windows_shell_has_saved_open() {
    let (folder, json) = (tempfile::tempdir().unwrap(), results("a").to_json());
    let marked = format!("\u{feff}{}", json.replace('\n', "\r\n"));
    for bytes in [marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), marked.into_bytes()] {
        fs::write(folder.path().join("results.json"), bytes).unwrap();
        assert_eq!(Folder::open(folder.path()).unwrap().1.to_json(), json);
    }
}

#[test]
fn a_folder_that_is_not_ours_is_refused() {
    for name in ["results.json", "report.html"] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(name), "{\"format\": 1}").unwrap();
        assert!(Folder::claim(folder.path()).is_err());
        assert!(Folder::claim(&folder.path().join(name)).is_err());
    }
}

#[test]
fn new_results_replace_our_old_plots_and_nothing_else() {
    let parent = tempfile::tempdir().unwrap();
    let path = parent.path().join("new/folder");
    Folder::claim(&path).unwrap().store(&results("old")).unwrap();
    for name in ["old.png", "mine.png"] {
        fs::write(path.join(name), "").unwrap();
    }
    Folder::claim(&path).unwrap().store(&results("new")).unwrap();
    assert!(!path.join("old.png").exists() && path.join("mine.png").exists());
    assert_eq!(Folder::open(&path).unwrap().1.plots[0].name, "new");
    assert_eq!(Folder::open(&path.join("earlier/1")).unwrap().1.plots[0].name, "old");
    assert!(path.join("earlier/1/old.png").exists());
}

#[test]
fn a_folder_has_one_user_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let first = Folder::claim(folder.path()).unwrap();
    assert!(Folder::claim(folder.path()).unwrap_err().message.contains("in use"));
    drop(first);
    drop(Folder::claim(folder.path()).unwrap());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

/// The sample is as the first release of the format wrote it, and must never be written again.
#[test]
fn results_of_format_1_still_open() {
    let results = Results::from_json(include_str!("samples/format-1.json")).unwrap();
    assert_eq!(results.table().rows[1][..3], ["2", "427 ± 64", "3.98 ± 0.21"]);
    assert!(results.answer().findings[0].contains("2 clients against 1 client"));
    assert_eq!(results.to_csv().lines().count(), 5);
}
