//! The server's quicksort, comparison for comparison, so that their number follows from the keys and
//! equal rows come out in the server's order. It is Bentley and McIlroy's ("Engineering a Sort
//! Function", 1993), with the check for sorted input that `sort_template.h` makes at every level.
//!
//! ```text
//! | equal | less |   not yet seen   | greater | equal |      while partitioning
//! |   less   |        equal         |     greater     |      after
//! ```

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::marker::PhantomData;

/// Fewer items are sorted by insertion. Just so many take the middle one as their pivot.
const FEWEST_PARTITIONED: usize = 7;
/// More items take the median of three medians.
const MOST_FOR_ONE_MEDIAN: usize = 40;
/// The outcomes that the branch predictor goes by.
const REMEMBERED: u32 = 5;
const HISTORIES: usize = 4_usize.pow(REMEMBERED);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub comparisons: u64,
    /// Those whose outcome the CPU guessed wrong.
    pub surprises: u64,
}

struct Quicksort<T, F> {
    compare: F,
    item: PhantomData<T>,
    tally: Tally,
    history: usize,
    /// By history: the outcome to expect, and whether it has a wrong guess to spare.
    guesses: [(Ordering, bool); HISTORIES],
}

pub fn sort<T>(items: &mut [T], compare: impl FnMut(&T, &T) -> Ordering) -> Tally {
    let guesses = [(Less, false); HISTORIES];
    let mut quicksort =
        Quicksort { compare, item: PhantomData, tally: Tally::default(), history: 0, guesses };
    quicksort.sort(items);
    quicksort.tally
}

impl<T, F: FnMut(&T, &T) -> Ordering> Quicksort<T, F> {
    #[inline]
    fn order(&mut self, a: &T, b: &T) -> Ordering {
        let order = (self.compare)(a, b);
        let (guess, is_firm) = self.guesses[self.history];
        self.guesses[self.history] = (if is_firm { guess } else { order }, guess == order);
        self.history = (self.history * 4 + (order as i8 + 1) as usize) % HISTORIES;
        self.tally.comparisons += 1;
        self.tally.surprises += u64::from(guess != order);
        order
    }

    fn sort(&mut self, mut items: &mut [T]) {
        while items.len() >= FEWEST_PARTITIONED {
            if items.is_sorted_by(|a, b| self.order(a, b).is_le()) {
                return;
            }
            let pivot = self.choose_pivot(items);
            items.swap(0, pivot);
            let (less, greater) = self.partition(items);
            let (smaller, larger) =
                if less.len() <= greater.len() { (less, greater) } else { (greater, less) };
            self.sort(smaller);
            items = larger;
        }
        for mut at in 1..items.len() {
            while at > 0 && self.order(&items[at - 1], &items[at]).is_gt() {
                items.swap(at - 1, at);
                at -= 1;
            }
        }
    }

    fn choose_pivot(&mut self, items: &[T]) -> usize {
        let mut median = |[a, b, c]: [usize; 3]| {
            let mut order = |a: usize, b: usize| self.order(&items[a], &items[b]);
            match (order(a, b).is_lt(), order(b, c)) {
                (true, Less) | (false, Greater) => b,
                (a_is_below_b, _) if order(a, c).is_lt() == a_is_below_b => c,
                _ => a,
            }
        };
        let (middle, last, step) = (items.len() / 2, items.len() - 1, items.len() / 8);
        match items.len() {
            FEWEST_PARTITIONED => middle,
            ..=MOST_FOR_ONE_MEDIAN => median([0, middle, last]),
            _ => {
                let around = |at| median([at - step, at, at + step]);
                let medians = [step, middle, last - step].map(around);
                median(medians)
            }
        }
    }

    /// Parts the items around the first, and returns those that are less and those that are greater.
    fn partition<'i>(&mut self, items: &'i mut [T]) -> (&'i mut [T], &'i mut [T]) {
        let count = items.len();
        let (mut unseen, mut unequal) = (1..count, 1..count);
        loop {
            while !unseen.is_empty() {
                match self.order(&items[unseen.start], &items[0]) {
                    Greater => break,
                    Equal => {
                        items.swap(unequal.start, unseen.start);
                        unequal.start += 1;
                    }
                    Less => {}
                }
                unseen.start += 1;
            }
            while !unseen.is_empty() {
                match self.order(&items[unseen.end - 1], &items[0]) {
                    Less => break,
                    Equal => {
                        items.swap(unseen.end - 1, unequal.end - 1);
                        unequal.end -= 1;
                    }
                    Greater => {}
                }
                unseen.end -= 1;
            }
            if unseen.is_empty() {
                break;
            }
            items.swap(unseen.start, unseen.end - 1);
            unseen = unseen.start + 1..unseen.end - 1;
        }
        let (left, right) = items.split_at_mut(unseen.start);
        let (less, greater) = (unseen.start - unequal.start, unequal.end - unseen.start);
        let equal_on_right = right.len() - greater;
        swap_ends(left, less.min(unequal.start));
        swap_ends(right, greater.min(equal_on_right));
        (&mut left[..less], &mut right[equal_on_right..])
    }
}

fn swap_ends<T>(items: &mut [T], count: usize) {
    let (front, back) = items.split_at_mut(items.len() - count);
    front[..count].swap_with_slice(back);
}
