//! Holds the rows that a table has already to a new constraint.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::load::{self, Estimate, Loaded, Progression, Span};
use super::{build, names};
use crate::postgres::Backend;
use crate::postgres::catalog::{Check, ForeignKey, Table};
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::expr::{Detached, Expr};
use crate::postgres::ids::RelationId;
use crate::postgres::session::Fault;

/// Calls `check` with these columns of each current row of a table and its partitions, but for
/// ranges of a recipe that `is_proven` vouches for.
pub fn each_row(
    me: &Backend<'_>,
    id: RelationId,
    columns: &[usize],
    is_proven: impl Fn(&[Option<Span>]) -> bool,
    mut check: impl FnMut(&[Value]) -> Result<(), SqlError>,
) -> Result<(), SqlError> {
    for table in names::leaves(me, id) {
        if let Some(loaded) = Loaded::scan(me, &table) {
            loaded.check(me, columns, &is_proven, &mut check)?;
            continue;
        }
        let mut row = vec![Value::Null; table.columns.len()];
        build::each_version(me, table.id, |version| {
            version.read(columns, &mut row);
            if version.is_current() { check(&row) } else { Ok(()) }
        })?;
    }
    Ok(())
}

fn condition(
    me: &Backend<'_>,
    table: &Table,
    test: &Expr,
    error: SqlError,
) -> Result<(), SqlError> {
    each_row(
        me,
        table.id,
        &test.columns(),
        |spans| load::never_fails(test, spans),
        |row| {
            if test.truth(row, &mut Detached)? == Some(false) { Err(error.clone()) } else { Ok(()) }
        },
    )
}

pub fn check(me: &Backend<'_>, table: &Table, check: &Check) -> Result<(), SqlError> {
    let mut test = check.condition.clone();
    load::fix_clocks(me, &mut test);
    condition(me, table, &test, SqlError::check_violation(&table.name, &check.name))
}

pub fn not_null(me: &Backend<'_>, table: &Table, column: usize) -> Result<(), SqlError> {
    let test = Expr::IsNull(Box::new(Expr::Column(column))).negated();
    condition(
        me,
        table,
        &test,
        SqlError::not_null_violation(&table.name, &table.columns[column].name),
    )
}

/// The keys of a referenced table.
enum Keys {
    /// The first so many points of a line.
    Line(Progression, u64),
    Listed(FxHashSet<Vec<Value>>),
}

impl Keys {
    fn of(me: &Backend<'_>, table: &Table, columns: &[usize]) -> Result<Self, Fault> {
        if let [column] = columns
            && table.partitioning.is_none()
            && let Some(loaded) = Loaded::scan(me, table)
            && let Some(line) = loaded.formula.rising_over_columns(&Expr::Column(*column))
            && table.types[*column].is_integer()
        {
            return Ok(Self::Line(line, loaded.formula.rows));
        }
        let mut estimate = Estimate::default();
        for leaf in names::leaves(me, table.id) {
            estimate.keys(&leaf, columns.len(), load::row_count(me, &leaf));
        }
        estimate.check(me)?;
        let mut listed = FxHashSet::default();
        let list = |row: &[Value]| {
            listed.insert(columns.iter().map(|column| row[*column].clone()).collect());
            Ok(())
        };
        each_row(me, table.id, columns, |_| false, list)?;
        Ok(Self::Listed(listed))
    }

    fn has_all(&self, low: i128, high: i128) -> bool {
        let Self::Line(line, rows) = self else { return false };
        let (first, step) = (i128::from(line.first), i128::from(line.step));
        (step == 1 || low == high && (low - first) % step == 0)
            && low >= first
            && high < first + step * i128::from(*rows)
    }

    fn has(&self, key: &[Value]) -> bool {
        match (self, key[0].as_int()) {
            (Self::Listed(listed), _) => listed.contains(key),
            (Self::Line(..), int) => int.is_some_and(|int| self.has_all(int.into(), int.into())),
        }
    }

    fn vouch_for(&self, key: &ForeignKey, spans: &[Option<Span>]) -> bool {
        let ints = spans[key.columns[0]].as_ref().and_then(Span::ints);
        let is_null = |column: &usize| matches!(spans[*column], Some(Span::Exactly(Value::Null)));
        key.columns.iter().all(is_null) || ints.is_some_and(|(low, high)| self.has_all(low, high))
    }

    fn check(&self, table: &Table, key: &ForeignKey, row: &[Value]) -> Result<(), SqlError> {
        let wanted: SmallVec<[Value; 2]> = key.columns.iter().map(|at| row[*at].clone()).collect();
        let holds = wanted.iter().any(Value::is_null) || self.has(&wanted);
        holds.then_some(()).ok_or_else(|| SqlError::foreign_key_violation(&table.name, &key.name))
    }
}

/// Follows `RI_Initial_Check`, which reads both tables and locks no row.
pub fn foreign_key(me: &Backend<'_>, table: &Table, key: &ForeignKey) -> Result<(), Fault> {
    if names::leaves(me, table.id).iter().all(|leaf| me.db().relation(leaf.id).blocks() == 0) {
        return Ok(());
    }
    let keys = Keys::of(me, &names::current(me, key.table), &key.referenced)?;
    let is_proven = |spans: &[Option<Span>]| keys.vouch_for(key, spans);
    Ok(each_row(me, table.id, &key.columns, is_proven, |row| keys.check(table, key, row))?)
}

/// The same for a recipe that has just been placed, whose pages are not read again. Left out: the
/// locks that the rows' checks would have taken on the referenced rows.
pub fn loaded_keys(me: &Backend<'_>, table: &Table, key: &ForeignKey) -> Result<(), Fault> {
    let keys = Keys::of(me, &names::current(me, key.table), &key.referenced)?;
    let loaded = Loaded::of(me, table).expect("the table has a recipe");
    let is_proven = |spans: &[Option<Span>]| keys.vouch_for(key, spans);
    Ok(loaded.check(me, &key.columns, &is_proven, &mut |row| keys.check(table, key, row))?)
}
