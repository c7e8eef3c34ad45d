//! The event queue: at most one event for each process, in order of time and then of arrival.
//!
//! Near events hang in a ring of buckets, each a sorted list threaded through the processes, and a
//! bitmap finds the next bucket in use. So adding one and taking one cost the same however many
//! there are. An event beyond the ring, or for a crowded bucket, goes into a heap instead. The
//! buckets' width follows the run, and changes only the speed, never the order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use prefetch_index::prefetch_index;

use crate::{Nanos, ProcessId};

const BUCKETS: usize = 64 * 64;
const NOBODY: u32 = u32::MAX;
/// The time of the first event of an empty calendar.
const NO_TIME: Nanos = Nanos(u64::MAX);
/// How far down a bucket's list an event may go.
const LONGEST_WALK: u64 = 12;
/// What going through the heap costs, in steps down a list.
const STEPS_PER_OVERFLOW: u64 = 8;
/// Events between two looks at the buckets' width.
const TUNING_PERIOD: u64 = 1 << 12;
const WIDEST_SHIFT: u32 = 40;

#[derive(Clone, Copy, Default)]
struct Entry {
    time: Nanos,
    /// Counts from 1. It is 0 while the process has no event.
    arrival: u64,
    next: u32,
    is_far: bool,
}

pub struct Calendar {
    /// By process.
    entries: Vec<Entry>,
    heads: Box<[u32; BUCKETS]>,
    /// A bit for each bucket in use, and one for each word of those that is not zero.
    in_use: [u64; 64],
    words_in_use: u64,
    /// A bucket spans two to this power of nanoseconds.
    shift: u32,
    /// Cancelled events stay here until they would be the earliest, or outnumber the others.
    far: BinaryHeap<Reverse<(Nanos, u64, u32)>>,
    first: u32,
    first_time: Nanos,
    /// The time of the event that was taken last. None is earlier.
    start: Nanos,
    arrivals: u64,
    /// Since the last tuning: what narrow buckets have cost, and what wide ones have.
    overflow_cost: u64,
    walking_cost: u64,
}

impl Default for Calendar {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            heads: Box::new([NOBODY; BUCKETS]),
            in_use: [0; 64],
            words_in_use: 0,
            shift: 7,
            far: BinaryHeap::new(),
            first: NOBODY,
            first_time: NO_TIME,
            start: Nanos::ZERO,
            arrivals: 0,
            overflow_cost: 0,
            walking_cost: 0,
        }
    }
}

impl Calendar {
    pub fn add_process(&mut self) -> ProcessId {
        self.entries.push(Entry::default());
        ProcessId(u32::try_from(self.entries.len() - 1).expect("too many processes"))
    }

    /// How many events have been added.
    pub fn arrivals(&self) -> u64 {
        self.arrivals
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.first == NOBODY
    }

    /// Whose the earliest event is.
    #[inline]
    pub fn first(&self) -> Option<ProcessId> {
        (!self.is_empty()).then_some(ProcessId(self.first))
    }

    /// A guess at whose event follows the earliest.
    #[inline]
    pub fn second(&self) -> Option<ProcessId> {
        let second = match self.entries.get(self.first as usize)?.next {
            NOBODY => self.heads[self.in_use_from((self.bucket(self.first_time) + 1) % BUCKETS)],
            in_same_bucket => in_same_bucket,
        };
        (second != NOBODY).then_some(ProcessId(second))
    }

    #[inline]
    pub fn expect(&self, process: ProcessId) {
        prefetch_index(&self.entries, process.index());
    }

    /// When the earliest event is due, or later than any time if there is none.
    #[inline]
    pub fn first_time(&self) -> Nanos {
        self.first_time
    }

    #[inline]
    pub fn due(&self, process: ProcessId) -> Option<Nanos> {
        let entry = &self.entries[process.index()];
        (entry.arrival != 0).then_some(entry.time)
    }

