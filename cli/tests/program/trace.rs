//! `bench --trace`, `--deadlocks` and `--explain`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::Desk;

const CROWD: &str = "bench --init='-s 2' -M prepared -c 12 -j 3 -T 0.02 --json \
                     --set hardware.sockets=1 --set hardware.cores_per_socket=2";

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn events(desk: &Desk) -> Vec<Value> {
    let trace = json(&std::fs::read_to_string(desk.path("t.json")).unwrap());
    trace["traceEvents"].as_array().unwrap().clone()
}

/// A slice's start and end, in nanoseconds.
fn extent(event: &Value) -> (i64, i64) {
    let nanos = |key| event[key].as_f64().map_or(0, |micros| (micros * 1e3).round() as i64);
    (nanos("ts"), nanos("ts") + nanos("dur"))
}

#[test]
fn watching_changes_no_result() {
    let desk = Desk::with(&[]);
    let mut watched =
        json(&desk.run(&format!("{CROWD} --trace t.json --deadlocks d.dot --explain")));
    assert!(watched.as_object_mut().unwrap().remove("explain").is_some());
    assert_eq!(watched, json(&desk.run(CROWD)));
}

#[test]
fn a_trace_never_replaces_an_input() {
    let desk = Desk::with(&[("q.sql", "SELECT 1;")]);
    desk.assert_refused("bench -n -f q.sql --trace ./q.sql", "one of the run's inputs");
    assert_eq!(desk.read("q.sql"), "SELECT 1;");
}

/// The rules of the Trace Event Format: slices of a thread nest, and a flow has a start and a later
/// end with one id, each inside a slice.
#[test]
fn a_trace_keeps_to_its_format_and_agrees_with_the_report() {
    let desk = Desk::with(&[]);
    let outcome = json(&desk.run(&format!("{CROWD} --trace t.json")));
    let events = events(&desk);
    let of_phase = |phase: &'static str| events.iter().filter(move |event| event["ph"] == phase);
    let thread = |event: &Value| (event["pid"].as_u64().unwrap(), event["tid"].as_u64().unwrap());
    let names = of_phase("M").filter(|event| event["name"] == "thread_name");
    let names: BTreeMap<_, _> =
        names.map(|it| (thread(it), it["args"]["name"].as_str().unwrap())).collect();
    assert_eq!(names.values().filter(|name| name.starts_with("client ")).count(), 12);

    let (mut open, mut seconds) = (BTreeMap::<_, Vec<i64>>::new(), BTreeMap::<&str, f64>::new());
    let mut leaves = BTreeMap::<_, Vec<(i64, i64)>>::new();
    for slice in of_phase("X") {
        let ((from, to), ends) = (extent(slice), open.entry(thread(slice)).or_default());
        ends.retain(|end| *end > from);
        assert!(from < to && ends.iter().all(|end| to <= *end), "{slice}");
        ends.push(to);
        if slice["cat"] != "statement" {
            leaves.entry(thread(slice)).or_default().push((from, to));
            if names[&thread(slice)].starts_with("client ") {
                let name = slice["name"].as_str().filter(|name| *name != "running");
                *seconds.entry(name.unwrap_or("CPU")).or_default() += (to - from) as f64 / 1e9;
            }
        }
    }
    assert!(leaves.values().all(|it| it.windows(2).all(|pair| pair[0].1 == pair[1].0)), "no gaps");
    for (name, reported) in
        outcome["wait_events"].as_object().unwrap().iter().filter(|it| it.0 != "Idle")
    {
        let traced = seconds.get(name.as_str()).unwrap_or(&0.0);
        assert!((traced - reported.as_f64().unwrap()).abs() < 1e-6, "{name}: {traced}, {reported}");
    }
    let commits = of_phase("X").filter(|slice| slice["name"].as_str().unwrap().starts_with("END"));
    assert_eq!(outcome["transactions"], commits.count());
    assert!(of_phase("X").any(|slice| slice["cat"] == "io"));

    assert!(of_phase("s").count() > 100 && of_phase("s").count() == of_phase("f").count());
    for (start, end) in of_phase("s").zip(of_phase("f")) {
        assert!(
            start["id"] == end["id"] && extent(start) < extent(end) && thread(start) != thread(end)
        );
        for flow in [start, end] {
            let at = extent(flow).0;
            assert!(
                leaves[&thread(flow)].iter().any(|(from, to)| (*from..*to).contains(&at)),
                "{flow}"
            );
        }
    }
}

