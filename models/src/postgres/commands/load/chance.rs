//! The clocks and the random numbers of a formula, which say the same whenever a row is made again.

use crate::postgres::Backend;
use crate::postgres::expr::{Clock, Env, Expr, Volatility};

/// How far `clock_timestamp()` moves from one row to the next.
pub const MICROS_PER_ROW: i64 = 1;

/// Stands for the backend: the clocks as they were at the load, and random bits that hang on nothing
/// but the step and the row.
#[derive(Clone, Copy, Debug, Default)]
pub struct Chance {
    counter: u64,
    /// `now()`, `statement_timestamp()` and `clock_timestamp()`.
    times: [i64; 3],
}

/// Replaces by its value each part of an expression that reads nothing but a statement's clocks.
pub fn fix_clocks(me: &Backend<'_>, node: &mut Expr) {
    if node.volatility() < Volatility::Volatile
        && node.columns().is_empty()
        && let Ok(value) = node.eval(&[], &mut Chance::clocks(me))
    {
        *node = Expr::Constant(value);
    }
    node.children_mut().into_iter().for_each(|child| fix_clocks(me, child));
}

/// The finaliser of SplitMix64.
fn mix(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

const GOLDEN_GAMMA: u64 = 0x9E37_79B9_7F4A_7C15;

impl Chance {
    pub fn clocks(me: &Backend<'_>) -> Self {
        let (transaction, statement) = me.start_times();
        Self { counter: 0, times: [transaction, statement, me.timestamp()] }
    }

    /// With random bits of its own.
    pub fn fresh(me: &Backend<'_>) -> Self {
        Self { counter: me.random.borrow_mut().bits(), ..Self::clocks(me) }
    }

    #[inline]
    pub fn at(mut self, ordinal: u64) -> Self {
        self.counter = mix(self.counter.wrapping_add(ordinal.wrapping_mul(GOLDEN_GAMMA)));
        self.times[Clock::Wall as usize] += MICROS_PER_ROW * ordinal as i64;
        self
    }
}

impl Env for Chance {
    fn time(&mut self, clock: Clock) -> i64 {
        self.times[clock as usize]
    }

    fn random_bits(&mut self) -> u64 {
        self.counter = self.counter.wrapping_add(GOLDEN_GAMMA);
        mix(self.counter)
    }
}
