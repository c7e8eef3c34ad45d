//! The engine against the queues whose answers are known exactly.

use std::cell::{Cell, RefCell};

use pgsim_core::{Executor, Histogram, Nanos, Seed, Semaphore, Sim, Station, Stream};

const SERVICE: Nanos = Nanos::from_micros(100);
const CUSTOMERS: u64 = 400_000;

/// The runs leave about 1% of sampling error; a wrong queue misses by far more.
#[track_caller]
fn assert_close(actual: Nanos, expected: Nanos) {
    let error = (actual.seconds() / expected.seconds() - 1.0).abs();
    assert!(error < 0.03, "{actual:?} is {:.1}% from {expected:?}", error * 100.0);
}

/// Waiting times and times in the system, for Poisson arrivals at `servers` servers.
fn open_queue(servers: usize, load: f64, service: fn(&mut Stream) -> Nanos) -> [Histogram; 2] {
    let sim = Sim::new();
    let queue = Semaphore::new("a server", servers);
    let gap = SERVICE.scaled(1.0 / (load * servers as f64));
    let (last_arrival, random) = (Cell::new(Nanos::ZERO), RefCell::new(Seed(7).stream("queue", 0)));
    let times = RefCell::new([Histogram::default(), Histogram::default()]);
    // Far more carriers than the queue ever holds, each playing one customer after another.
    let carriers: Vec<_> = (0..200).map(|_| sim.process("customer")).collect();
    let mut executor = Executor::new(&sim);
    for me in &carriers {
        executor.spawn(me, async {
            for _ in 0..CUSTOMERS / 200 {
                let arrival = last_arrival.get() + random.borrow_mut().exponential(gap);
                last_arrival.set(arrival);
                me.advance(arrival - me.now());
                queue.acquire(me).await;
                times.borrow_mut()[0].record(me.now() - arrival);
                me.advance(service(&mut random.borrow_mut()));
                queue.release(me).await;
                times.borrow_mut()[1].record(me.now() - arrival);
            }
        });
    }
    executor.run().unwrap();
    times.into_inner()
}

/// Erlang's C formula for the mean wait in an M/M/c queue.
fn erlang_wait(servers: usize, load: f64) -> Nanos {
    let offered = load * servers as f64;
    let blocking = (1..=servers).fold(1.0, |b, n| offered * b / (n as f64 + offered * b));
    let waiting = blocking / (1.0 - load * (1.0 - blocking));
    SERVICE.scaled(waiting / (servers as f64 - offered))
}

#[test]
fn m_m_1_has_an_exponential_time_in_the_system() {
    let [wait, total] = open_queue(1, 0.7, |random| random.exponential(SERVICE));
    let mean = SERVICE.scaled(1.0 / 0.3);
    assert_close(wait.mean(), mean.scaled(0.7));
    assert_close(total.mean(), mean);
    assert_close(total.standard_deviation(), mean);
    assert_close(total.quantile(0.5), mean.scaled(2f64.ln()));
    assert_close(total.quantile(0.95), mean.scaled(20f64.ln()));
}

#[test]
fn m_m_c_waits_as_erlang_predicts() {
    let [wait, _] = open_queue(4, 0.7, |random| random.exponential(SERVICE));
    assert_close(wait.mean(), erlang_wait(4, 0.7));
}

#[test]
fn m_d_1_waits_as_pollaczek_and_khinchine_predict() {
    let [wait, _] = open_queue(1, 0.8, |_| SERVICE);
    assert_close(wait.mean(), SERVICE.scaled(0.8 / (2.0 * 0.2)));
}

#[test]
fn a_station_is_an_m_m_c_queue_too() {
    let (mut station, mut random) = (Station::new(3), Seed(7).stream("station", 0));
    let (mut now, mut wait) = (Nanos::ZERO, Histogram::default());
    for _ in 0..2_000_000 {
        now += random.exponential(SERVICE.scaled(1.0 / (0.7 * 3.0)));
        let service = random.exponential(SERVICE);
        wait.record(station.serve(now, service) - service - now);
    }
    assert_close(wait.mean(), erlang_wait(3, 0.7));
}

#[test]
fn a_repairer_is_as_busy_as_the_machine_repair_formula_predicts() {
    let (machines, uptime, repairs) = (10, SERVICE * 8, 20_000);
    let sim = Sim::new();
    let repairer = Semaphore::new("the repairer", 1);
    let done = Cell::new(0);
    let processes: Vec<_> = (0..machines).map(|_| sim.process("machine")).collect();
    let mut executor = Executor::new(&sim);
    for me in &processes {
        executor.spawn(me, async {
            let mut random = Seed(7).stream("machine", me.id().0.into());
            while done.get() < machines * repairs {
                me.advance(random.exponential(uptime));
                repairer.acquire(me).await;
                me.advance(random.exponential(SERVICE));
                repairer.release(me).await;
                done.set(done.get() + 1);
            }
        });
    }
    executor.run().unwrap();

    // The repairer idles with probability 1 / Σ N!/(N-k)! (S/Z)^k.
    let terms = (0..machines).scan(1.0, |term, k| {
        *term *= (machines - k) as f64 / 8.0;
        Some(*term)
    });
    let busy = 1.0 - 1.0 / (1.0 + terms.sum::<f64>());
    assert_close(sim.now() / done.get(), SERVICE.scaled(1.0 / busy));
}
