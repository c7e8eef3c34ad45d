//! Partitioned tables: their keys, and the attaching and detaching of partitions.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, PartitionBy, PartitionStrategy, RangeBound};

use super::column::immutable;
use super::{constraint, drop, index, names, verify};
use crate::postgres::Backend;
use crate::postgres::catalog::{PartitionBound, Partitioning, RangeEdge, Table};
use crate::postgres::datum::{ErrorKind, SqlError, Type, Value};
use crate::postgres::expr::{self, Detached, Expr};
use crate::postgres::ids::RelationId;
use crate::postgres::query::Context;
use crate::postgres::query::TableScope;
use crate::postgres::session::Fault;

pub fn bind_keys(
    me: &Backend<'_>,
    table: &Table,
    by: &PartitionBy,
) -> Result<Partitioning, Refusal> {
    if !me.features().partitioning {
        let message = format!("PostgreSQL {} has no partitioned tables", me.settings().release());
        return Err(Refusal::new(
            message,
            "choose a later release with --postgres, or leave feature.partitioning on",
        ));
    } else if by.strategy == PartitionStrategy::List && by.keys.len() > 1 {
        return Err(Refusal::new(
            "a list partitions by one column",
            "use RANGE, or partition twice",
        ));
    }
    let (mut keys, mut types) = (Vec::new(), Vec::new());
    for key in &by.keys {
        let (key, ty) = expr::bind(key, &mut TableScope::new(me, table))?;
        keys.push(immutable(key, "a partition key")?);
        types.push(ty);
    }
    Ok(Partitioning { strategy: by.strategy, keys, types, partitions: Vec::new() })
}

fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(message, "correct the partition's FOR VALUES")
}

fn bind_bound(
    me: &Backend<'_>,
    by: &Partitioning,
    bound: &sql::PartitionBound,
) -> Result<PartitionBound, Fault> {
    let value = |value: &sql::Expr, ty: &Type| -> Result<Value, Fault> {
        Ok(expr::bind_as(value, ty, &mut TableScope::empty(me))?
            .eval(&[], &mut Context::new(me, &[]))?)
    };
    let edges = |edges: &[RangeBound]| {
        let edge = |(edge, ty): (&RangeBound, &Type)| match edge {
            RangeBound::MinValue => Ok(RangeEdge::Min),
            RangeBound::Value(edge) => value(edge, ty).map(RangeEdge::Value),
            RangeBound::MaxValue => Ok(RangeEdge::Max),
        };
        edges.iter().zip(&by.types).map(edge).collect::<Result<Vec<_>, _>>()
    };
    Ok(match (by.strategy, bound) {
        (PartitionStrategy::Range, sql::PartitionBound::Range { from, to })
            if from.len() == by.keys.len() && to.len() == by.keys.len() =>
        {
            let (from, to) = (edges(from)?, edges(to)?);
            if from >= to {
                return Err(invalid("a partition's range is empty").into());
            }
            PartitionBound::Range { from, to }
        }
        (PartitionStrategy::Hash, &sql::PartitionBound::Hash { modulus, remainder })
            if remainder < modulus =>
        {
            PartitionBound::Hash { modulus, remainder }
        }
        (PartitionStrategy::List, sql::PartitionBound::List(values)) => PartitionBound::List(
            values.iter().map(|it| value(it, &by.types[0])).collect::<Result<_, _>>()?,
        ),
        (PartitionStrategy::Range | PartitionStrategy::List, sql::PartitionBound::Default) => {
            PartitionBound::Default
        }
        _ => return Err(invalid("the bound does not suit the table's partitioning").into()),
    })
}

fn overlap(a: &PartitionBound, b: &PartitionBound) -> bool {
    use PartitionBound::{Default, Hash, List, Range};
    match (a, b) {
        (Range { from, to }, Range { from: start, to: end }) => from < end && start < to,
        (Hash { modulus: m, remainder: r }, Hash { modulus: n, remainder: s }) => {
            m.max(n) % m.min(n) != 0 || r % m.min(n) == s % m.min(n)
        }
        (List(ours), List(theirs)) => ours.iter().any(|value| theirs.contains(value)),
        (Default, Default) => true,
        _ => false,
    }
}

