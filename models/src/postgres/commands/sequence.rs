//! `CREATE SEQUENCE` and `ALTER SEQUENCE`, and the sequences of serial and identity columns.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{Name, SequenceOptions};

use super::names;
use crate::postgres::Backend;
use crate::postgres::catalog::{Key, Table};
use crate::postgres::database::Contents;
use crate::postgres::datum::Type;
use crate::postgres::expr::{Scope, resolve_type};
use crate::postgres::ids::RelationId;
use crate::postgres::query::TableScope;
use crate::postgres::sequence::Sequence;

pub fn create(
    me: &Backend<'_>,
    name: &Name,
    logged: bool,
    if_not_exists: bool,
    options: &SequenceOptions,
) -> Result<(), Refusal> {
    let key = names::place(me, name)?;
    if if_not_exists && names::is_taken(me, &key) {
        return Ok(());
    }
    let id = make(me, key, logged, &Type::Int8, options)?;
    set_owner(me, id, options)
}

/// Makes the sequence of a serial or identity column.
pub fn create_for_column(
    me: &Backend<'_>,
    table: &mut Table,
    column: usize,
    options: &SequenceOptions,
) -> Result<RelationId, Refusal> {
    let chosen = names::choose_beside(me, table, &table.columns[column].name, "seq");
    let key = match &options.name {
        Some(Name { schema, name }) => (schema.clone().unwrap_or(chosen.0), name.clone()),
        None => chosen,
    };
    let logged = me.db().relation(table.id).logged;
    let id = make(me, key, logged, &table.types[column], options)?;
    table.sequences.push((column, id));
    Ok(id)
}

fn make(
    me: &Backend<'_>,
    key: Key,
    logged: bool,
    ty: &Type,
    options: &SequenceOptions,
) -> Result<RelationId, Refusal> {
    let options = SequenceOptions {
        min: options.min.or(Some(None)),
        max: options.max.or(Some(None)),
        restart: options.restart.or(Some(None)),
        ..options.clone()
    };
    let mut sequence = Sequence::default();
    set_bounds(me, &mut sequence, ty, &options)?;
    sequence.start = if sequence.increment > 0 { sequence.min } else { sequence.max };
    set_position(&mut sequence, &options)?;
    names::create(me, key, logged, Contents::Sequence(sequence))
}

pub fn alter(
    me: &Backend<'_>,
    name: &Name,
    if_exists: bool,
    options: &SequenceOptions,
) -> Result<(), Refusal> {
    if if_exists && names::find(me, name).is_none() {
        return Ok(());
    }
    let id = TableScope::empty(me).sequence(name)?;
    change(me, id, options)?;
    set_owner(me, id, options)
}

pub fn change(me: &Backend<'_>, id: RelationId, options: &SequenceOptions) -> Result<(), Refusal> {
    let mut sequence = me.db().relation(id).sequence().clone();
    let (next, old_increment) = (sequence.next(), sequence.increment);
    let is_called = next != sequence.start.into();
    set_bounds(me, &mut sequence, &Type::Int8, options)?;
    let shift =
        if is_called { i128::from(sequence.increment) - i128::from(old_increment) } else { 0 };
    sequence.restart(next + shift);
    set_position(&mut sequence, options)?;
    *me.db_mut().relation_mut(id).sequence_mut() = sequence;
    me.sequences.borrow_mut().retain(|cached| cached.sequence != id);
    Ok(())
}

fn invalid(message: &str) -> Refusal {
    Refusal::new(message, "correct the sequence's options")
}

fn set_bounds(
    me: &Backend<'_>,
    sequence: &mut Sequence,
    ty: &Type,
    options: &SequenceOptions,
) -> Result<(), Refusal> {
    let named = options.data_type.as_ref().map(|ty| resolve_type(ty, &mut TableScope::empty(me)));
    let (least, most) = (named.transpose()?.as_ref().unwrap_or(ty).integer_range())
        .ok_or_else(|| invalid("a sequence's type must be smallint, integer or bigint"))?;
    sequence.increment = options.increment.unwrap_or(sequence.increment);
    sequence.cache = options.cache.unwrap_or(sequence.cache);
    sequence.cycle = options.cycle.unwrap_or(sequence.cycle);
    let (min, max) = if sequence.increment > 0 { (1, most) } else { (least, -1) };
    // A bound that was its type's follows the type.
    let follows = |bound: i64| {
        let types = [Type::Int2, Type::Int4, Type::Int8];
        let mut ranges = types.iter().filter_map(Type::integer_range);
        let is_limit = ranges.any(|(least, most)| bound == least || bound == most);
        (options.data_type.is_some() && is_limit).then_some(None)
    };
    sequence.min =
        options.min.or(follows(sequence.min)).map_or(sequence.min, |it| it.unwrap_or(min));
    sequence.max =
        options.max.or(follows(sequence.max)).map_or(sequence.max, |it| it.unwrap_or(max));
    let faults = [
        (sequence.increment == 0, "INCREMENT must not be zero"),
        (sequence.cache < 1, "CACHE must be greater than zero"),
        (sequence.min >= sequence.max, "MINVALUE must be less than MAXVALUE"),
        (sequence.min < least || sequence.max > most, "a bound is out of range for the type"),
    ];
    faults.into_iter().find(|fault| fault.0).map_or(Ok(()), |fault| Err(invalid(fault.1)))
}

fn set_position(sequence: &mut Sequence, options: &SequenceOptions) -> Result<(), Refusal> {
    sequence.start = options.start.unwrap_or(sequence.start);
    let restart = options.restart.map(|at| at.unwrap_or(sequence.start));
    if restart.iter().chain([&sequence.start]).any(|at| !(sequence.min..=sequence.max).contains(at))
    {
        return Err(invalid("START and RESTART must lie between MINVALUE and MAXVALUE"));
    }
    restart.into_iter().for_each(|at| sequence.restart(at.into()));
    Ok(())
}

fn set_owner(me: &Backend<'_>, id: RelationId, options: &SequenceOptions) -> Result<(), Refusal> {
    let Some(owner) = &options.owned_by else { return Ok(()) };
    disown(me, id);
    if let Some((table, column)) = owner {
        let table = names::table(me, table)?;
        let column = names::column(&table, column)?;
        names::edit(me, table.id, |table| table.sequences.push((column, id)));
    }
    Ok(())
}

pub fn disown(me: &Backend<'_>, id: RelationId) {
    let owns = |table: &&std::sync::Arc<Table>| table.sequences.iter().any(|owned| owned.1 == id);
    let owner = me.db().catalog.tables.values().find(owns).map(|table| table.id);
    if let Some(owner) = owner {
        names::edit(me, owner, |table| table.sequences.retain(|owned| owned.1 != id));
    }
}
