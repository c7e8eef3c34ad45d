//! Sequences, after `nextval_internal` in `sequence.c`.
//!
//! A WAL record promises 32 values ahead, so only every 33rd call logs, and the first one after a
//! checkpoint. A backend takes `cache` values at a time.

use super::Backend;
use super::backend::Debt;
use super::datum::{ErrorKind, SqlError};
use super::ids::RelationId;
use super::wal::record::{Kind, Record};

const VALUES_LOGGED_AHEAD: i64 = 32;
/// The file's name and the sequence's tuple, which held its options too before 10.
const RECORD_BYTES: u32 = 53;
const RECORD_BYTES_WITH_OPTIONS: u32 = 158;

#[derive(Clone, Debug)]
pub struct Sequence {
    pub start: i64,
    pub increment: i64,
    pub min: i64,
    pub max: i64,
    pub cache: i64,
    pub cycle: bool,
    /// Wider than a value, so that it can stand one step past either end.
    next: i128,
    logged_ahead: i64,
}

impl Default for Sequence {
    fn default() -> Self {
        Self {
            start: 1,
            increment: 1,
            min: 1,
            max: i64::MAX,
            cache: 1,
            cycle: false,
            next: 1,
            logged_ahead: 0,
        }
    }
}

impl Sequence {
    /// The value that the next fetch would start from.
    pub fn next(&self) -> i128 {
        self.next
    }

    /// `RESTART`, `setval`, or a bulk load that used values up.
    pub fn restart(&mut self, next: i128) {
        (self.next, self.logged_ahead) = (next, 0);
    }

    /// Takes up to `cache` values: the first, and how many.
    fn fetch(&mut self) -> Option<(i64, i64)> {
        if !(i128::from(self.min)..=i128::from(self.max)).contains(&self.next) {
            self.next =
                self.cycle.then_some(if self.increment > 0 { self.min } else { self.max })?.into();
        }
        let end = i128::from(if self.increment > 0 { self.max } else { self.min });
        let count = ((end - self.next) / i128::from(self.increment) + 1).min(self.cache.into());
        let first = self.next as i64;
        self.next += count * i128::from(self.increment);
        Some((first, count as i64))
    }
}

/// What one backend has taken from one sequence.
pub struct CachedValues {
    pub(super) sequence: RelationId,
    last: i64,
    pub(super) left: i64,
}

impl Backend<'_> {
    /// Leaves a [`Debt`] for the caller to settle.
    pub fn nextval(&self, id: RelationId) -> Result<i64, SqlError> {
        let db = &mut *self.db_mut();
        let is_first_since_checkpoint =
            db.wal.is_unlogged_since_checkpoint(db.relation(id).pages[0]);
        let sequence = db.relation_mut(id).sequence_mut();
        let mut caches = self.sequences.borrow_mut();
        if let Some(cached) =
            caches.iter_mut().find(|cached| cached.sequence == id && cached.left > 0)
        {
            (cached.last, cached.left) = (cached.last + sequence.increment, cached.left - 1);
            return Ok(cached.last);
        }
        let exhausted = || {
            SqlError::new(ErrorKind::LimitExceeded, "nextval: the sequence has run out of values")
        };
        let (first, count) = sequence.fetch().ok_or_else(exhausted)?;
        let logs = sequence.logged_ahead < count || is_first_since_checkpoint;
        sequence.logged_ahead =
            if logs { VALUES_LOGGED_AHEAD } else { sequence.logged_ahead - count };
        db.wal.mark_logged(&mut db.relations[id.index()].pages[0]);
        caches.retain(|cached| cached.sequence != id);
        caches.push(CachedValues { sequence: id, last: first, left: count - 1 });
        self.owe(Debt::Sequence { sequence: id, logs });
        Ok(first)
    }

    pub fn currval(&self, id: RelationId) -> Result<i64, SqlError> {
        let last = self
            .sequences
            .borrow()
            .iter()
            .find(|cached| cached.sequence == id)
            .map(|cached| cached.last);
        last.ok_or_else(|| {
            SqlError::new(
                ErrorKind::NotInPrerequisiteState,
                "currval is not yet defined in this session",
            )
        })
    }

    pub fn lastval(&self) -> Result<i64, SqlError> {
        let latest = self.sequences.borrow().last().map(|cached| cached.sequence);
        self.currval(latest.unwrap_or_default())
    }

    /// Leaves a [`Debt`] for the caller to settle.
    pub fn setval(&self, id: RelationId, value: i64, is_called: bool) -> Result<(), SqlError> {
        let mut db = self.db_mut();
        let sequence = db.relation_mut(id).sequence_mut();
        if !(sequence.min..=sequence.max).contains(&value) {
            return Err(SqlError::out_of_range(format_args!("setval: {value} is")));
        }
        sequence.restart(
            i128::from(value) + i128::from(if is_called { sequence.increment } else { 0 }),
        );
        let mut caches = self.sequences.borrow_mut();
        caches.retain(|cached| cached.sequence != id);
        caches.extend(is_called.then_some(CachedValues { sequence: id, last: value, left: 0 }));
        self.owe(Debt::Sequence { sequence: id, logs: true });
        Ok(())
    }

    pub(super) async fn pay_for_sequence(&self, id: RelationId, logs: bool) {
        if logs && self.db().relation(id).logged {
            self.top_xid().await; // So that the commit flushes the record.
        }
        let pin = self.pin(id, 0).await;
        let held = self.lock_exclusive(pin).await;
        self.db_mut().buffers.mark_dirty(pin.buffer);
        if logs {
            let bytes = if self.features().sequence_catalog {
                RECORD_BYTES
            } else {
                RECORD_BYTES_WITH_OPTIONS
            };
            self.log(Some(id), &Record::new(Kind::SequenceLog, bytes).initialising(0, 0)).await;
        }
        self.unlock(held).await;
        self.unpin(pin).await;
    }
}
