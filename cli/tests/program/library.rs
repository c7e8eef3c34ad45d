//! The library gives what the program gives.

use pgsim::{ErrorKind, Experiment};

use crate::Desk;

#[test]
fn a_sweep_from_rust_writes_what_the_program_writes() {
    let desk = Desk::with(&[]);
    desk.run("bench -S -t 20 --sweep pgbench.clients=1,4 --replicates 2 --out program");
    let experiment = Experiment::new(["-S", "-t", "20"]).sweep("pgbench.clients", [1, 4]);
    let results = experiment.replicates(2).jobs(3).run().unwrap();
    results.save(desk.path("library")).unwrap();
    assert!(desk.files("library") == desk.files("program"));
    assert_eq!(results.to_csv(), desk.read("program/results.csv"));

    let last = &results.runs()[3];
    assert_eq!((last.value("pgbench.clients"), last.replicate()), (Some("4"), 2));
    let alone = pgsim::bench(["-S", "-t20", "-c4", "--random-seed", &last.seed().to_string()]);
    assert_eq!(alone.unwrap().to_json(), last.report().to_json());

    let stored = Experiment::named(desk.path("library/results.json").to_str().unwrap());
    let again = stored.sweep("pgbench.clients", [3]).set("pgbench.transactions", 7).run().unwrap();
    assert_eq!(again.runs()[1].report().transactions(), 21);
}

#[test]
fn what_the_program_refuses_the_library_refuses() {
    let plain = || Experiment::new(["-S"]);
    for (experiment, words) in [
        (plain().sweep("pgbench.client", [1]), "\"pgbench.clients\""),
        (plain().sweep("pgbench.clients", [0; 0]), "no values"),
        (plain().replicates(0), "from 1 to"),
        (Experiment::named("fillfacter"), "\"fillfactor\""),
    ] {
        let error = experiment.run().unwrap_err();
        assert!(error.kind() == ErrorKind::Refused && error.to_string().contains(words), "{error}");
    }
    let desk = Desk::with(&[("mine.txt", "")]);
    assert_eq!(plain().run().unwrap().save(desk.path("")).unwrap_err().kind(), ErrorKind::Refused);
}
