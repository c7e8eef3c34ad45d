//! Ends the program with a message and status 1 where lack of memory would kill it.

use pgsim_experiments::MemoryCeiling;

use crate::terminal;

/// Nothing unwinds, so this is not for a command that has a real server to stop. A sweep's journal
/// keeps the runs that have ended.
pub fn guard() {
    let Some(ceiling) = MemoryCeiling::find() else { return };
    ceiling.watch(move || {
        let megabytes = ceiling.bytes() >> 20;
        let remedy = "load, write or sort fewer rows, run for less time, or give pgsim more memory";
        let why =
            format!("the run is about to exhaust the {megabytes} MB of memory that it may have");
        terminal::tell("error", format!("{why}\n  help: {remedy}"));
        std::process::exit(1);
    });
    // One large allocation can fail before the watch sees it. Rust then says so, and aborts.
    #[cfg(unix)]
    let _ = signal_hook::flag::register_conditional_shutdown(
        signal_hook::consts::SIGABRT,
        1,
        std::sync::Arc::new(true.into()),
    );
}
