//! A column's definition: its type, its collation and its default.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, ColumnDefault, ConstraintKind, SequenceOptions};

use super::{constraint, names, sequence};
use crate::postgres::Backend;
use crate::postgres::catalog::{Check, Column, Table};
use crate::postgres::compression::Method;
use crate::postgres::datum::{Coercion, Storage, Type};
use crate::postgres::expr::{
    Expr, SequenceOp, Volatility, bind_as, bind_condition, check_collatable, coerce, resolve_type,
    unknown_function,
};
use crate::postgres::ids::RelationId;
use crate::postgres::query::TableScope;

const MAX_COLUMNS: usize = 1600;

/// Adds a column at the end, and returns its position.
pub fn push(table: &mut Table, column: Column, ty: Type) -> Result<usize, Refusal> {
    if names::column(table, &column.name).is_ok() {
        return Err(names::repeated_column(&column.name));
    } else if table.columns.len() == MAX_COLUMNS {
        let message = format!("a table can have at most {MAX_COLUMNS} columns");
        return Err(Refusal::new(message, "split the table"));
    }
    table.columns.push(column);
    table.types.push(ty);
    Ok(table.columns.len() - 1)
}

/// Adds a column with all but its own default, which may read the columns after it.
pub fn add(me: &Backend<'_>, table: &mut Table, written: &sql::Column) -> Result<usize, Refusal> {
    let ty = resolve_type(&written.data_type, &mut TableScope::empty(me))?;
    written.collation.iter().try_for_each(|_| check_collatable(&ty))?;
    let collated = is_collated(me, &ty, written.collation.as_deref());
    let column = Column {
        name: written.name.clone(),
        not_null: written.not_null,
        collated,
        storage: written.storage.map(|it| storage(&ty, it)).transpose()?,
        compression: written
            .compression
            .as_ref()
            .map_or(Ok(None), |it| compression(me, &ty, it))?,
        ..Column::default()
    };
    let position = push(table, column, ty)?;
    inherit_domain(me, table, position, &written.data_type)?;
    Ok(position)
}

pub fn storage(ty: &Type, written: sql::Storage) -> Result<Storage, Refusal> {
    match written {
        sql::Storage::Plain => Ok(Storage::Plain),
        _ if ty.storage() == Storage::Plain => {
            Err(Refusal::new(format!("type {ty} can only have storage PLAIN"), "leave STORAGE out"))
        }
        sql::Storage::Main => Ok(Storage::Main),
        sql::Storage::External => Ok(Storage::External),
        sql::Storage::Extended => Ok(Storage::Extended),
    }
}

/// `None` for `DEFAULT`.
pub fn compression(me: &Backend<'_>, ty: &Type, name: &str) -> Result<Option<Method>, Refusal> {
    let (settings, remedy) = (me.settings(), "leave COMPRESSION out");
    if settings.definition("default_toast_compression").is_none() {
        let message = format!("PostgreSQL {} has no choice of compression", settings.release());
        return Err(Refusal::new(message, remedy));
    } else if name == "default" {
        return Ok(None);
    } else if ty.storage() == Storage::Plain {
        return Err(Refusal::new(format!("type {ty} cannot be compressed"), remedy));
    }
    let unknown = || Refusal::unknown("compression method", name, ["pglz", "lz4", "default"]);
    Method::named(name).map(Some).ok_or_else(unknown)
}

pub fn is_collated(me: &Backend<'_>, ty: &Type, collation: Option<&str>) -> bool {
    let settings = me.settings();
    let collation = collation.filter(|name| *name != "default").or(settings.text("lc_collate"));
    let is_bytewise = |name: &str| ["", "C", "POSIX", "ucs_basic", "pg_c_utf8"].contains(&name);
    ty.is_string() && !collation.is_none_or(is_bytewise)
}

/// A column of a domain's type takes its default and its constraints as its own.
fn inherit_domain(
    me: &Backend<'_>,
    table: &mut Table,
    position: usize,
    written: &sql::Type,
) -> Result<(), Refusal> {
    let sql::Type::Named(name) = written else { return Ok(()) };
    let Some(domain) = me.db().catalog.domain(name, &me.search_path()).cloned() else {
        return Ok(());
    };
    let (ty, column) = (&table.types[position], &mut table.columns[position]);
    column.not_null |= domain.not_null;
    column.collated |= is_collated(me, ty, domain.collation.as_deref());
    if let Some(default) = domain.default.as_ref().filter(|_| column.default.is_none()) {
        column.default = Some(bind_as(default, ty, &mut TableScope::empty(me))?);
    }
    for (name, condition) in domain_checks(me, &domain, ty)? {
        let name =
            name.unwrap_or_else(|| constraint::choose_name(table, &domain.name.name, "check"));
        table.checks.push(Check { name, condition: condition.remap(&|_| position) });
    }
    Ok(())
}

