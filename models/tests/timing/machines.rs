use crate::{assert_close, run, try_script};

/// Work that shares nothing, and never waits for memory.
fn counting_tps(flags: &str) -> f64 {
    let script = "SELECT count(*) FROM generate_series(1, 50000);";
    let no_stalls = "--set footprint.code_lines=0 --set footprint.private_lines=0";
    try_script(&format!("-n -M prepared -t 4 {no_stalls} {flags}"), script).unwrap().tps
}

#[test]
fn every_bundled_machine_runs_whatever_its_layout_is_changed_to() {
    for machine in pgsim_models::machines() {
        let line = format!("--hardware {} -S -M prepared -c 24 -j 24 -t 50", machine.name);
        let [small, large] = [(1, 1, 1), (3, 21, 4)].map(|(sockets, cores, threads)| {
            run(&format!(
                "{line} --set hardware.sockets={sockets} --set hardware.cores_per_socket={cores} \
                 --set hardware.threads_per_core={threads}"
            ))
        });
        assert!(small.wait_events["CPU"] <= small.seconds, "{}", machine.name);
        assert!(large.tps > 4.0 * small.tps, "{}: {} {}", machine.name, small.tps, large.tps);
    }
}

#[test]
fn twice_the_clock_does_twice_the_work() {
    let tps = |ghz| counting_tps(&format!("--set hardware.ghz={ghz}"));
    assert_close(tps(0.4) / tps(0.2), 2.0, 3.0);
}

#[test]
fn busy_cores_lose_their_turbo() {
    let machine = "--hardware graviton3 --set hardware.cores_per_socket=8 \
                   --set hardware.turbo_all_cores=0.5 --set hardware.client_round_trip=1us";
    let per_client =
        |clients: u32| counting_tps(&format!("{machine} -c {clients} -j 8")) / f64::from(clients);
    assert_close(per_client(2) / per_client(1), 1.0, 2.0);
    assert_close(per_client(8) / per_client(1), 0.5, 10.0);
}

#[test]
fn remote_clients_wait_for_the_network_and_leave_the_server_its_cores() {
    let latency = |trip| {
        let line = "-t 200 --set hardware.deep_idle_exit=0 --set hardware.client_round_trip";
        run(&format!("{line}={trip}")).latency_ms.mean
    };
    assert_close(latency("3ms") - latency("1ms"), 7.0 * 2.0, 1.0);

    let one_core = "-S -c 8 -j 8 -t 200 --hardware graviton3 --set hardware.cores_per_socket=1";
    let [local, remote] = ["0", "50us"]
        .map(|trip| run(&format!("{one_core} --set hardware.client_round_trip={trip}")));
    assert!(local.wait_events["CPU"] < 0.95 * local.seconds);
    assert_close(remote.wait_events["CPU"], remote.seconds, 1.0);
}
