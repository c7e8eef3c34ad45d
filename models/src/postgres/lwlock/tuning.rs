//! Patches that nobody has written yet: `lock.NAME.hold` and `lock.NAME.partitions`.
//!
//! A hold is scaled in its work and its cache misses, not in its waits for a disk or another lock.
//!
//! A lock that PostgreSQL partitions already gets so many times as many partitions. For any other
//! there is no key, so each process keeps to one part. That is an upper bound on what a real split
//! could gain. Writers of a page all keep to its first part, since they must exclude each other.

use super::{Held, Locker, LwLock, LwLocks, Mode};
use crate::accounts::Tranche;
use crate::postgres::Features;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    pub hold: f64,
    pub partitions: u32,
}

impl Tuning {
    pub const NEUTRAL: Self = Self { hold: 1.0, partitions: 1 };
}

/// By [`Tranche`].
#[derive(Clone, Debug, PartialEq)]
pub struct Tunings(pub [Tuning; Tranche::COUNT]);

impl Default for Tunings {
    fn default() -> Self {
        Self([Tuning::NEUTRAL; _])
    }
}

impl Tunings {
    /// Carries the splits that have a key over into the counts of partitions.
    pub fn move_keyed_splits(&mut self, features: &mut Features) {
        for (tranche, count) in [
            (Tranche::BufferMapping, &mut features.buffer_partitions),
            (Tranche::LockManager, &mut features.lock_partitions),
            (Tranche::WalInsert, &mut features.wal_insert_locks),
        ] {
            let factor = std::mem::replace(&mut self.0[tranche as usize].partitions, 1);
            *count = (*count * factor).min(1 << 16);
        }
    }
}

impl LwLocks {
    pub fn tune(&mut self, tunings: &Tunings) {
        self.tunings = (*tunings != Tunings::default()).then(|| Box::new(tunings.clone()));
    }
}

impl LwLock {
    /// The lock that this process takes when it asks for this one.
    #[inline(always)]
    pub(super) fn part(&self, me: Locker<'_, '_>, mode: Mode) -> &Self {
        match &me.shared.tunings {
            None => self,
            Some(tunings) => self.part_of(tunings, me.task.id().0, mode),
        }
    }

    #[cold]
    fn part_of(&self, tunings: &Tunings, process: u32, mode: Mode) -> &Self {
        let count = tunings.0[self.tranche as usize].partitions;
        let writes_page = self.tranche == Tranche::BufferContent && mode == Mode::Exclusive;
        let Some(other) = (process % count).checked_sub(1).filter(|_| !writes_page) else {
            return self;
        };
        let split = || (1..count).map(|_| Self::new(self.tranche)).collect();
        &self.extras.get_or_init(Box::default).parts.get_or_init(split)[other as usize]
    }
}

impl Held<'_> {
    #[inline(always)]
    fn scale(&self, me: Locker<'_, '_>) -> Option<f64> {
        Some(me.shared.tunings.as_ref()?.0[self.lock.tranche as usize].hold)
            .filter(|hold| *hold != 1.0)
    }

    #[inline(always)]
    pub(super) fn begin_scaling(&self, me: Locker<'_, '_>) {
        if let Some(hold) = self.scale(me) {
            me.task.begin_scaling(self.lock.tranche, hold);
        }
    }

    #[inline(always)]
    pub(super) fn end_scaling(&self, me: Locker<'_, '_>) {
        if self.scale(me).is_some() {
            me.task.end_scaling(self.lock.tranche);
        }
    }
}