    /// Gives an event to a process that has none.
    #[inline]
    pub fn add(&mut self, process: ProcessId, time: Nanos) {
        debug_assert!(time >= self.start && self.due(process).is_none());
        self.arrivals += 1;
        if self.arrivals.is_multiple_of(TUNING_PERIOD) {
            self.tune();
        }
        if time < self.first_time {
            (self.first, self.first_time) = (process.0, time);
        }
        let Some(next) = self.link(process.0, time) else { return self.add_far(process.0, time) };
        self.entries[process.index()] = Entry { time, arrival: self.arrivals, next, is_far: false };
    }

    /// Hangs `process` in its bucket, if it can be, and returns who comes after it there.
    #[inline]
    fn link(&mut self, process: u32, time: Nanos) -> Option<u32> {
        if (time.0 >> self.shift) - (self.start.0 >> self.shift) >= BUCKETS as u64 {
            self.overflow_cost += STEPS_PER_OVERFLOW;
            return None;
        }
        let bucket = self.bucket(time);
        let mut before = self.heads[bucket];
        if before == NOBODY || self.entries[before as usize].time > time {
            self.in_use[bucket / 64] |= 1 << (bucket % 64);
            self.words_in_use |= 1 << (bucket / 64);
            return Some(std::mem::replace(&mut self.heads[bucket], process));
        }
        for _ in 0..LONGEST_WALK {
            self.walking_cost += 1;
            let after = self.entries[before as usize].next;
            if after == NOBODY || self.entries[after as usize].time > time {
                self.entries[before as usize].next = process;
                return Some(after);
            }
            before = after;
        }
        None
    }

    #[inline(never)]
    fn add_far(&mut self, process: u32, time: Nanos) {
        let arrival = self.arrivals;
        self.entries[process as usize] = Entry { time, arrival, next: NOBODY, is_far: true };
        self.far.push(Reverse((time, arrival, process)));
    }

    /// Takes the earliest event.
    #[inline]
    pub fn take_first(&mut self) -> Option<(ProcessId, Nanos)> {
        let (process, time) = (self.first, self.first_time);
        let entry = self.entries.get_mut(process as usize)?;
        entry.arrival = 0;
        if !entry.is_far {
            let next = entry.next;
            self.set_head(self.bucket(time), next);
        }
        self.start = time;
        self.find_first();
        Some((ProcessId(process), time))
    }

    /// Removes the event of a process that has one.
    pub fn cancel(&mut self, process: ProcessId) {
        let Entry { time, next, is_far, .. } = std::mem::take(&mut self.entries[process.index()]);
        let bucket = self.bucket(time);
        if is_far {
            self.thin_out();
        } else if self.heads[bucket] == process.0 {
            self.set_head(bucket, next);
        } else {
            let mut before = self.heads[bucket] as usize;
            while self.entries[before].next != process.0 {
                before = self.entries[before].next as usize;
            }
            self.entries[before].next = next;
        }
        if self.first == process.0 {
            self.find_first();
        }
    }

    /// Deadlines that are seldom reached would otherwise fill the heap.
    fn thin_out(&mut self) {
        if self.far.len() > 2 * self.entries.len() {
            let entries = &self.entries;
            self.far.retain(|Reverse((_, arrival, of))| entries[*of as usize].arrival == *arrival);
        }
    }

    #[inline]
    fn bucket(&self, time: Nanos) -> usize {
        (time.0 >> self.shift) as usize % BUCKETS
    }

    #[inline]
    fn set_head(&mut self, bucket: usize, head: u32) {
        self.heads[bucket] = head;
        let word = &mut self.in_use[bucket / 64];
        *word &= !(u64::from(head == NOBODY) << (bucket % 64));
        self.words_in_use &= !(u64::from(*word == 0) << (bucket / 64));
    }

    /// The first bucket in use, going round from this one.
    #[inline]
    fn in_use_from(&self, bucket: usize) -> usize {
        let rest_of_word = self.in_use[bucket / 64] >> (bucket % 64);
        if rest_of_word != 0 {
            return (bucket + rest_of_word.trailing_zeros() as usize) % BUCKETS;
        }
        let after = bucket as u32 / 64 + 1;
        let word = (after + self.words_in_use.rotate_right(after).trailing_zeros()) as usize % 64;
        (word * 64 + self.in_use[word].trailing_zeros() as usize) % BUCKETS
    }

