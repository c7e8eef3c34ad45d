//! A trace in Chrome's JSON format, which Perfetto opens.
//!
//! Each process is a thread. Slices on a thread have to nest, so time on a CPU is cut where a
//! statement begins or ends. An arrow is a pair of flow events, each inside a slice.

use std::io::{self, Write};

use pgsim_models::trace::{Kind, Span, State, Statement, Trace};
use serde_json::{Value, json};

use super::abridged;

const LONGEST_NAME: usize = 120;
const GROUPS: [(Kind, &str); 3] = [
    (Kind::Backend, "PostgreSQL backends"),
    (Kind::Background, "PostgreSQL background processes"),
    (Kind::Client, "pgbench"),
];

struct Writer<'a> {
    trace: &'a Trace,
    out: &'a mut dyn Write,
    separator: &'static str,
}

fn micros(nanos: u64) -> f64 {
    nanos as f64 / 1e3
}

pub fn write(trace: &Trace, out: &mut dyn Write) -> io::Result<()> {
    let mut spans = vec![Vec::new(); trace.processes.len()];
    let mut statements = vec![Vec::new(); trace.processes.len()];
    trace.spans.iter().for_each(|it| spans[it.process as usize].push(*it));
    trace.statements.iter().for_each(|it| statements[it.process as usize].push(*it));

    out.write_all(b"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[")?;
    let mut writer = Writer { trace, out, separator: "\n" };
    writer.names()?;
    for (spans, statements) in spans.iter().zip(&statements) {
        writer.track(spans, statements)?;
    }
    for (id, wakeup) in trace.wakeups.iter().enumerate() {
        // A process that was not asleep goes on as it was, and gets no arrow.
        let later = &spans[wakeup.woken as usize];
        let place = later.partition_point(|span| span.to <= wakeup.at);
        let Some([wait, next, ..]) = later.get(place..) else { continue };
        if matches!(wait.state, State::Waiting(it) if trace.wait_events[it] != "CPU:runnable") {
            let flow = |phase, at| json!({"ph": phase, "bp": "e", "id": id + 1, "cat": "wake", "name": "wake", "ts": micros(at)});
            writer.event(wakeup.waker, flow("s", wakeup.at))?;
            writer.event(wakeup.woken, flow("f", next.from))?;
        }
    }
    out.write_all(b"\n]}\n")
}

impl Writer<'_> {
    fn put(&mut self, event: &Value) -> io::Result<()> {
        write!(self.out, "{}{event}", std::mem::replace(&mut self.separator, ",\n"))
    }

    fn event(&mut self, process: u32, mut event: Value) -> io::Result<()> {
        let kind = self.trace.processes[process as usize].kind;
        event["pid"] = GROUPS.iter().position(|it| it.0 == kind).map(|it| it + 1).into();
        // Threads and processes share one range of numbers.
        event["tid"] = (process as usize + GROUPS.len() + 1).into();
        self.put(&event)
    }

    fn names(&mut self) -> io::Result<()> {
        for (pid, (_, name)) in (1..).zip(GROUPS) {
            self.put(
                &json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}),
            )?;
        }
        for (process, it) in (0..).zip(&self.trace.processes).filter(|(_, it)| !it.name.is_empty())
        {
            self.event(
                process,
                json!({"ph": "M", "name": "thread_name", "args": {"name": it.name}}),
            )?;
        }
        Ok(())
    }

    fn slice(&mut self, process: u32, from: u64, to: u64, mut event: Value) -> io::Result<()> {
        event["ph"] = "X".into();
        (event["ts"], event["dur"]) = (micros(from).into(), micros(to - from).into());
        self.event(process, event)
    }

    fn track(&mut self, spans: &[Span], statements: &[Statement]) -> io::Result<()> {
        let mut statements = statements.iter().filter(|it| it.from < it.to).peekable();
        let mut open_until = 0;
        for span in spans {
            let mut from = span.from;
            while from < span.to {
                if let Some(statement) = statements.next_if(|it| it.from <= from) {
                    let name = abridged(&self.trace.texts[statement.text], LONGEST_NAME);
                    let event = json!({"cat": "statement", "name": name});
                    self.slice(span.process, statement.from, statement.to, event)?;
                    open_until = statement.to;
                }
                let next = statements.peek().map_or(u64::MAX, |it| it.from);
                let to = span.to.min(if open_until > from { open_until } else { next });
                self.slice(span.process, from, to, self.describe(span))?;
                from = to;
            }
        }
        Ok(())
    }

    fn describe(&self, span: &Span) -> Value {
        match span.state {
            State::Running(place) => {
                let args = json!({"socket": self.trace.socket(place), "core": place.core});
                json!({"cat": "cpu", "name": "running", "args": args})
            }
            State::Waiting(event) => {
                let name = self.trace.wait_events[event];
                json!({"cat": if name.starts_with("IO:") { "io" } else { "wait" }, "name": name})
            }
        }
    }
}