/// A domain's checks, each of which reads the value as column 0.
pub fn domain_checks(
    me: &Backend<'_>,
    domain: &sql::CreateDomain,
    ty: &Type,
) -> Result<Vec<(Option<String>, Expr)>, Refusal> {
    let mut value = Table { name: domain.name.name.clone(), ..Table::default() };
    push(&mut value, Column { name: "value".into(), ..Column::default() }, ty.clone())?;
    let bind = |constraint: &sql::Constraint| match &constraint.kind {
        ConstraintKind::Check(test) => {
            Ok((constraint.name.clone(), bind_condition(test, &mut TableScope::new(me, &value))?))
        }
        _ => Err(Refusal::new("a domain can have no keys", "put the constraint on a table")),
    };
    let is_modelled = |constraint: &&sql::Constraint| match &constraint.kind {
        ConstraintKind::Check(test) if let Some(function) = unknown_function(test) => {
            me.db_mut()
                .note(format!("a check of {} is skipped: {function} is not modelled", domain.name));
            false
        }
        _ => true,
    };
    domain.constraints.iter().filter(is_modelled).map(bind).collect()
}

pub fn set_default(
    me: &Backend<'_>,
    table: &mut Table,
    position: usize,
    default: &ColumnDefault,
) -> Result<(), Refusal> {
    let ty = table.types[position].clone();
    table.columns[position].unknown_default = None;
    let expr = match default {
        ColumnDefault::Expr(expr) if let Some(function) = unknown_function(expr) => {
            table.columns[position].unknown_default = Some(function.to_owned());
            Expr::NULL
        }
        ColumnDefault::Generated { expr, .. } if let Some(function) = unknown_function(expr) => {
            let name = format!("{}.{}", table.name, table.columns[position].name);
            me.db_mut().note(format!("{name} is always NULL: {function} is not modelled"));
            (table.columns[position].generated, table.columns[position].not_null) = (true, false);
            Expr::NULL
        }
        ColumnDefault::Expr(expr) => bind_as(expr, &ty, &mut TableScope::empty(me))?,
        ColumnDefault::Serial => {
            let options = SequenceOptions::default();
            next_value(sequence::create_for_column(me, table, position, &options)?, &ty)?
        }
        ColumnDefault::Identity { always, sequence } => {
            let column = &mut table.columns[position];
            (column.identity, column.identity_always, column.not_null) = (true, *always, true);
            next_value(sequence::create_for_column(me, table, position, sequence)?, &ty)?
        }
        ColumnDefault::Generated { expr, stored } => {
            if !stored {
                me.db_mut().note("a virtual generated column is stored, and so takes room");
            }
            table.columns[position].generated = true;
            immutable(bind_as(expr, &ty, &mut TableScope::new(me, table))?, "a generated column")?
        }
    };
    table.columns[position].default = Some(expr);
    check_generated(table)
}

fn check_generated(table: &Table) -> Result<(), Refusal> {
    let generated = table.columns.iter().filter(|column| column.generated);
    let mut read = generated.flat_map(|column| column.default.iter().flat_map(Expr::columns));
    read.find(|position| table.columns[*position].generated).map_or(Ok(()), |position| {
        let name = &table.columns[position].name;
        let message = format!("the generated column \"{name}\" cannot be used in another");
        Err(Refusal::new(message, "write its expression out"))
    })
}

fn next_value(sequence: RelationId, ty: &Type) -> Result<Expr, Refusal> {
    let call = Expr::Sequence { op: SequenceOp::Next, sequence, args: Vec::new() };
    coerce((call, Type::Int8), ty, Coercion::Assignment)
}

/// `place` says where the expression stands, such as "an index".
pub fn immutable(expr: Expr, place: &str) -> Result<Expr, Refusal> {
    if expr.volatility() == Volatility::Immutable {
        return Ok(expr);
    }
    let message = format!("the functions in {place} must be immutable");
    Err(Refusal::new(message, "leave out now(), random() and their kin"))
}
