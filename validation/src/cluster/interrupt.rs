//! Puts off Ctrl-C, `kill` and a hang-up until what must be cleaned up has been.
//!
//! While a [`Deferral`] exists such a signal only makes [`check`] fail, so that the stack unwinds.
//! When the last one is dropped, the signal ends the process as it would have.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, Once, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

static DEFERRALS: Mutex<usize> = Mutex::new(0);
static ACTS_AT_ONCE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// The signal that came, or 0.
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

#[derive(Debug)]
pub struct Deferral(());

impl Deferral {
    pub fn begin() -> io::Result<Self> {
        static INSTALL: Once = Once::new();
        let mut installed = Ok(());
        INSTALL.call_once(|| {
            installed = [SIGINT, SIGTERM, SIGHUP].into_iter().try_for_each(catch);
        });
        installed?;
        let mut count = DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner);
        *count += 1;
        ACTS_AT_ONCE.store(false, SeqCst);
        Ok(Self(()))
    }
}

fn catch(signal: i32) -> io::Result<()> {
    if !is_ignored(signal) {
        flag::register_conditional_default(signal, ACTS_AT_ONCE.clone())?;
        flag::register_usize(signal, CAUGHT.clone(), signal as usize)?;
    }
    Ok(())
}

/// Whether this is a hang-up that `nohup` has told us to ignore, where the system says so.
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    signal == SIGHUP && mask & (1 << (signal - 1)) != 0
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let mut count = DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner);
        *count -= 1;
        if *count == 0 {
            ACTS_AT_ONCE.store(true, SeqCst);
            if let signal @ 1.. = CAUGHT.load(SeqCst) {
                let _ = low_level::emulate_default_handler(signal as i32);
            }
        }
    }
}

/// Whatever waits or works for long while a cluster exists calls this often.
pub fn check() -> io::Result<()> {
    match CAUGHT.load(SeqCst) {
        0 => Ok(()),
        // Not `ErrorKind::Interrupted`, after which readers try again.
        _ => Err(io::Error::other("interrupted")),
    }
}
