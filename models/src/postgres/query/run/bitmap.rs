//! What a bitmap scan must remember when a chain's versions can differ in their keys.

use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::catalog::Table;
use crate::postgres::datum::Value;
use crate::postgres::ids::Tid;

/// An index entry that set a bit.
pub struct Witness {
    pub root: Tid,
    /// Which of the bitmaps that are intersected it went into.
    pub member: usize,
    /// Its index's place among the table's.
    pub index: usize,
    pub key: Box<[Value]>,
}

/// Whether `row`, the visible version of the chain at `root`, meets the conditions of every bitmap.
/// The server evaluates them again for a WARM chain, which comes to asking whether each bitmap had
/// an entry with the version's own key. `witnesses` are in the order of their roots and members.
pub fn recheck(
    me: &Backend<'_>,
    table: &Table,
    witnesses: &[Witness],
    root: Tid,
    row: &[Value],
) -> bool {
    let is_warm = me.walk_warm_chain(table, root).is_warm;
    let rest = &witnesses[witnesses.partition_point(|witness| witness.root < root)..];
    let own = &rest[..rest.partition_point(|witness| witness.root == root)];
    own.chunk_by(|a, b| a.member == b.member).all(|member| {
        me.work_times(Op::Operator, is_warm.into());
        member.iter().any(|it| table.indexes[it.index].is_key_of(&it.key, |at| row[at].clone()))
    })
}
