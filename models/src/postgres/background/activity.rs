//! The counts that autovacuum goes by. A change counts at once, and is corrected if it rolls back.

use crate::postgres::Backend;
use crate::postgres::database::Relation;
use crate::postgres::heap::Pruned;
use crate::postgres::ids::{RelationId, Xid};

/// What has happened to a table since it was last vacuumed or analyzed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    /// `n_dead_tup`.
    pub dead: u64,
    /// `n_ins_since_vacuum`.
    pub inserted: u64,
    /// `n_mod_since_analyze`.
    pub changed: u64,
    /// `n_warm_chains`: those that the last vacuum left, and the WARM updates since.
    pub warm_chains: u64,
}

impl Relation {
    #[inline]
    pub fn count_inserts(&mut self, rows: u64) {
        self.counters.n_tup_ins += rows;
        self.activity.inserted += rows;
        self.activity.changed += rows;
    }

    #[inline]
    pub fn count_update(&mut self) {
        self.counters.n_tup_upd += 1;
        self.activity.dead += 1;
        self.activity.changed += 1;
    }

    pub fn count_warm_update(&mut self) {
        self.counters.n_tup_warm_upd += 1;
        self.activity.warm_chains += 1;
    }

    /// Whether more than this share of its rows are WARM chains.
    pub fn has_warm_chains_above(&self, share: f64) -> bool {
        self.activity.warm_chains as f64 > share * self.known_size.map_or(0.0, |size| size.tuples)
    }

    #[inline]
    pub fn count_delete(&mut self) {
        self.counters.n_tup_del += 1;
        self.activity.dead += 1;
        self.activity.changed += 1;
    }

    /// A version that leaves a dead stub behind still needs a vacuum.
    #[inline]
    pub fn count_pruning(&mut self, pruned: &Pruned) {
        self.activity.dead =
            self.activity.dead.saturating_sub(pruned.removed.saturating_sub(pruned.dead).into());
    }
}

/// What one (sub)transaction has done to one table.
pub struct Changes {
    table: RelationId,
    xid: Xid,
    rows: u64,
    /// Inserts less deletes.
    growth: i64,
}

impl Backend<'_> {
    /// `growth` is 1 for an insert, 0 for an update and -1 for a delete.
    #[inline]
    pub fn tally_change(&self, table: RelationId, xid: Xid, growth: i64) {
        let changes = &mut self.xact.borrow_mut().changes;
        match changes.iter_mut().rev().take_while(|it| it.xid == xid).find(|it| it.table == table) {
            Some(known) => (known.rows, known.growth) = (known.rows + 1, known.growth + growth),
            None => changes.push(Changes { table, xid, rows: 1, growth }),
        }
    }

    /// Follows `AtEOXact_PgStat_Relations` on an abort: what was inserted is dead, and what was
    /// deleted is not.
    pub fn recount_changes(&self, aborted: &[Xid]) {
        let changes = &mut self.xact.borrow_mut().changes;
        for undone in changes.extract_if(.., |it| aborted.contains(&it.xid)) {
            let activity = &mut self.db_mut().relations[undone.table.index()].activity;
            activity.dead = activity.dead.saturating_add_signed(undone.growth);
            activity.changed = activity.changed.saturating_sub(undone.rows);
        }
    }
}
