//! Which partition a row belongs in, and which partitions a condition rules out.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::sync::Arc;

use pgsim_workload::sql::PartitionStrategy;
use smallvec::SmallVec;

use crate::postgres::catalog::{Catalog, PartitionBound, Partitioning, RangeEdge, Table};
use crate::postgres::datum::{ErrorKind, Numeric, SqlError, Value};
use crate::postgres::expr::{CompareOp, Detached, Expr};
use crate::postgres::hash;
use crate::postgres::ids::RelationId;

/// `HASH_PARTITION_SEED`.
const HASH_SEED: u64 = 0x7A5B_2236_7996_DCFD;

/// `key op value` holds for one of the values. `key` is over a row of the table.
pub struct Restriction<'k> {
    pub key: &'k Expr,
    pub op: CompareOp,
    pub values: SmallVec<[Value; 1]>,
}

fn hash_bytes(bytes: &[u8]) -> u64 {
    hash::of_bytes(bytes, HASH_SEED)
}

/// Follows `hash_numeric_extended`.
fn hash_numeric(numeric: &Numeric) -> u64 {
    if numeric.special().is_some() {
        return HASH_SEED;
    }
    numeric.with_digits(|weight, digits| {
        let bytes: SmallVec<[u8; 16]> = digits.iter().flat_map(|it| it.to_le_bytes()).collect();
        if digits.is_empty() { HASH_SEED - 1 } else { hash_bytes(&bytes) ^ weight as u64 }
    })
}

/// Numbers, dates, times, strings and UUIDs hash as PostgreSQL's do. Other values spread as
/// evenly, but to other partitions.
fn hash_value(value: &Value) -> u64 {
    let int = match value {
        Value::Text(text) => return hash_bytes(text.as_bytes()),
        Value::Bytes(bytes) => return hash_bytes(bytes),
        Value::Uuid(bytes) => return hash_bytes(&bytes[..]),
        Value::Numeric(numeric) => return hash_numeric(numeric),
        Value::Float(0.0) => return HASH_SEED,
        Value::Float(float) if float.is_nan() => return hash_bytes(&f64::NAN.to_le_bytes()),
        Value::Float(float) => return hash_bytes(&float.to_le_bytes()),
        Value::Int(int) | Value::Time(int) | Value::Timestamp(int) => *int,
        Value::Date(days) => (*days).into(),
        other => rustc_hash::FxBuildHasher.hash_one(other) as i64,
    };
    let high = (int >> 32) as u32;
    hash_bytes(&(int as u32 ^ if int < 0 { !high } else { high }).to_le_bytes())
}

fn hash_key(key: &[Value]) -> u64 {
    key.iter().filter(|value| !value.is_null()).map(hash_value).fold(0, |sum, hash| {
        sum ^ hash
            .wrapping_add(0x49A0_F4DD_15E5_A8E3)
            .wrapping_add(sum << 54)
            .wrapping_add(sum >> 7)
    })
}

