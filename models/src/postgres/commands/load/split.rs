//! Shares a load's rows out among a table's partitions.

use std::sync::Arc;

use pgsim_workload::sql::PartitionStrategy;

use super::budget;
use super::formula::{Formula, Pick};
use crate::postgres::Backend;
use crate::postgres::catalog::{PartitionBound, Partitioning, Table};
use crate::postgres::commands::names;
use crate::postgres::ids::RelationId;

/// A partition, which of the rows it gets, and how many.
type Share = (RelationId, Pick, u64);

/// Each table with storage that gets any rows, and those rows. `None` if one belongs nowhere.
pub fn among_leaves(
    me: &Backend<'_>,
    table: &Arc<Table>,
    formula: Formula,
) -> Option<Vec<(Arc<Table>, Formula)>> {
    let mut root = table.clone();
    while let Some(parent) = root.parent {
        root = names::current(me, parent);
    }
    let mut leaves = Vec::new();
    descend(me, root, formula, &mut leaves)?;
    let family = names::family(me, table.id);
    leaves
        .iter()
        .all(|(leaf, _)| family.iter().any(|member| member.id == leaf.id))
        .then_some(leaves)
}

fn descend(
    me: &Backend<'_>,
    table: Arc<Table>,
    mut formula: Formula,
    leaves: &mut Vec<(Arc<Table>, Formula)>,
) -> Option<()> {
    let Some(by) = &table.partitioning else {
        leaves.push((table, formula));
        return Some(());
    };
    let keys: Vec<usize> = by.keys.iter().map(|key| formula.push_over_columns(key)).collect();
    let shares = stretches(by, &formula, &keys).or_else(|| lists(me, by, &formula, &keys))?;
    let formula = Arc::new(formula);
    shares.into_iter().try_for_each(|(id, pick, rows)| {
        descend(me, names::current(me, id), formula.picked(&pick, rows), leaves)
    })
}

/// An ascending key passes through each range once, so a search finds where it leaves.
fn stretches(by: &Partitioning, formula: &Formula, keys: &[usize]) -> Option<Vec<Share>> {
    let (PartitionStrategy::Range, [key]) = (by.strategy, keys) else { return None };
    let key = formula.rising(*key)?;
    let (mut shares, mut first) = (Vec::new(), 0);
    while first < formula.rows {
        let id = by.partition_for(&[key.at(first)])?;
        by.partitions.iter().find(|it| it.0 == id && !matches!(it.1, PartitionBound::Default))?;
        let (mut inside, mut end) = (first, formula.rows);
        while inside + 1 < end {
            let middle = inside.midpoint(end);
            *if by.partition_for(&[key.at(middle)]) == Some(id) { &mut inside } else { &mut end } =
                middle;
        }
        shares.push((id, Pick::From(first), end - first));
        first = end;
    }
    Some(shares)
}

fn lists(
    me: &Backend<'_>,
    by: &Partitioning,
    formula: &Formula,
    keys: &[usize],
) -> Option<Vec<Share>> {
    let rows =
        u32::try_from(formula.rows).ok().filter(|_| budget::may_pick(me, formula.rows, 0))?;
    let (mut lists, mut key) = (std::collections::BTreeMap::<_, Vec<u32>>::new(), Vec::new());
    for row in 0..rows {
        me.server.progress("partitioning a load", row.into(), formula.rows);
        key.clear();
        for slot in keys {
            key.push(formula.slot(row.into(), *slot).ok()?);
        }
        lists.entry(by.partition_for(&key)?).or_default().push(row);
    }
    let share = |(id, rows): (RelationId, Vec<u32>)| {
        let count = rows.len() as u64;
        (id, Pick::of(rows), count)
    };
    Some(lists.into_iter().map(share).collect())
}
