//! The workers that are running, and what each has said so far.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use super::worker::Request;

/// A page has two. One more than this stops the oldest.
const MOST_JOBS: usize = 8;
const MOST_OUTPUT: u64 = 64 << 20;
/// A poll with nothing to report returns after this long.
const POLL: Duration = Duration::from_secs(2);
/// A job that nobody has asked about for this long has lost its page.
const FORGOTTEN: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub megabytes: u64,
}

struct Progress {
    /// Lines of JSON that the page has yet to fetch.
    unread: Vec<String>,
    /// Why the worker is to be stopped.
    verdict: Option<String>,
    is_output_over: bool,
    is_done: bool,
    last_poll: Instant,
}

struct Job {
    progress: Mutex<Progress>,
    changed: Condvar,
}

pub struct Jobs {
    limits: Limits,
    /// With the number of the latest.
    running: Mutex<(u64, BTreeMap<u64, Arc<Job>>)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Job {
    fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut lock(&self.progress));
        self.changed.notify_all();
    }

    fn stop(&self, why: &str) {
        self.update(|it| it.verdict = it.verdict.take().or(Some(why.to_owned())));
    }

    fn wait(&self, most: Duration, until: impl Fn(&Progress) -> bool) -> MutexGuard<'_, Progress> {
        let waited = self.changed.wait_timeout_while(lock(&self.progress), most, |it| !until(it));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn collect(&self, output: ChildStdout) {
        let (mut output, mut line) = (BufReader::new(output.take(MOST_OUTPUT)), String::new());
        // A worker that is stopped may leave half a line.
        while output.read_line(&mut line).is_ok() && line.ends_with('\n') {
            self.update(|it| it.unread.push(std::mem::take(&mut line)));
        }
        if output.get_ref().limit() == 0 {
            self.stop("the results are too large for the lab\n  help: use fewer clients or tables");
        }
        self.update(|it| it.is_output_over = true);
    }

    /// Sees the worker to its end, by force if need be.
    fn supervise(&self, mut child: Child, limits: Limits) {
        let deadline = Instant::now() + limits.time;
        let verdict = loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let it = self.wait(left.min(POLL), |it| it.is_output_over || it.verdict.is_some());
            if it.is_output_over || it.verdict.is_some() {
                break it.verdict.clone();
            } else if Instant::now() >= deadline {
                break Some(format!(
                    "the simulation was stopped at the lab's time limit of {} s\n  help: shorten \
                     -T, -t or --age, or start `pgsim lab` with a larger --time-limit",
                    limits.time.as_secs()
                ));
            } else if it.last_poll.elapsed() > FORGOTTEN {
                break Some("the page stopped asking for this run".to_owned());
            }
        };
        if verdict.is_some() {
            // It may have ended by itself meanwhile.
            let _ = child.kill();
        }
        // Its input stays open until it has ended, since closing that tells it to give up.
        let _input = child.stdin.take();
        let ended = child.wait_with_output().ok().filter(|it| !it.status.success());
        let crash = ended.map(|it| crash(&String::from_utf8_lossy(&it.stderr), limits));
        self.update(|it| {
            it.unread.extend(verdict.or(crash).map(|why| json!({"error": why}).to_string()));
            it.is_done = true;
        });
    }
}

fn crash(last_words: &str, limits: Limits) -> String {
    match last_words.contains("memory allocation") {
        true => format!(
            "the simulation was stopped at the lab's memory limit of {} MB\n  help: use fewer rows \
             or clients, or start `pgsim lab` with a larger --memory-limit",
            limits.megabytes
        ),
        false => format!("the simulation ended unexpectedly: {}", last_words.trim()),
    }
}

impl Jobs {
    pub fn new(limits: Limits) -> Self {
        Self { limits, running: Mutex::default() }
    }

    pub fn start(&self, request: &Request) -> io::Result<u64> {
        let mut child = Command::new(std::env::current_exe()?)
            .args(["lab", "--worker", "--memory-limit", &self.limits.megabytes.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let output = child.stdout.take().expect("it was piped");
        let line = format!("{}\n", json!(request));
        // If the worker has died already, its supervisor will say why.
        let _ = child.stdin.as_mut().expect("it was piped").write_all(line.as_bytes());
        let progress = Progress {
            unread: Vec::new(),
            verdict: None,
            is_output_over: false,
            is_done: false,
            last_poll: Instant::now(),
        };
        let job = Arc::new(Job { progress: Mutex::new(progress), changed: Condvar::new() });
        let (collected, supervised, limits) = (job.clone(), job.clone(), self.limits);
        thread::spawn(move || collected.collect(output));
        thread::spawn(move || supervised.supervise(child, limits));

        let (latest, jobs) = &mut *lock(&self.running);
        *latest += 1;
        jobs.insert(*latest, job);
        if jobs.len() > MOST_JOBS {
            jobs.pop_first().inspect(|(_, oldest)| oldest.stop("too many runs at once"));
        }
        Ok(*latest)
    }

    pub fn cancel(&self, number: u64) {
        lock(&self.running).1.remove(&number).inspect(|job| job.stop("the run was cancelled"));
    }

    /// What the job has said since it was last asked, as JSON, as soon as there is anything.
    pub fn poll(&self, number: u64) -> String {
        let Some(job) = lock(&self.running).1.get(&number).cloned() else {
            return json!({"messages": [{"error": "the run was cancelled"}], "done": true})
                .to_string();
        };
        let mut it = job.wait(POLL, |it| it.is_done || !it.unread.is_empty());
        it.last_poll = Instant::now();
        let (messages, done) = (std::mem::take(&mut it.unread).join(","), it.is_done);
        drop(it);
        if done {
            lock(&self.running).1.remove(&number);
        }
        format!("{{\"messages\":[{messages}],\"done\":{done}}}")
    }
}
