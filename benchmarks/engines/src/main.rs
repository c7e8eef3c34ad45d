//! `engines ENGINE MODEL CYCLES` runs one model on one engine, and prints the mean time that a
//! customer took to be served, in microseconds. Every engine draws from the same generator.

mod on_nexosim;
mod on_pgsim;
mod on_simcore;
#[cfg(feature = "simcore-async")]
mod on_simcore_async;

use std::process::ExitCode;

use pgsim_core::{Nanos, Seed, Stream};

/// Customers of one first-come, first-served server.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
struct Model {
    /// How many think for `gap` after each service. With none, customers arrive `gap` apart.
    processes: u32,
    /// Both are means of exponential times, in nanoseconds.
    gap: u64,
    service: u64,
}

const MUTEX: Model = Model { processes: 256, gap: 100_000, service: 350 };
const MM1: Model = Model { processes: 0, gap: 1_000_000, service: 900_000 };

fn stream(number: u32) -> Stream {
    Seed(1).stream("engines", number.into())
}

fn draw(random: &mut Stream, mean: u64) -> Nanos {
    random.exponential(Nanos(mean)).max(Nanos(1))
}

/// Returns the sum of the customers' times, in nanoseconds.
fn run(engine: &str, model: &str, cycles: u64) -> Option<f64> {
    let model = match model {
        "mutex" => MUTEX,
        "mm1" => MM1,
        _ => return None,
    };
    Some(match engine {
        "pgsim" => on_pgsim::run(model, cycles),
        "nexosim" => on_nexosim::run(model, cycles),
        "simcore" => on_simcore::run(model, cycles),
        #[cfg(feature = "simcore-async")]
        "simcore-async" => on_simcore_async::run(model, cycles),
        _ => return None,
    })
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if let [engine, model, cycles] = &args[..]
        && let Ok(cycles) = cycles.parse()
        && let Some(total) = run(engine, model, cycles)
    {
        println!("{}", total / 1000.0 / cycles as f64);
        return ExitCode::SUCCESS;
    }
    eprintln!("usage: engines pgsim|nexosim|simcore|simcore-async mutex|mm1 CYCLES");
    ExitCode::from(2)
}
