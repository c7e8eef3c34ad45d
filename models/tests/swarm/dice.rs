//! The choices that make a case.

use pgsim_core::{Seed, Stream};

pub struct Dice(Stream);

impl Dice {
    pub fn new(seed: u64, purpose: &str) -> Self {
        Self(Seed(seed).stream(purpose, 0))
    }

    pub fn one_in(&mut self, count: u64) -> bool {
        self.0.below(count) == 0
    }

    pub fn between(&mut self, low: u64, high: u64) -> u64 {
        low + self.0.below(high - low + 1)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.below(choices.len() as u64) as usize].clone()
    }

    /// `text` one time in `count`, and otherwise nothing.
    pub fn maybe<'a>(&mut self, count: u64, text: &'a str) -> &'a str {
        if self.one_in(count) { text } else { "" }
    }

    /// Either end a quarter of the time each, and otherwise any order of magnitude between them.
    pub fn within(&mut self, low: f64, high: f64) -> f64 {
        match self.0.below(4) {
            0 => low,
            1 => high,
            _ => (low + libm::expm1(self.0.unit() * libm::log1p(high - low))).min(high),
        }
    }
}
