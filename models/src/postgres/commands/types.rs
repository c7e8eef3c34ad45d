//! Enums, domains and schemas.

use std::sync::Arc;

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, CreateDomain, Name};

use super::{alter_column, column, drop, names};
use crate::postgres::Backend;
use crate::postgres::catalog::Key;
use crate::postgres::datum::{EnumType, Text, Type};
use crate::postgres::expr::{Scope, resolve_type};
use crate::postgres::locks::LockMode;
use crate::postgres::query::TableScope;
use crate::postgres::session::Fault;

pub fn create_schema(me: &Backend<'_>, name: &str, if_not_exists: bool) -> Result<(), Refusal> {
    let is_new = me.db_mut().catalog.schemas.insert(name.to_owned());
    if is_new || if_not_exists { Ok(()) } else { Err(names::exists("schema", name)) }
}

fn create(me: &Backend<'_>, name: &Name, ty: Type) -> Result<Key, Refusal> {
    let key = names::place(me, name)?;
    let types = &mut me.db_mut().catalog.types;
    if types.contains_key(&key) {
        return Err(names::exists("type", &name.name));
    }
    types.insert(key.clone(), ty);
    Ok(key)
}

pub fn create_enum(me: &Backend<'_>, name: &Name, labels: &[String]) -> Result<(), Refusal> {
    if let Some(at) = (0..labels.len()).find(|at| labels[..*at].contains(&labels[*at])) {
        return Err(names::exists("enum label", &labels[at]));
    }
    let definition =
        EnumType { name: name.name.clone(), labels: labels.iter().map(Text::from).collect() };
    create(me, name, Type::Enum(Arc::new(definition))).map(|_| ())
}

/// A domain over a domain takes what that one has as its own.
pub fn create_domain(me: &Backend<'_>, written: &CreateDomain) -> Result<(), Refusal> {
    let ty = resolve_type(&written.base, &mut TableScope::empty(me))?;
    let mut domain = written.clone();
    if let sql::Type::Named(base) = &written.base
        && let Some(base) = me.db().catalog.domain(base, &me.search_path())
    {
        domain.not_null |= base.not_null;
        domain.default = domain.default.or(base.default.clone());
        domain.constraints.extend(base.constraints.iter().cloned());
    }
    column::domain_checks(me, &domain, &ty)?;
    let key = create(me, &written.name, ty)?;
    me.db_mut().catalog.domains.insert(key, domain);
    Ok(())
}

/// `beside` is a label, and whether the new one goes after it.
pub fn add_label(
    me: &Backend<'_>,
    name: &Name,
    label: &str,
    if_not_exists: bool,
    beside: Option<(&String, bool)>,
) -> Result<(), Refusal> {
    let old = TableScope::empty(me).named_type(name)?;
    let Type::Enum(definition) = &old else { return Err(names::wrong_kind(name, "an enum")) };
    let mut labels = definition.labels.clone();
    if labels.iter().any(|known| known == label) {
        return if if_not_exists { Ok(()) } else { Err(names::exists("enum label", label)) };
    }
    let place = beside.map(|(other, is_after)| {
        let at = labels.iter().position(|known| known == other);
        at.map(|at| at + usize::from(is_after))
            .ok_or_else(|| Refusal::unknown("enum label", other, &labels))
    });
    let mut place = place.transpose()?.unwrap_or(labels.len());
    let users: Vec<_> = drop::all_tables(me)
        .into_iter()
        .filter(|it| it.types.iter().any(|ty| has(ty, &old)))
        .collect();
    // A stored value is its label's position, which must not move.
    if place < labels.len() && !users.is_empty() {
        me.db_mut()
            .note(format!("the label '{label}' sorts last in {name}, which columns have already"));
        place = labels.len();
    }
    labels.insert(place, label.into());
    let new = Type::Enum(Arc::new(EnumType { name: definition.name.clone(), labels }));
    let replace = |ty: &mut Type| {
        if has(ty, &old) {
            *ty = if *ty == old { new.clone() } else { Type::array_of(new.clone()) };
        }
    };
    me.db_mut().catalog.types.values_mut().for_each(replace);
    users.iter().for_each(|user| {
        names::edit(me, user.id, |table| table.types.iter_mut().for_each(replace))
    });
    me.db_mut().catalog.version += 1;
    Ok(())
}

fn has(ty: &Type, part: &Type) -> bool {
    ty.element().unwrap_or(ty) == part
}

/// The columns of a domain have taken what it had to give, and outlast it.
pub async fn drop_type(me: &Backend<'_>, name: &Name, cascade: bool) -> Result<(), Fault> {
    let ty = TableScope::empty(me).named_type(name)?;
    let is_enum = me.db().catalog.domain(name, &me.search_path()).is_none();
    for table in drop::all_tables(me).iter().filter(|table| is_enum && table.parent.is_none()) {
        for position in table.live_columns().filter(|position| has(&table.types[*position], &ty)) {
            if !cascade {
                let user = format!("column {} of {}", table.columns[position].name, table.name);
                return Err(drop::depended_on(&format!("type {name}"), &user).into());
            }
            names::lock_family(me, table.id, LockMode::AccessExclusive).await?;
            alter_column::drop(me, table.id, position)?;
        }
    }
    let schemas = name.schema.clone().map_or_else(|| me.search_path(), |schema| vec![schema]);
    let catalog = &mut me.db_mut().catalog;
    let mut keys = schemas.into_iter().map(|schema| (schema, name.name.clone()));
    keys.find(|key| catalog.types.remove(key).is_some()).map(|key| catalog.domains.remove(&key));
    Ok(())
}