fn compare_edge(key: &[Value], edges: &[RangeEdge]) -> Ordering {
    let mut orders = key.iter().zip(edges).map(|(value, edge)| match edge {
        RangeEdge::Min => Ordering::Greater,
        RangeEdge::Value(edge) => value.cmp(edge),
        RangeEdge::Max => Ordering::Less,
    });
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

impl Partitioning {
    /// The partition that takes rows with these values of the keys.
    pub fn partition_for(&self, key: &[Value]) -> Option<RelationId> {
        let hash = if self.strategy == PartitionStrategy::Hash { hash_key(key) } else { 0 };
        let holds = |(_, bound): &&(RelationId, PartitionBound)| match bound {
            PartitionBound::Range { from, to } => {
                compare_edge(key, to).is_lt()
                    && compare_edge(key, from).is_ge()
                    && !key.iter().any(Value::is_null)
            }
            PartitionBound::Hash { modulus, remainder } => {
                hash % u64::from(*modulus) == u64::from(*remainder)
            }
            PartitionBound::List(values) => values.contains(&key[0]),
            PartitionBound::Default => false,
        };
        let default =
            || self.partitions.iter().find(|(_, bound)| matches!(bound, PartitionBound::Default));
        let likely = self.partitions.get(self.likely_place(key, hash));
        likely.into_iter().chain(&self.partitions).find(holds).or_else(default).map(|(id, _)| *id)
    }

    /// Where the key's partition is if they were attached in order, as most are.
    fn likely_place(&self, key: &[Value], hash: u64) -> usize {
        match self.strategy {
            PartitionStrategy::Hash => (hash % self.partitions.len().max(1) as u64) as usize,
            _ => self.partitions.partition_point(|(_, bound)| match bound {
                PartitionBound::Range { to, .. } => compare_edge(key, to).is_ge(),
                PartitionBound::List(values) => values.iter().all(|value| *value < key[0]),
                _ => false,
            }),
        }
    }

    fn partition_of(&self, row: &[Value]) -> Result<Option<RelationId>, SqlError> {
        let key = self.keys.iter().map(|key| key.eval(row, &mut Detached));
        Ok(self.partition_for(&key.collect::<Result<SmallVec<[Value; 2]>, _>>()?))
    }

    /// The partitions that may have rows which meet the restrictions.
    fn survivors(&self, restrictions: &[Restriction<'_>]) -> SmallVec<[RelationId; 4]> {
        let equal_to = |key: &Expr| {
            restrictions
                .iter()
                .find(|it| it.key == key && it.op == CompareOp::Eq)
                .map(|it| &it.values)
        };
        let lists: Option<SmallVec<[_; 2]>> = self.keys.iter().map(equal_to).collect();
        let mut chosen: SmallVec<_> = match lists.as_deref() {
            Some([values]) => values.chunks(1).filter_map(|key| self.partition_for(key)).collect(),
            Some(lists) if lists.iter().all(|values| values.len() == 1) => {
                let key: Vec<Value> = lists.iter().map(|values| values[0].clone()).collect();
                self.partition_for(&key).into_iter().collect()
            }
            _ => {
                let leading = || restrictions.iter().filter(|it| *it.key == self.keys[0]);
                let kept = self
                    .partitions
                    .iter()
                    .filter(|(_, bound)| leading().all(|it| it.admits(bound)));
                return kept.map(|(id, _)| *id).collect();
            }
        };
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }
}

impl Restriction<'_> {
    /// Goes by the first key alone.
    fn admits(&self, bound: &PartitionBound) -> bool {
        self.values.chunks(1).any(|value| match bound {
            PartitionBound::List(listed) => {
                listed.iter().any(|it| self.op.holds(it.cmp(&value[0])))
            }
            PartitionBound::Range { from, to } => {
                let (low, high) = (compare_edge(value, from), compare_edge(value, to));
                let is_below_top = high.is_lt() || (high.is_eq() && to.len() > 1);
                match self.op {
                    CompareOp::Lt => low.is_gt(),
                    CompareOp::LtEq => low.is_ge(),
                    CompareOp::Gt | CompareOp::GtEq => is_below_top,
                    CompareOp::Eq => low.is_ge() && is_below_top,
                    CompareOp::NotEq => true,
                }
            }
            _ => true,
        })
    }
}

/// Adds the tables that hold the rows of `table`, less those that the restrictions rule out.
pub fn leaves(
    catalog: &Catalog,
    table: &Table,
    restrictions: &[Restriction<'_>],
    found: &mut impl FnMut(RelationId),
) {
    let Some(partitioning) = &table.partitioning else { return found(table.id) };
    for id in partitioning.survivors(restrictions) {
        leaves(catalog, &catalog.tables[&id], restrictions, found);
    }
}

/// The expressions by which `table`, or any partition under it, is partitioned.
pub fn all_keys(catalog: &Catalog, table: &Table) -> Vec<Expr> {
    let mut keys = Vec::new();
    for member in catalog.family(table.id) {
        for key in member.partitioning.iter().flat_map(|by| &by.keys) {
            if !keys.contains(key) {
                keys.push(key.clone());
            }
        }
    }
    keys
}

/// Follows `ExecFindPartition`.
pub fn route(catalog: &Catalog, table: &Arc<Table>, row: &[Value]) -> Result<Arc<Table>, SqlError> {
    let Some(partitioning) = &table.partitioning else { return Ok(table.clone()) };
    match partitioning.partition_of(row)? {
        Some(id) => route(catalog, &catalog.tables[&id], row),
        None => Err(misplaced(table)),
    }
}

/// Whether the row is inside the bounds of `table`, if that is a partition.
pub fn is_within(catalog: &Catalog, table: &Table, row: &[Value]) -> Result<bool, SqlError> {
    let Some(parent) = table.parent.map(|id| &catalog.tables[&id]) else { return Ok(true) };
    let chosen = parent.partitioning.as_ref().map(|by| by.partition_of(row)).transpose()?;
    Ok(chosen.flatten() == Some(table.id) && is_within(catalog, parent, row)?)
}

pub fn misplaced(table: &Table) -> SqlError {
    let message = format!("a row is outside the partition bounds of \"{}\"", table.name);
    SqlError::new(ErrorKind::CheckViolation, message)
}
