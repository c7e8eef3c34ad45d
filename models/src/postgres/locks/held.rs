//! The locks that one backend holds, and its fast-path slots.
//!
//! A slot holds all the weak modes of one relation. With `feature.fast_path_groups` (from 18) the
//! slots come in groups of 16, their number follows `max_locks_per_transaction`, and a relation can
//! only have a slot in the group that its OID chooses.

use pgsim_workload::Settings;
use smallvec::SmallVec;

use super::{LockMode, Tag};
use crate::postgres::Features;
use crate::postgres::ids::RelationId;

const SLOTS_PER_GROUP: u32 = 16;
const MOST_GROUPS: u32 = 1024;
/// The `max_locks_per_transaction` that `feature.fast_path_slots` is given for.
const USUAL_MAX_LOCKS: u32 = 64;
/// Spreads consecutive OIDs over the groups, as `FAST_PATH_REL_GROUP` does.
const GROUP_MULTIPLIER: u64 = 49_157;

#[derive(Clone, Copy)]
pub struct FastPath {
    groups: u32,
    slots_per_group: u32,
}

impl FastPath {
    pub fn new(features: &Features, settings: &Settings) -> Self {
        let slots = features.fast_path_slots;
        if !features.fast_path_groups || slots < SLOTS_PER_GROUP {
            return Self { groups: 1, slots_per_group: slots };
        }
        let max_locks = settings.integer("max_locks_per_transaction").unwrap_or(0) as u64;
        let wanted = max_locks.next_power_of_two() * u64::from(slots) / u64::from(USUAL_MAX_LOCKS);
        let groups = (wanted / u64::from(SLOTS_PER_GROUP)).clamp(1, MOST_GROUPS.into()) as u32;
        Self { groups, slots_per_group: SLOTS_PER_GROUP }
    }

    #[inline]
    fn group_of(self, oid: u32) -> u16 {
        ((u64::from(oid) * GROUP_MULTIPLIER) % u64::from(self.groups)) as u16
    }
}

/// Where the server keeps its record of a lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Record {
    Slot,
    /// In the shared table. It is a weak lock that nobody has wanted to know of, so we pay for
    /// the entry without making it.
    Implied,
    Entered,
}

#[derive(Clone, Copy)]
pub struct HeldLock {
    pub tag: Tag,
    pub mode: LockMode,
    pub record: Record,
    /// It outlasts the transaction.
    pub for_session: bool,
    /// How many locks the backend had taken before.
    pub number: u64,
}

/// The modes that a relation is held in, as bits.
#[derive(Clone, Copy, Default)]
struct Modes {
    all: u8,
    in_slot: u8,
    /// The group that its slot is in, while it has one.
    group: u16,
}

#[derive(Clone, Default)]
pub struct HeldLocks {
    /// In the order they were taken.
    locks: Vec<HeldLock>,
    /// By relation.
    modes: SmallVec<[Modes; 12]>,
    /// By group.
    slots_used: SmallVec<[u32; 4]>,
    pub taken: u64,
}

impl HeldLocks {
    #[inline]
    pub fn all(&self) -> &[HeldLock] {
        &self.locks
    }

    #[inline]
    fn modes(&mut self, relation: RelationId) -> &mut Modes {
        if self.modes.len() <= relation.index() {
            self.modes.resize(relation.index() + 1, Modes::default());
        }
        &mut self.modes[relation.index()]
    }

    #[inline]
    pub fn has(&self, relation: RelationId, mode: LockMode) -> bool {
        self.modes.get(relation.index()).is_some_and(|modes| modes.all >> mode as u8 & 1 == 1)
    }

    /// Follows `FastPathGrantRelationLock`.
    #[inline]
    pub fn take_slot(
        &mut self,
        fast_path: FastPath,
        (relation, oid): (RelationId, u32),
        mode: LockMode,
    ) -> bool {
        let group = fast_path.group_of(oid);
        self.slots_used.resize(fast_path.groups as usize, 0);
        // A full group is not searched, even for a relation that has a slot in it.
        if self.slots_used[usize::from(group)] == fast_path.slots_per_group {
            return false;
        }
        self.slots_used[usize::from(group)] += u32::from(self.modes(relation).in_slot == 0);
        self.modes[relation.index()].group = group;
        self.modes[relation.index()].in_slot |= 1 << mode as u8;
        self.add(Tag::Relation(relation), mode, Record::Slot);
        true
    }

    #[inline]
    pub fn add(&mut self, tag: Tag, mode: LockMode, record: Record) {
        if let Tag::Relation(relation) = tag {
            self.modes(relation).all |= 1 << mode as u8;
        }
        self.locks.push(HeldLock { tag, mode, record, for_session: false, number: self.taken });
        self.taken += 1;
    }

    pub fn keep_latest_for_session(&mut self) {
        self.locks.last_mut().into_iter().for_each(|lock| lock.for_session = true);
    }

    #[inline]
    pub fn remove(&mut self, position: usize) -> HeldLock {
        let lock = self.locks.remove(position);
        if let Tag::Relation(relation) = lock.tag {
            self.modes[relation.index()].all &= !(1 << lock.mode as u8);
            self.leave_slot(relation, lock);
        }
        lock
    }

    #[inline]
    fn leave_slot(&mut self, relation: RelationId, lock: HeldLock) {
        if lock.record == Record::Slot {
            let modes = &mut self.modes[relation.index()];
            modes.in_slot &= !(1 << lock.mode as u8);
            self.slots_used[usize::from(modes.group)] -= u32::from(modes.in_slot == 0);
        }
    }

    /// Gives `enter` each mode of `relation` that the shared table does not have yet.
    pub fn expose(&mut self, relation: RelationId, mut enter: impl FnMut(LockMode)) {
        if self.modes.get(relation.index()).is_none_or(|modes| modes.all == 0) {
            return;
        }
        for position in 0..self.locks.len() {
            let lock = self.locks[position];
            if lock.tag == Tag::Relation(relation) && lock.record != Record::Entered {
                self.leave_slot(relation, lock);
                self.locks[position].record = Record::Entered;
                enter(lock.mode);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_further_mode_shares_its_relations_slot_only_while_the_group_has_room() {
        let (mut held, two) = (HeldLocks::default(), FastPath { groups: 1, slots_per_group: 2 });
        let (read, write) = (LockMode::AccessShare, LockMode::RowExclusive);
        let taken = [(0, read), (0, write), (1, read), (1, write), (2, read)]
            .map(|(relation, mode)| held.take_slot(two, (RelationId(relation), 16384), mode));
        assert_eq!(taken, [true, true, true, false, false]);
    }
}
