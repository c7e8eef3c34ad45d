use pgsim_models::{Failure, Scenario, Start, simulate};
use pgsim_workload::{MemoryFiles, Refusal, Workload, split_words};

use crate::{run, try_run};

#[track_caller]
fn refusal(line: &str, files: &[(&str, &str)]) -> Refusal {
    match try_run(line, files) {
        Err(Failure::Refused(refusal)) => refusal,
        other => panic!("{line}: {other:?}"),
    }
}

#[test]
fn a_slip_is_answered_with_the_nearest_valid_name() {
    let slips = [
        ("--set hardware.sockts=2", "hardware.sockets"),
        ("--set clog_group_update=on", "feature.clog_group_update"),
        ("--set conf.shared_bufers=1GB", "shared_buffers"),
        ("--set hardware.ram=64GiB", "\"GB\""),
        ("--set cache.start=wram", "\"warm\""),
        ("--hardware xeon-e7-8-sockets", "xeon-e7-8-socket"),
    ];
    for (line, nearest) in slips {
        assert!(refusal(line, &[]).remedy.contains(nearest), "{line}");
    }
}

#[test]
fn what_could_not_run_is_refused_by_name() {
    let lines = [
        ("-c 0", "pgbench.clients"),
        ("-c 101", "max_connections"),
        ("--set hardware.sockets=0", "hardware.sockets"),
        ("--set cost.parse=NaN", "cost.parse"),
        ("--set conf.shared_buffers=100GB", "shared_buffers"),
    ];
    for (line, name) in lines {
        assert!(refusal(line, &[]).message.contains(name), "{line}");
    }
}

#[test]
fn a_profile_is_its_base_with_the_figures_it_gives() {
    let profile = "format = 1\nbase = \"xeon-e7-8-socket\"\n[hardware]\nghz = 3\nwal_disk.flush = { value = \"2ms\", source = \"measured\" }";
    let from_file = try_run("--hardware my.toml", &[("my.toml", profile)]).unwrap();
    let from_flags =
        run("--hardware xeon-e7-8-socket --set hardware.ghz=3 --set hardware.wal_disk.flush=2ms");
    assert_eq!(from_file.tps, from_flags.tps);

    let slip = refusal("--hardware my.toml", &[("my.toml", "[hardware]\n\nghzz = 3")]);
    assert!(slip.to_string().starts_with("my.toml:3: unknown parameter"), "{slip}");
    assert!(refusal("--hardware my.toml", &[("my.toml", "format = 2")]).remedy.contains("newer"));
}

#[test]
fn a_shared_start_gives_what_a_start_of_its_own_would() {
    let scenario = |flags: &str| {
        let words = split_words(&format!("-s 2 --age 3000 -t 200 {flags}")).unwrap();
        Scenario::new(&Workload::read(&words, &MemoryFiles::new()).unwrap(), &[]).unwrap()
    };
    let first = scenario("");
    let other = scenario(
        "-c 8 -j 2 --hardware xeon-e7-8-socket --set feature.clog_group_update=off --warmup 0.01 \
         --set feature.clog_buffers=16",
    );
    assert_eq!(first.start_key(), other.start_key());
    assert_ne!(first.start_key(), scenario("--set init.fillfactor=90").start_key());
    assert_ne!(first.start_key(), scenario("--set conf.commit_delay=100").start_key());
    let shared = Start::prepare(&first, &mut |_| {}).unwrap();
    for scenario in [&other, &first] {
        assert_eq!(shared.clone().run(scenario, &mut |_| {}), simulate(scenario, &mut |_| {}));
    }
    assert_eq!(shared.run(&other, &mut |_| {}), simulate(&other, &mut |_| {}));
}
