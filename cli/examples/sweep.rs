//! A sweep from Rust: what does asynchronous commit gain, and at how many clients?

fn main() -> Result<(), pgsim::Error> {
    let results = pgsim::Experiment::new(["-s", "10", "-M", "prepared", "-t", "50"])
        .set("hardware.wal_disk.flush", "1ms")
        .sweep("pgbench.clients", [1, 4, 16])
        .sweep("conf.synchronous_commit", ["on", "off"])
        .replicates(3)
        .run()?;

    for run in results.runs().iter().filter(|run| run.replicate() == 1) {
        let [clients, commit] =
            ["pgbench.clients", "conf.synchronous_commit"].map(|name| run.value(name).unwrap());
        println!("{clients:>2} clients, {commit:3}: {:6.0} tps", run.report().tps());
    }
    println!("\n{}", results.answer().join("\n"));
    results.save("results/from-rust")
}
