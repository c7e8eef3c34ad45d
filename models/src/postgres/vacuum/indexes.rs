//! Vacuum's passes over the indexes. A tree makes all of its changes in one step, and its pages are
//! then read and logged in order.

use super::Vacuuming;
use crate::accounts::Op;
use crate::postgres::btree::{BTree, DeadTids, Horizon};
use crate::postgres::catalog::Index;
use crate::postgres::ids::{RelationId, Tid};
use crate::postgres::statistics::KnownSize;
use crate::postgres::wal::record::Record;

/// `BYPASS_THRESHOLD_PAGES`: dead stubs on a smaller share of the pages are left for later.
const BYPASS_SHARE: f64 = 0.02;
/// But not if their TIDs take this much memory.
const BYPASS_BYTES: u64 = 32 << 20;

impl<'a> Vacuuming<'a, '_> {
    pub(super) fn trees(&self) -> impl Iterator<Item = &'a Index> + use<'a> {
        self.table.indexes.iter().filter(|index| index.is_btree)
    }

    pub(super) fn is_worth_reading_indexes(&self, has_read_them: bool) -> bool {
        let may_bypass =
            self.cleans_indexes.is_none() && !has_read_them && self.dead_bytes() < BYPASS_BYTES;
        let few = if may_bypass { (f64::from(self.pages) * BYPASS_SHARE) as u32 } else { 0 };
        self.pages_with_dead >= few.max(1) || !self.warm_chains.is_empty()
    }

    /// Follows `lazy_vacuum_all_indexes`.
    pub(super) async fn remove_from_indexes(&mut self, dead: &[Tid]) {
        let dead = &DeadTids::new(dead);
        for index in self.trees() {
            let ((), records) =
                self.change_tree(index.id, |tree, horizon, log| tree.vacuum(dead, horizon, log));
            self.read_tree(index.id, records).await;
        }
    }

    /// Follows `lazy_cleanup_all_indexes`. An index that was read has its size recorded.
    pub(super) async fn clean_up_indexes(&mut self, have_been_read: bool, table_tuples: f64) {
        for index in self.trees() {
            if !have_been_read {
                let (is_read, records) = self.change_tree(index.id, BTree::clean_up);
                if !is_read {
                    continue;
                }
                self.read_tree(index.id, records).await;
            }
            let ((), records) = self.change_tree(index.id, |tree, horizon, log| {
                tree.recycle_newly_deleted(horizon.oldest, log)
            });
            self.log_tree_records(index.id, &records).await;
            let size = {
                let db = self.me.db();
                let relation = db.relation(index.id);
                let partial = relation.known_size.filter(|_| index.predicate.is_some());
                let tuples = partial.map_or(table_tuples, |old| old.tuples.min(table_tuples));
                KnownSize { pages: relation.blocks(), tuples, all_visible: 0 }
            };
            self.record_size(index.id, size);
        }
    }

    fn change_tree<T>(
        &self,
        index: RelationId,
        change: impl FnOnce(&mut BTree, Horizon, &mut Vec<Record>) -> T,
    ) -> (T, Vec<Record>) {
        let (db, mut records) = (&mut *self.me.db_mut(), Vec::new());
        let horizon =
            Horizon { next: db.transactions.next_xid(), oldest: db.transactions.horizon() };
        (change(db.relation_mut(index).tree_mut(), horizon, &mut records), records)
    }

    /// Pays for `btvacuumscan`: reads every page, and logs each record when its first page is reached.
    pub(super) async fn read_tree(&mut self, index: RelationId, records: Vec<Record>) {
        let (me, mut unlogged) = (self.me, &records[..]);
        let blocks = 1..me.db().relation(index).blocks();
        if self.takes_runs {
            me.db_mut().pass_through(index, blocks, self.ring.as_mut());
            for record in unlogged {
                me.log(Some(index), record).await;
            }
            return;
        }
        for block in blocks {
            let pin = self.read(index, block).await;
            let held = me.lock_exclusive(pin).await;
            let entries = me.db().relation(index).tree().entries_on(block);
            me.work(Op::BtreeLevel);
            me.work_times(Op::BtreeNext, entries.into());
            me.read_page(pin, entries);
            let is_due =
                |record: &&Record| record.changes.iter().take(1).all(|first| first.block <= block);
            let due;
            (due, unlogged) = unlogged.split_at(unlogged.iter().take_while(is_due).count());
            self.log_tree_records(index, due).await;
            me.unlock(held).await;
            me.unpin(pin).await;
        }
        self.log_tree_records(index, unlogged).await;
    }

    async fn log_tree_records(&self, index: RelationId, records: &[Record]) {
        for record in records {
            let mut pins = Vec::new();
            for change in &record.changes {
                pins.push(self.me.pin(index, change.block).await);
            }
            self.me.work(Op::BtreeInsert);
            self.me.log(Some(index), record).await;
            for pin in pins {
                self.me.wrote(pin);
                self.me.unpin(pin).await;
            }
        }
    }
}
