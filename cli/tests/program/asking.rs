//! The ways to ask for a sweep.

use crate::Desk;

const PAUSE: &str = "\\set us random(900, 1100) * :ms\n\\sleep :us us";
const VARIANTS: &str = r#"
title = "=<b>\"R&D\", it's</b>"
bench = "-n -f pause.sql -t 20"
replicates = 3
together = ["pgbench.clients", "pgbench.jobs"]

[set]
var.ms = 2

[sweep]
pgbench.clients = { from = 1, to = 4, factor = 2 }
pgbench.jobs = [1, 1, 2]

[variant.plain]

[variant."=<i>\"a&b\", c|d"]
var.ms = 1

[variant.twice]
bench = "-n -f twice.sql -t 20"

[[plot]]
name = "tps"
y = "tps"

[[plot.points]]
file = "measured.csv"
"#;

fn desk() -> Desk {
    Desk::with(&[
        ("study.toml", VARIANTS),
        ("pause.sql", PAUSE),
        ("twice.sql", &format!("{PAUSE}\n{PAUSE}")),
        ("measured.csv", "variant,pgbench.clients,tps\nplain,1,490\nplain,3,1450\ntwice,1,240\n"),
    ])
}

/// The first `count` cells of each line, none of which has a comma.
fn columns(csv: &str, count: usize) -> Vec<String> {
    csv.lines().map(|line| line.split(',').take(count).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_sweep_needs_no_file() {
    let desk = desk();
    let line = "bench -n -f pause.sql -j 2 -t 5 --sweep pgbench.clients=2..8:x2 --sweep=var.ms=1,2 --out o";
    let plan = desk.run(&format!("{line} --dry-run"));
    assert!(
        plan.contains("6 are to do") && plan.contains("Estimated time") && !desk.path("o").exists()
    );
    desk.run(line);
    let expected = ["pgbench.clients var.ms", "2 1", "2 2", "4 1", "4 2", "8 1", "8 2"];
    assert_eq!(columns(&desk.read("o/results.csv"), 2), expected);
    assert!(desk.run(&format!("{line} --dry-run")).contains("6 are stored and 0"));

    let alone = desk.run("bench -n -f pause.sql -j 2 -t 5 -c 8 -D ms=2 --json");
    let [alone, swept] =
        [alone, desk.read("o/results.json")].map(|it| it.parse::<serde_json::Value>().unwrap());
    assert_eq!(alone, swept["runs"][5]["outcome"]);

    desk.assert_refused("bench -t 1 --out o", "add --sweep");
    desk.assert_refused("bench --sweep pgbench.client=1,2", "\"pgbench.clients\"");
    desk.assert_refused("bench --sweep pgbench.clients=1,101 --dry-run", "max_connections");
}

#[test]
fn variants_differ_in_anything_and_their_names_stay_text() {
    let desk = desk();
    let mail = desk.run("run study.toml --out o --markdown");
    let csv = desk.read("o/results.csv");
    assert!(csv.starts_with("pgbench.clients,pgbench.jobs,variant,replicate,seed,"));
    assert!(csv.contains("\n4,2,\"'=<i>\"\"a&b\"\", c|d\",3,"), "{csv}");
    let results: serde_json::Value = desk.read("o/results.json").parse().unwrap();
    // Half the sleep is twice the pace, and twice the sleep is half of it.
    for (comparison, expected) in [(0, 100.0), (1, -50.0)] {
        let change = results["comparisons"][comparison]["change_percent"].as_f64().unwrap();
        assert!((change / expected - 1.0).abs() < 0.1, "{change}");
    }
    let (page, plot) = (desk.read("o/report.html"), desk.read("o/tps.svg"));
    assert!(
        [&page, &plot, &mail]
            .iter()
            .all(|text| !text.replace("\\<", "").contains("<i>") && text.contains("R"))
    );
    assert!(page.contains("<h1>=&lt;b&gt;&quot;R&amp;D&quot;, it's&lt;/b&gt;</h1>"));
    assert!(page.find("Answer") < page.find("<img") && plot.contains("Measured, twice"));
    assert!(mail.contains("| =\\<i>\"a\\&b\", c\\|d |"), "{mail}");

    desk.run(
        "run study.toml --out few --set pgbench.clients=4 --set variant=twice,plain --replicates 1",
    );
    assert_eq!(columns(&desk.read("few/results.csv"), 3)[1..], ["4 2 twice", "4 2 plain"]);
    let two = "run study.toml --dry-run --set 'variant==<i>\"a&b\", c|d,plain'";
    assert!(desk.run(two).contains("18 are to do"));
    desk.assert_refused(
        "run study.toml --set pgbench.clients=3,5,6",
        "\"pgbench.jobs\" moves with",
    );
    desk.write("measured.csv", "x,y\n1,2\n2,many\n");
    desk.assert_refused("run study.toml", "measured.csv:3: ");
}

#[test]
fn stored_results_run_again_without_their_files() {
    let (desk, elsewhere) = (desk(), Desk::with(&[]));
    desk.run("run study.toml --out o");
    elsewhere.write("results.json", &desk.read("o/results.json"));
    elsewhere.run("run results.json --out o");
    assert!(elsewhere.files("o") == desk.files("o"));
}

#[cfg(unix)]
#[test]
fn a_folder_s_name_stays_one_word_in_the_batch_script() {
    let desk = desk();
    let out = "=<a> \"b\" & $(c), it`s";
    let scripts =
        desk.run(&format!("run study.toml --slurm --tasks 3 --dry-run --out '{out}' -- --time=5"));
    assert!(
        scripts.contains("#SBATCH --array=1-3") && scripts.contains("sbatch --time=5 shard.sh")
    );
    let place = scripts.lines().find_map(|line| line.strip_prefix("cd ")).unwrap();
    let echoed =
        std::process::Command::new("sh").args(["-c", &format!("printf %s {place}")]).output();
    assert!(String::from_utf8(echoed.unwrap().stdout).unwrap().contains(&format!("/{out}/slurm/")));
}

/// One client's commit waits for one flush, so what not waiting gains hangs on the flush time.
#[test]
fn a_conclusion_that_hangs_on_an_assumption_is_found_out() {
    let study = |plausible: &str| {
        format!(
            "bench = '-N -t 30'\nreplicates = 2\ntogether = ['hardware.ghz', 'conf.synchronous_commit']\n\
             [sweep]\nhardware.ghz = [2.3, 1.15]\nconf.synchronous_commit = ['on', 'off']\n\
             [set]\nhardware.wal_disk.flush = '5ms'\n[plausible]\n{plausible}\n[[plot]]\ny = 'tps'"
        )
    };
    let desk = Desk::with(&[
        ("firm.toml", &study("")),
        ("frail.toml", &study("hardware.wal_disk.flush = ['1us', '9ms']")),
    ]);
    let answer =
        |name: &str| desk.run(&format!("run {name} --sensitivity --out o")).replace('\n', " ");
    let plan = answer("firm.toml --dry-run");
    let most = plan.split_once("adds up to ").unwrap().1.split(' ').next().unwrap();
    assert!(answer("firm.toml").contains("the conclusion survives"));
    let trials = desk.read("o/sensitivity.jsonl").lines().count() - 1;
    assert!((trials..4 * trials).contains(&most.replace(',', "").parse().unwrap()), "{plan}");
    let frail = answer("frail.toml");
    assert!(
        frail.contains("does not survive 1 of")
            && frail.contains("with hardware.wal_disk.flush = 1us"),
        "{frail}"
    );
}

#[test]
fn a_rate_that_the_server_cannot_deliver_is_past_the_knee() {
    let desk = Desk::with(&[("slow.sql", "SELECT pg_sleep(0.01);")]);
    let answer = desk.run("bench -n -f slow.sql -c 2 -T 20 --sweep pgbench.rate=50,100,1000");
    assert!(answer.contains("it saturates near 19"), "two clients do under 200 a second: {answer}");
}
