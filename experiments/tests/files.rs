//! Experiment files: what is read, and how what is wrong is refused.

use pgsim_experiments::{Experiment, Sweep, bundled};
use pgsim_workload::{MemoryFiles, Refusal, SourceFile};

const HEAD: &str =
    "bench = '-T 1'\n[sweep]\npgbench.clients = [1, 2]\ninit.fillfactor = [100, 90]\n";

fn read(text: &str) -> Result<Experiment, Refusal> {
    Experiment::read("study", &SourceFile::decode("study.toml", text.as_bytes())?)
}

#[track_caller]
fn assert_refused(text: &str, line: u32, words: &str) {
    let refusal = read(text).unwrap_err().to_string();
    assert!(refusal.starts_with(&format!("study.toml:{line}: ")), "{refusal}");
    assert!(refusal.contains(words), "{refusal}");
}

#[test]
fn every_bundled_experiment_is_read_and_described() {
    for bundled in bundled::ALL {
        assert!(!bundled.read().unwrap().description.is_empty());
    }
}

#[test]
fn a_file_from_windows_is_read_and_titled_by_its_name() {
    let text = format!("\u{feff}{HEAD}").replace('\n', "\r\n");
    assert_eq!(read(&text).unwrap().title, "study");
}

#[test]
fn a_misspelt_name_gets_its_line_and_the_nearest() {
    assert_refused("bench = ''\nreplicas = 3", 2, "\"replicates\"");
    let plot = |lines: &str| format!("{HEAD}[[plot]]\n{lines}");
    assert_refused(&plot("y = 'tps'\nserie = 'x'"), 7, "\"series\"");
    assert_refused(&plot("y = [\n'tps',\n'latency_ms.p98']"), 8, "\"latency_ms.p9");
    assert_refused(&plot("y = 'tps'\nx = 'clients'"), 7, "\"pgbench.clients\"");
    assert_refused(&plot("y = 'tps'\nkind = 'line'"), 7, "\"lines\"");
    assert_refused(&plot("y = 'tps'\nonly = { init.fillfactor = 91 }"), 7, "\"90\"");
}

#[test]
fn a_newer_format_is_refused_before_its_unknown_keys() {
    assert_refused("novelty = 1\nformat = 2", 2, "newer pgsim");
}

#[test]
fn what_cannot_be_meant_is_refused() {
    assert_refused("title = 'no bench'", 1, "\"bench\" is missing");
    assert_refused("title = 'a'\nbench\u{a0}= ''", 2, "no-break space");
    assert_refused("bench = ''\nreplicates = 0", 2, "from 1");
    assert_refused("bench = ''\n[set]\nconf.shared_buffers = 32GB", 3, "quotes");
    assert_refused("bench = ''\n[set]\npgbench.clients = [1, 2]", 3, "[sweep]");
    assert_refused(&format!("{HEAD}'pgbench.clients' = [4]"), 5, "twice");
    assert_refused(&format!("{HEAD}pgbench.jobs = []"), 5, "no values");
    assert_refused(&format!("{HEAD}conf.fsync = [true, 'on']"), 5, "twice");
    assert_refused(&format!("{HEAD}seed = [1, 2]"), 5, "replicates");
    assert_refused(&format!("{HEAD}[set]\npgbench.clients = 4"), 3, "both set and swept");
    assert_refused(&format!("{HEAD}[[plot]]\ny = 'tps'\nname = '../up'"), 7, "cannot be named");
    assert_refused(&format!("{HEAD}[[plot]]\ny = 'cpu'\ny_scale = 'log'"), 7, "does not apply");
    let points = "[[plot.points]]\nlabel = 'a'\nsource = 'b'\nx = [1, 2]\ny = [3]";
    assert_refused(&format!("{HEAD}[[plot]]\ny = 'tps'\n{points}"), 11, "one y");
}