#[test]
fn a_trace_stays_in_its_window_and_a_refused_run_keeps_the_old_file() {
    let desk = Desk::with(&[]);
    desk.run(&format!("{CROWD} --warmup 0.01 --trace t.json --trace-from 0.005 --trace-for 0.002"));
    let slices: Vec<_> = events(&desk).iter().filter(|it| it["ph"] == "X").map(extent).collect();
    assert_eq!(slices.iter().map(|it| it.0).min(), Some(5_000_000));
    assert_eq!(slices.iter().map(|it| it.1).max(), Some(7_000_000));

    let before = events(&desk);
    desk.assert_refused("bench -c 5000 --trace t.json", "too many clients");
    assert_eq!(events(&desk), before);
    desk.assert_refused("bench --trace nowhere/t.json", "cannot write");
}

#[test]
fn an_explanation_accounts_for_the_median_and_the_slowest() {
    for pool in [0, 4] {
        let outcome =
            json(&Desk::with(&[]).run(&format!("{CROWD} --explain --set pgbench.pool={pool}")));
        let sum =
            |map: &Value| map.as_object().unwrap().values().filter_map(Value::as_f64).sum::<f64>();
        for (explained, figure) in outcome["explain"].as_array().unwrap().iter().zip(["p50", "max"])
        {
            let (latency, steps) =
                (explained["latency_ms"].as_f64().unwrap(), explained["steps"].as_array().unwrap());
            assert!((latency / outcome["latency_ms"][figure].as_f64().unwrap() - 1.0).abs() < 0.03);
            assert_eq!(steps.len(), 7, "BEGIN, three updates, a select, an insert and END");
            assert_eq!(steps[6]["wal"]["Transaction/COMMIT"], 1);
            let mut end = 0.0;
            for step in steps {
                let [start, ms] = ["start_ms", "ms"].map(|key| step[key].as_f64().unwrap());
                assert!(
                    start >= end && (sum(&step["cpu"]) + sum(&step["waits"]) - ms).abs() < 1e-6,
                    "{step}"
                );
                end = start + ms;
            }
            assert!(end <= latency);
        }
    }
    assert!(Desk::with(&[]).run("bench -t 3 --explain").contains("The slowest transaction"));
}

#[test]
fn a_deadlock_is_drawn_as_a_cycle() {
    let script = "BEGIN;\nUPDATE t SET v = 1 WHERE id = :client_id;\n\\sleep 10 ms\n\
                  UPDATE \"t\" SET v = 2 WHERE id = (:client_id + 1) % 3;\nCOMMIT;\n";
    let setup =
        "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (0,0), (1,0), (2,0);";
    let desk = Desk::with(&[("ring.sql", script), ("setup.sql", setup)]);
    let outcome = json(
        &desk.run("bench --setup setup.sql -f ring.sql -n -c 3 -t 1 --json --deadlocks d.dot"),
    );
    assert_eq!(outcome["deadlock_failures"], 1);
    let dot = std::fs::read_to_string(desk.path("d.dot")).unwrap();
    for (from, to) in [(0, 1), (1, 2), (2, 0)] {
        assert!(
            dot.contains(&format!("d1_{from} -> d1_{to} [label=\"ShareLock on transaction")),
            "{dot}"
        );
    }
    assert_eq!(
        [" -> ", "rolled back", r#"UPDATE \"t\""#].map(|it| dot.matches(it).count()),
        [3, 1, 3]
    );
}