    #[inline]
    fn find_first(&mut self) {
        let near = self.heads[self.in_use_from(self.bucket(self.start))];
        let (time, arrival) =
            self.entries.get(near as usize).map_or((NO_TIME, 0), |it| (it.time, it.arrival));
        (self.first, self.first_time) = (near, time);
        while let Some(&Reverse((far_time, far_arrival, process))) = self.far.peek()
            && (far_time, far_arrival) < (time, arrival)
        {
            if self.entries[process as usize].arrival == far_arrival {
                (self.first, self.first_time) = (process, far_time);
                break;
            }
            self.drop_first_far();
        }
    }

    #[inline(never)]
    fn drop_first_far(&mut self) {
        self.far.pop();
    }

    /// Doubles or halves the buckets' width if one of the two costs has far outweighed the other.
    #[cold]
    fn tune(&mut self) {
        let overflow = std::mem::take(&mut self.overflow_cost);
        let walking = std::mem::take(&mut self.walking_cost);
        let outweighs = |cost: u64, other: u64| cost > 4 * other + TUNING_PERIOD / 8;
        if outweighs(overflow, walking) && self.shift < WIDEST_SHIFT {
            self.shift += 1;
        } else if outweighs(walking, overflow) && self.shift > 0 {
            self.shift -= 1;
        } else {
            return;
        }
        for head in self.heads.iter_mut() {
            while let Some(entry) = self.entries.get_mut(*head as usize) {
                entry.is_far = true;
                self.far.push(Reverse((entry.time, entry.arrival, *head)));
                *head = entry.next;
            }
        }
        (self.in_use, self.words_in_use) = ([0; 64], 0);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn events_come_out_as_from_a_sorted_set_at_every_time_scale() {
        const PROCESSES: u64 = 300;
        let (mut calendar, mut sorted) = (Calendar::default(), BTreeSet::new());
        (0..PROCESSES).for_each(|_| _ = calendar.add_process());
        let (mut random, mut now) = (crate::Seed(7).stream("calendar", 0), Nanos::ZERO);
        let mut shifts = BTreeSet::new();
        for step in 0..400_000_u64 {
            let process = ProcessId(random.below(PROCESSES) as u32);
            let spread = [3, 2_000, 1 << 26, 500_000][step as usize / 100_000];
            match (calendar.due(process), random.below(4)) {
                (None, _) => {
                    let spread = spread << (10 * u64::from(random.chance(0.01)));
                    let time = now + Nanos(random.below(spread));
                    calendar.add(process, time);
                    sorted.insert((time, step, process));
                }
                (Some(time), 0) => {
                    calendar.cancel(process);
                    let same_time = sorted.range((time, 0, process)..);
                    let event = same_time.copied().find(|event| event.2 == process);
                    sorted.remove(&event.unwrap());
                }
                (Some(_), _) => {
                    let (time, _, process) = sorted.pop_first().unwrap();
                    assert_eq!(calendar.take_first(), Some((process, time)));
                    now = time;
                }
            }
            assert_eq!(calendar.first_time(), sorted.first().map_or(NO_TIME, |event| event.0));
            shifts.insert(calendar.shift);
        }
        assert!(shifts.len() > 5, "the width followed the run: {shifts:?}");
    }

    #[test]
    fn cancelled_deadlines_do_not_pile_up_behind_one_that_stands() {
        let mut calendar = Calendar::default();
        let [patient, restless] = [(); 2].map(|()| calendar.add_process());
        let deadline = Nanos::from_millis(1000);
        calendar.add(patient, deadline);
        for later in 1..1000 {
            calendar.add(restless, deadline + Nanos(later));
            calendar.cancel(restless);
        }
        assert!(calendar.far.len() < 10, "{}", calendar.far.len());
        assert_eq!(calendar.take_first(), Some((patient, deadline)));
        assert!(calendar.is_empty());
    }
}
