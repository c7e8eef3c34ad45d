//! `pgsim lab` without a browser: its server's calls and guards, and the export of the lessons.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::Desk;

const TABLE: &str = "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0);\n";
const UPDATE: &str = "UPDATE t SET v = v + 1 WHERE id = 1;\n";

struct Lab {
    server: Child,
    address: String,
}

impl Drop for Lab {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

fn setup(flags: &str, setup: &str, script: &str) -> Value {
    json!({
        "bench": format!("--setup setup.sql -f script.sql -n {flags}"),
        "set": {"pgbench.clients": "2"},
        "files": {"setup.sql": setup, "script.sql": script},
        "x": {"name": "pgbench.clients", "label": "", "values": ["1", "2"], "labels": []},
        "replicates": 1,
        "charts": [{"metric": "tps", "label": "tps"}],
    })
}

impl Lab {
    fn start(desk: &Desk, flags: &[&str]) -> Self {
        let mut command = Command::new(crate::pgsim());
        command.args(["lab", "--port", "0"]).args(flags).current_dir(&desk.0);
        let (mut server, mut line) =
            (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { server, address: line.split('/').nth(2).unwrap().to_owned() }
    }

    /// The status and the body.
    fn send(&self, request: &str, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut reply) = (TcpStream::connect(&self.address).unwrap(), String::new());
        let rest = format!("connection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        stream.write_all(format!("{request} HTTP/1.1\r\n{headers}\r\n{rest}").as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    fn post(&self, call: &str, body: &Value) -> (u16, String) {
        let headers = format!("host: {}\r\ncontent-type: application/json", self.address);
        self.send(&format!("POST /api/{call}"), &headers, &body.to_string())
    }

    fn call(&self, call: &str, body: &Value) -> Value {
        serde_json::from_str(&self.post(call, body).1).unwrap()
    }

    fn messages(&self, job: &Value) -> Vec<Value> {
        let mut messages = Vec::new();
        loop {
            let reply = self.call("poll", job);
            messages.extend_from_slice(reply["messages"].as_array().unwrap());
            if reply["done"] == true {
                return messages;
            }
        }
    }

    fn run(&self, task: &str, setup: &Value) -> Vec<Value> {
        self.messages(&self.call("start", &json!({"task": task, "setup": setup})))
    }

    #[track_caller]
    fn assert_error(&self, setup: &Value, words: &str) {
        let last = self.run("point", setup).pop().unwrap();
        assert!(last["error"].as_str().is_some_and(|it| it.contains(words)), "{}", last["error"]);
    }
}

#[test]
fn an_answer_is_what_its_command_and_its_experiment_give() {
    let desk = Desk::with(&[("setup.sql", TABLE), ("script.sql", UPDATE)]);
    let (lab, setup) = (Lab::start(&desk, &[]), setup("-T 0.05 -D 'odd=it is $x'", TABLE, UPDATE));
    let answer = lab.run("point", &setup).pop().unwrap()["answer"].take();
    let command = answer["command"].as_str().unwrap().strip_prefix("pgsim ").unwrap();
    assert_eq!(answer["report"], desk.run(command));
    assert_eq!(lab.run("curve", &setup)[1]["point"]["summary"], answer["summary"]);

    desk.write("lab.toml", answer["experiment"].as_str().unwrap());
    desk.run("run lab.toml --out out");
    let results: Value = serde_json::from_slice(&desk.files("out")["results.json"]).unwrap();
    assert_eq!(results["runs"][1]["outcome"]["tps"], answer["summary"]["tps"]);
}

#[test]
fn only_its_own_page_is_answered() {
    let lab = Lab::start(&Desk::with(&[]), &[]);
    let (ours, port) = (&lab.address, lab.address.split_once(':').unwrap().1);
    assert!(ours.starts_with("127.0.0.1:"));
    for (headers, status) in [
        (format!("host: {ours}"), 200),
        (format!("host: localhost:{port}\r\norigin: http://localhost:{port}"), 200),
        (format!("host: elsewhere.example:{port}"), 403),
        (format!("host: {ours}\r\norigin: http://elsewhere.example"), 403),
        (format!("host: {ours}\r\norigin: http://127.0.0.1:1"), 403),
        (format!("host: {ours}\r\norigin: null"), 403),
    ] {
        assert_eq!(lab.send("GET /", &headers, "").0, status, "{headers}");
    }
    let form = format!("host: {ours}\r\ncontent-type: text/plain");
    assert_eq!(lab.send("POST /api/poll", &form, "1").0, 415);
    assert_eq!(lab.post("start", &json!({"task": "dance"})).0, 400);
}

#[test]
fn no_request_reads_or_writes_a_file() {
    let desk = Desk::with(&[("mine.sql", TABLE), ("mine.toml", "format = 1\n"), ("mine.conf", "")]);
    let lab = Lab::start(&desk, &[]);
    let whole_path = format!("\\i {}\n", desk.path("mine.sql").display());
    for include in ["\\i mine.sql\n", "\\ir mine.sql\n", &whole_path] {
        lab.assert_error(&setup("", include, UPDATE), "the lab reads no files");
    }
    for flags in ["-f mine.sql", "-f -", "--conf mine.conf", "--hardware mine.toml"] {
        lab.assert_error(&setup(flags, TABLE, UPDATE), "the lab reads no files");
    }
    lab.assert_error(&setup("--trace out.json", TABLE, UPDATE), "cannot carry out");
    lab.run("point", &setup("-l", TABLE, UPDATE));
    assert_eq!(desk.files("").len(), 3);
    assert_eq!(lab.send("GET /mine.sql", &format!("host: {}", lab.address), "").0, 404);
}

#[test]
fn a_request_is_held_to_limits_and_can_be_cancelled() {
    let desk = Desk::with(&[]);
    let (lab, endless) =
        (Lab::start(&desk, &["--time-limit", "1"]), setup("-T 100000", TABLE, UPDATE));
    let (status, why) = lab
        .post("start", &json!({"task": "point", "setup": setup("", &TABLE.repeat(5000), UPDATE)}));
    assert!(status == 413 && why.contains("size limit"), "{why}");
    lab.assert_error(&endless, "time limit of 1 s");
    lab.assert_error(&setup("", TABLE, "SELECT 1;\nSELEC 2;\n"), "script.sql:2: ");

    let job = lab.call("start", &json!({"task": "point", "setup": endless}));
    lab.call("cancel", &job);
    assert_eq!(lab.messages(&job), [json!({"error": "the run was cancelled"})]);

    if cfg!(target_os = "linux") {
        let crowd = setup(
            "--set conf.max_connections=200000 --set group.many.bench='-c 90000 -f script.sql' -T 1",
            TABLE,
            UPDATE,
        );
        Lab::start(&desk, &["--memory-limit", "64"]).assert_error(&crowd, "memory limit of 64 MB");
    }
}

/// The export runs every check of every claim, and fails if one does not hold.
#[test]
fn every_claim_of_every_lesson_holds() {
    let desk = Desk::with(&[]);
    assert!(desk.run("lab --export class").contains("claims hold"));
    let (data, handouts) = (desk.files("class/data"), desk.files("class/handouts"));
    let page = std::fs::metadata(desk.path("class/index.html")).unwrap().len() as usize;
    assert!(page + data.values().map(Vec::len).sum::<usize>() < 24_000_000);
    let plan = std::fs::read_to_string(desk.path("class/plan.html")).unwrap();
    assert!(plan.contains("A 90-minute class") && handouts.len() == 11);

    let docs = crate::checkout("docs/lessons");
    for (name, text) in handouts {
        assert!(
            std::fs::read(docs.join(&name)).unwrap() == text,
            "{name} is stale: run `just lessons`"
        );
    }
}

#[test]
fn a_lesson_of_ones_own_is_checked_too() {
    let lesson = include_str!("../../lessons/group-commit.toml");
    let untrue = lesson.replace("tps @ 1 < 350", "tps @ 1 > 350");
    let desk = Desk::with(&[
        ("untrue.toml", &untrue),
        ("slip.toml", &lesson.replace("tps @ 1", "tps @ 3")),
    ]);
    assert!(
        desk.expect(1, "lab untrue.toml --export out").1.contains("untrue: tps @ 1 > 350: found")
    );
    desk.assert_refused("lab slip.toml", "slip.toml:");
    desk.assert_refused("lab group-commit --export .", "other files");
    desk.assert_refused("lab grup-commit", "\"group-commit\"");
    desk.assert_refused("lab 11", "from 1 to 10");
}