/// Makes a table a partition, and gives it its parent's indexes and foreign keys.
pub fn attach(
    me: &Backend<'_>,
    parent: RelationId,
    id: RelationId,
    bound: &sql::PartitionBound,
) -> Result<(), Fault> {
    let (parent, table) = (names::current(me, parent), names::current(me, id));
    let mut by = parent.partitioning.clone().ok_or_else(|| {
        Refusal::new(
            format!("\"{}\" is not partitioned", parent.name),
            "create it with PARTITION BY",
        )
    })?;
    check_attachable(me, &parent, &table)?;
    let bound = bind_bound(me, &by, bound)?;
    if let Some((other, _)) = by.partitions.iter().find(|(_, other)| overlap(&bound, other)) {
        let other = names::current(me, *other);
        return Err(invalid(format!(
            "partition \"{}\" would overlap \"{}\"",
            table.name, other.name
        ))
        .into());
    }
    by.partitions.push((id, bound));
    let is_affected = |(member, bound): &&(RelationId, _)| {
        *member == id || matches!(bound, PartitionBound::Default)
    };
    by.partitions
        .iter()
        .filter(is_affected)
        .try_for_each(|(member, _)| verify_rows(me, &by, *member))?;
    names::edit(me, parent.id, |parent| parent.partitioning = Some(by));
    names::edit(me, id, |table| {
        table.parent = Some(parent.id);
        table.referenced_by.clone_from(&parent.referenced_by);
    });
    parent.indexes.iter().try_for_each(|whole| index::add_part(me, id, whole))?;
    for key in parent
        .foreign_keys
        .iter()
        .filter(|key| table.foreign_keys.iter().all(|own| own.name != key.name))
    {
        constraint::add_foreign_key(me, &table, key, true)?;
    }
    Ok(())
}

fn check_attachable(me: &Backend<'_>, parent: &Table, table: &Table) -> Result<(), Refusal> {
    if table.parent.is_some()
        || names::family(me, table.id).iter().any(|member| member.id == parent.id)
    {
        let message =
            format!("\"{}\" is a partition already, or the parent's own ancestor", table.name);
        return Err(Refusal::new(message, "detach it first"));
    }
    let is_same =
        |at: usize| table.columns[at].name == parent.columns[at].name && !table.columns[at].dropped;
    if table.types != parent.types || !parent.live_columns().all(is_same) {
        let message = format!(
            "\"{}\" does not have the columns of \"{}\", in their order",
            table.name, parent.name
        );
        return Err(Refusal::new(message, "create it with PARTITION OF, or with LIKE"));
    }
    Ok(())
}

fn verify_rows(me: &Backend<'_>, by: &Partitioning, id: RelationId) -> Result<(), SqlError> {
    let columns: Vec<usize> = by.keys.iter().flat_map(Expr::columns).collect();
    let name = names::current(me, id).name.clone();
    verify::each_row(
        me,
        id,
        &columns,
        |_| false,
        |row| {
            let key = by.keys.iter().map(|key| key.eval(row, &mut Detached));
            if by.partition_for(&key.collect::<Result<Vec<_>, _>>()?) == Some(id) {
                return Ok(());
            }
            Err(SqlError::new(
                ErrorKind::CheckViolation,
                format!("a row of \"{name}\" violates its partition constraint"),
            ))
        },
    )
}

pub fn detach(me: &Backend<'_>, parent: &Table, table: &Table) -> Result<(), Refusal> {
    if table.parent != Some(parent.id) {
        let message = format!("\"{}\" is not a partition of \"{}\"", table.name, parent.name);
        return Err(Refusal::new(message, "name one that is"));
    }
    drop::detach(me, parent.id, table.id);
    names::edit(me, table.id, |table| {
        table.parent = None;
        table.indexes.iter_mut().for_each(|index| index.parent = None);
    });
    constraint::link_references(me, table.id);
    Ok(())
}