#[test]
fn what_is_wrong_about_time_targets_and_labels_is_refused() {
    let add = |lines: &str| format!("{HEAD}{lines}");
    assert_refused(&add("[[plot]]\nx = 'time'\ny = 'relations.t.pages'"), 7, "unknown metric");
    assert_refused(&add("[[plot]]\nx = 'time'\ny = 'cpu'"), 7, "wait_events");
    assert_refused(&add("[[plot]]\nx = 'time'\ny = 'tps'\nsmooth = '1mins'"), 8, "\"min\"");
    assert_refused(&add("[[plot]]\ny = 'tps'\nsmooth = 5"), 7, "does not apply");
    assert_refused(&add("[[target]]\ny = 'tps'\nsmallest = 'pgbench.clients'"), 5, "one bound");
    assert_refused(&add("[labels]\npgbench.clients = ['one']"), 6, "2 values have 1 labels");
    assert_refused(&add("[[event]]\nat = 1"), 5, "[event.NAME]");
    read(&add("[[plot]]\nx = 'time'\ny = 'groups.g.wait_events.CPU'")).unwrap();
}

#[test]
fn what_is_wrong_about_ranges_links_and_variants_is_refused() {
    let add = |lines: &str| format!("{HEAD}{lines}");
    assert_refused(&add("var.n = { from = 1, to = 9, stp = 2 }"), 5, "\"step\"");
    assert_refused(&add("var.n = { from = 0, to = 9, factor = 2 }"), 5, "above 0");
    let linked = |names: &str| format!("together = [{names}]\n{HEAD}var.n = [1, 2, 3]");
    assert_refused(&linked("'pgbench.clients', 'var.m'"), 1, "\"var.n\"");
    assert_refused(&linked("'pgbench.clients', 'var.n'"), 4, "2 values");
    assert_refused(&add("[variant.a]\ninit.fillfactor = 80"), 6, "both set by a variant and swept");
    assert_refused(&add("[[variant]]\nflags = '-S'"), 5, "[variant.NAME]");
    assert_refused("[variant.a]\nbench = '-S'\n[variant.b]", 1, "\"bench\" is missing");
    assert_refused(&format!("compare = 'fillfactor'\n{HEAD}"), 1, "\"init.fillfactor\"");
    assert_refused("bench = ''\n[[plot]]\nkind = 'heat'\ny = 'tps'", 4, "two axes");
}

#[test]
fn ranges_that_are_too_long_together_are_refused_as_they_are_read() {
    let axes: String =
        (0..50).map(|n| format!("var.a{n} = {{ from = 1, to = 700000 }}\n")).collect();
    assert_refused(&format!("{HEAD}{axes}"), 7, "more than 2000000 values");
}

/// The points that a plot gets from a file.
fn measured(csv: &str) -> Result<(Vec<String>, Vec<f64>), Refusal> {
    let experiment = read(&format!("{HEAD}[[plot]]\ny = 'tps'\npoints = [{{ file = 'm.csv' }}]"))?;
    let files = MemoryFiles::new().with("m.csv", csv);
    let points =
        Sweep::new(experiment, &files, &[], &files)?.plan().plots.remove(0).points.remove(0);
    Ok((points.x, points.y))
}

#[test]
fn measured_points_are_the_same_however_a_spreadsheet_saves_them() {
    for csv in [
        "pgbench.clients,tps\n1,1450.5\n2,31000\n",
        "\u{feff}sep=;\r\nx;y\r\n1;1450,5\r\n2;31000\r\n;\r\n",
        "Run of May\n\n\tTPS\t x \t\n\t1450.5\t1\t\n\n\t3.1E+04\t2\t\n",
        "\"x\",\"y\",who\n# by hand\n\"1\",\"1450,5\",\"a, b\"\n2.0,31000,",
    ] {
        assert_eq!(measured(csv).unwrap(), (vec!["1".into(), "2".into()], vec![1450.5, 31000.0]));
    }
    for (csv, words) in [
        ("x,y\n\n1,\"31,000\"", "m.csv:3: \"31,000\" under y may be a fraction or thousands"),
        ("x;y\n1;31.000", "may be a fraction or thousands"),
        ("x,y\n1,31,000", "m.csv:2: this line has 3 values under 2 headings"),
        ("x,y\n1,n/a", "is no number"),
        ("title\nx;latency\n1;2", "m.csv:2: no column holds tps"),
        ("x,y\n,\n", "no points"),
    ] {
        assert!(measured(csv).unwrap_err().to_string().contains(words), "{csv}");
    }
}
