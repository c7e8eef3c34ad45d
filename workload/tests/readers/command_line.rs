use pgsim_workload::init::{Init, Load, before_run};
use pgsim_workload::psql::{Session, Setup};
use pgsim_workload::{Release, Workload, split_words};

use crate::{assert_refused, assignments, read};

#[test]
fn every_spelling_that_getopt_takes_means_the_same() {
    for line in [
        "-c 4 -T 9 -r -n -M prepared",
        "-c4 -T9 -nrMprepared",
        "-rnc 4 mydb -T9 -M prepared",
        "--client=4 --time 9 --report-per-command --no-vacuum --protocol=prepared",
        "--cl 4 --ti=9 --report-latencies --no --prot prepared -- mydb",
        "-v -c4 -T9 --re -n -Mprepared",
    ] {
        let workload = read(line, &[]).unwrap();
        let names = ["clients", "time", "protocol", "vacuum"].map(|it| format!("pgbench.{it}"));
        let values = names.map(|name| workload.value_of(&name).unwrap());
        assert_eq!(values, ["4", "9", "prepared", "none"], "{line}");
        assert!(workload.report.per_command);
    }
}

#[test]
fn our_exact_names_win_and_pgbench_keeps_its_abbreviations() {
    let workload = read("--init=-s2 --j 3 --js --con --se --post 14 -h there", &[]).unwrap();
    assert_eq!(
        assignments(&workload),
        "init.scale=2 pgbench.jobs=3 pgbench.connect=on postgres=14"
    );
    assert!(workload.report.json);
    assert_eq!(workload.scripts[0].name, "<builtin: select only>");
}

#[test]
fn settings_come_first_and_set_comes_last() {
    let line = "--set conf.work_mem=2MB -L 2.5 -D n=a=b --conf c --random-seed 3 -s 7";
    assert_eq!(
        assignments(&read(line, &[("c", "Work_Mem 1MB")]).unwrap()),
        "conf.work_mem=1MB pgbench.latency_limit=2.5ms var.n=a=b seed=3 pgbench.scale=7 \
         init.scale=7 conf.work_mem=2MB"
    );
}

#[test]
fn only_a_built_in_script_on_its_own_implies_tables() {
    let has_init = |line| read(line, &[("s", "SELECT 1;")]).unwrap().init.is_some();
    assert_eq!(["", "-f s -N", "-f s", "--setup s"].map(has_init), [true, true, false, false]);
}

#[test]
fn dash_d_is_debug_before_17_and_a_database_after() {
    let clients = |line| read(line, &[]).unwrap().value_of("pgbench.clients").map(str::to_owned);
    assert_eq!(clients("--postgres 14 -dc4").as_deref(), Some("4"));
    assert_eq!(clients("-d -c4").as_deref(), Some("4"));
    assert_eq!(clients("-dc4"), None);
}

#[test]
fn flags_without_effect_are_noted_without_their_values() {
    let notes = read("-U ann -p 5433 -q 'password=sesame'", &[]).unwrap().notes;
    assert_eq!(notes.len(), 4);
    assert!(!notes.concat().contains("sesame"));
    assert!(read("--conf c", &[("c", "\n")]).unwrap().notes[0].contains("is empty"));
}

#[test]
fn hardware_is_a_name_or_a_file() {
    let workload =
        read("--hardware big --set hardware=./m.toml", &[("m.toml", "ghz = 3")]).unwrap();
    assert!(workload.hardware_file("big").is_none());
    assert_eq!(&*workload.hardware_file("./m.toml").unwrap().text, "ghz = 3");
}

#[test]
fn questions_are_answered_without_reading_files() {
    let answer = |line| read(line, &[]).unwrap().answer.unwrap();
    assert!(answer("-f missing -?").contains("Usage"));
    assert_eq!(answer("-b list").lines().count(), 3);
    assert_eq!(answer("--show-script tpcb").lines().count(), 11);
}

