//! Enums, domains and schemas.

use std::sync::Arc;

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, CreateDomain, Name};

use super::{alter_column, column, drop, names};
use crate::postgres::Backend;
use crate::postgres::catalog::{Key, TEMPORARY_SCHEMA};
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
    let catalog = &mut me.db_mut().catalog;
    let is_table = catalog.relations.get(&key).is_some_and(|id| catalog.tables.contains_key(id));
    if is_table || catalog.types.contains_key(&key) {
        return Err(names::exists("type", &name.name));
    }
    catalog.types.insert(key.clone(), ty);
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
    // A stored value is its label's position, which must not move.
    if place < labels.len()
        && drop::all_tables(me).iter().flat_map(|it| &it.types).any(|ty| has(ty, &old))
    {
        me.db_mut()
            .note(format!("the label '{label}' sorts last in {name}, which columns have already"));
        place = labels.len();
    }
    labels.insert(place, label.into());
    redefine(me, &old, EnumType { name: definition.name.clone(), labels });
    Ok(())
}

/// Gives an enum a new definition wherever it is used. No label may change its place.
fn redefine(me: &Backend<'_>, old: &Type, definition: EnumType) {
    let new = Type::Enum(Arc::new(definition));
    let replace = |ty: &mut Type| {
        if has(ty, old) {
            *ty = if ty == old { new.clone() } else { Type::array_of(new.clone()) };
        }
    };
    me.db_mut().catalog.types.values_mut().for_each(replace);
    for user in drop::all_tables(me).iter().filter(|it| it.types.iter().any(|ty| has(ty, old))) {
        names::edit(me, user.id, |table| table.types.iter_mut().for_each(replace));
    }
    me.db_mut().catalog.version += 1;
}

/// Renames a type, or one `label` of an enum.
pub fn rename(me: &Backend<'_>, name: &Name, label: Option<&str>, to: &str) -> Result<(), Refusal> {
    let old = TableScope::empty(me).named_type(name)?;
    let Some(label) = label else {
        let key = key_of(me, name);
        let new = create(me, &Name { schema: Some(key.0.clone()), name: to.into() }, old)?;
        let catalog = &mut me.db_mut().catalog;
        catalog.types.remove(&key);
        let domain = catalog.domains.remove(&key);
        catalog.domains.extend(domain.map(|domain| (new, domain)));
        return Ok(());
    };
    let Type::Enum(definition) = &old else { return Err(names::wrong_kind(name, "an enum")) };
    let mut labels = definition.labels.clone();
    let at = labels.iter().position(|known| known == label);
    let at = at.ok_or_else(|| Refusal::unknown("enum label", label, &labels))?;
    if labels.iter().any(|known| known == to) {
        return Err(names::exists("enum label", to));
    }
    labels[at] = to.into();
    redefine(me, &old, EnumType { name: definition.name.clone(), labels });
    Ok(())
}

/// Of a type that exists.
fn key_of(me: &Backend<'_>, name: &Name) -> Key {
    let path = || [TEMPORARY_SCHEMA.to_owned()].into_iter().chain(me.search_path()).collect();
    let schemas: Vec<String> = name.schema.clone().map_or_else(path, |schema| vec![schema]);
    let mut keys = schemas.into_iter().map(|schema| (schema, name.name.clone()));
    keys.find(|key| me.db().catalog.types.contains_key(key)).expect("the type has been found")
}

fn has(ty: &Type, part: &Type) -> bool {
    ty.element().unwrap_or(ty) == part
}

/// The columns of a domain have taken what it had to give, and outlast it.
pub async fn drop_type(me: &Backend<'_>, name: &Name, cascade: bool) -> Result<(), Fault> {
    let ty = TableScope::empty(me).named_type(name)?;
    let is_enum =
        matches!(ty, Type::Enum(_)) && me.db().catalog.domain(name, &me.search_path()).is_none();
    for table in drop::all_tables(me).iter().filter(|table| is_enum && table.parent.is_none()) {
        for position in table.live_columns().filter(|position| has(&table.types[*position], &ty)) {
            if !cascade {
                let user = format!("column {} of {}", table.columns[position].name, table.name);
                return Err(drop::depended_on(&format!("type {name}"), &user).into());
            }
            names::lock_family(me, table.id, LockMode::AccessExclusive).await?;
            alter_column::drop(me, table.id, position, true)?;
        }
    }
    let key = key_of(me, name);
    let catalog = &mut me.db_mut().catalog;
    catalog.types.remove(&key);
    catalog.domains.remove(&key);
    Ok(())
}