#[test]
fn mistakes_are_refused_with_a_remedy() {
    for (line, words) in [
        ("--clients 4", "\"--client\""),
        ("-protocol simple -x", "unknown flag \"-x\""),
        ("--pro 1", "--progress, --progress-timestamp, --protocol"),
        ("-c", "needs a value"),
        ("--json=1", "takes no value"),
        ("-t 1 -T 1", "keep one"),
        ("-l --aggregate-interval 2 -T 3", "no multiple"),
        ("-l --aggregate-interval 5 -T 1", "no multiple"),
        ("--progress-timestamp", "add -P"),
        ("-i", "--init="),
        ("-F 90", "--init="),
        ("--init -s 10", "one quoted string"),
        ("--init='-c 4'", "-c in --init"),
        ("--init='-I dx'", "unknown step \"x\""),
        ("--init=--partition-method=hash", "add --partitions"),
        ("--random-seed time", "give a number"),
        ("-b tpcb-lite", "\"tpcb-like\""),
        ("-b se@0", "weight 0"),
        ("-b se@-1", "weight"),
        ("-D 1x=2", "NAME=VALUE"),
        ("-f none.sql", "-f: cannot read \"none.sql\""),
        ("script.sql", "put -f before"),
        ("--hardware none.toml", "cannot read"),
        ("--set work_mem", "NAME=VALUE"),
        ("--trace-for 1", "no trace"),
        ("--trace out --trace-from soon", "not valid"),
        ("--init='-s 1", "never closed"),
    ] {
        assert_refused(read(line, &[]), words);
    }
}

#[test]
fn words_are_split_as_sh_splits_them() {
    let words = split_words("a\\ b '' \"c\\\"\\d\"'$e' \\\n f").unwrap();
    assert_eq!(words, ["a b", "", "c\"\\d$e", "f"]);
}

#[test]
fn a_workload_can_be_shared_between_threads() {
    let workload: Workload = read("", &[]).unwrap();
    let scripts =
        std::thread::scope(|scope| scope.spawn(|| workload.clone()).join()).unwrap().scripts;
    assert_eq!(scripts[0].variables, ["aid", "bid", "delta", "scale", "tid"]);
}

fn init(flags: &str) -> Init {
    read(&format!("--init='{flags}'"), &[]).unwrap().init.unwrap()
}

/// As the statements in each release's pgbench program show.
#[test]
fn each_release_loads_its_tables_in_its_own_way() {
    use Load::*;
    let loads = |flags, release| -> Vec<Load> {
        let steps = init(flags).steps(1, 100, release).into_iter();
        steps.filter(|step| step.sql.starts_with("INSERT")).map(|step| step.load).collect()
    };
    assert_eq!(loads("", Release::V14), [Insert, Insert, Copy]);
    assert_eq!(loads("", Release::V15), [Insert, Insert, CopyFreeze]);
    assert_eq!(loads("", Release::V17), [CopyFreeze; 3]);
    assert_eq!(loads("--partitions 2", Release::V18), [CopyFreeze, CopyFreeze, Copy]);
    assert_eq!(loads("-I dtG", Release::V18), [Insert; 3]);
}

/// What `pgbench -i` would run with these flags, as one file.
fn init_sql(flags: &str, scale: u64, fillfactor: u32, release: Release) -> String {
    init(flags).steps(scale, fillfactor, release).into_iter().map(|step| step.sql + ";\n").collect()
}

#[test]
fn init_flags_shape_the_sql() {
    let sql = init_sql("-i -n --foreign-keys --unlogged --partitions=3", 20_000, 90, Release::V18);
    assert!(sql.contains("aid bigint NOT NULL") && !sql.contains("VACUUM"));
    assert_eq!((sql.matches("FOREIGN KEY").count(), sql.matches("UNLOGGED").count()), (5, 3));
    assert!(sql.contains(
        "CREATE UNLOGGED TABLE pgbench_accounts_2 PARTITION OF pgbench_accounts \
         FOR VALUES FROM (666666668) TO (1333333335) WITH (fillfactor = 90)"
    ));
    assert_eq!((before_run(false).len(), before_run(true).len()), (3, 4));
}

#[test]
fn init_goes_through_the_set_up_reader() {
    for flags in ["", "-I dtGvpf --partitions 2", "--partitions 2 --partition-method HASH"] {
        for release in [Release::V9_5, Release::V18] {
            let sql = init_sql(flags, 3, 80, release);
            let mut session = Session::new(&Setup::from_text("--init", &sql), []);
            let steps = std::iter::from_fn(|| session.next_step().unwrap()).count();
            assert_eq!(steps, sql.lines().count());
        }
    }
}
