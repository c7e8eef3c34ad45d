//! Finding relations by name, naming new ones, and changing their entries in the catalog.

use std::sync::Arc;

use pgsim_workload::Refusal;
use pgsim_workload::sql::Name;

use crate::postgres::Backend;
use crate::postgres::catalog::{Key, Table};
use crate::postgres::database::Contents;
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;
use crate::postgres::session::Fault;

/// The longest name, in bytes.
const NAME_BYTES: usize = 63;

pub fn find(me: &Backend<'_>, name: &Name) -> Option<RelationId> {
    me.db().catalog.relation(name, &me.search_path())
}

/// The refusal of a name that no relation in the search path has.
pub fn unknown(me: &Backend<'_>, kind: &str, name: &Name) -> Refusal {
    let path = me.search_path();
    let spell = |(schema, bare): &Key| match path.contains(schema) {
        true => bare.clone(),
        false => format!("{schema}.{bare}"),
    };
    let known: Vec<String> = me.db().catalog.relations.keys().map(spell).collect();
    match kind {
        "table" => unknown_table(name, &known),
        _ => Refusal::unknown(kind, &name.to_string(), known),
    }
}

pub fn unknown_table(name: &Name, known: &[String]) -> Refusal {
    let mut refusal = Refusal::unknown("table", &name.to_string(), known);
    refusal.remedy += "; --setup FILE makes your own tables, and --init='-s 1' pgbench's";
    refusal
}

pub fn wrong_kind(name: &Name, kind: &str) -> Refusal {
    Refusal::new(format!("\"{name}\" is not {kind}"), format!("name {kind}"))
}

/// The refusal of an `ONLY` that PostgreSQL refuses too.
pub fn needs_partitions(command: &str, table: &Table) -> Refusal {
    let message = format!("this {command} must reach the partitions of \"{}\" too", table.name);
    Refusal::new(message, "leave ONLY out")
}

pub fn exists(kind: &str, name: &str) -> Refusal {
    Refusal::new(
        format!("{kind} \"{name}\" already exists"),
        "choose another name, or drop it first",
    )
}

pub fn table(me: &Backend<'_>, name: &Name) -> Result<Arc<Table>, Refusal> {
    let id = find(me, name).ok_or_else(|| unknown(me, "table", name))?;
    me.db().catalog.tables.get(&id).cloned().ok_or_else(|| wrong_kind(name, "a table"))
}

/// The definition as it is now.
pub fn current(me: &Backend<'_>, id: RelationId) -> Arc<Table> {
    me.db().catalog.tables[&id].clone()
}

pub fn family(me: &Backend<'_>, id: RelationId) -> Vec<Arc<Table>> {
    me.db().catalog.family(id)
}

/// Those of a table and its partitions that have storage.
pub fn leaves(me: &Backend<'_>, id: RelationId) -> Vec<Arc<Table>> {
    family(me, id).into_iter().filter(|table| table.partitioning.is_none()).collect()
}

/// Locks a table and its partitions. Follows `RangeVarGetRelidExtended`: while we wait the name may
/// come to mean another table, so it is looked up again.
pub async fn lock(me: &Backend<'_>, name: &Name, mode: LockMode) -> Result<Arc<Table>, Fault> {
    loop {
        let (table, version) = (table(me, name)?, me.db().catalog.version);
        lock_family(me, table.id, mode).await?;
        if me.db().catalog.version == version {
            return Ok(table);
        }
    }
}

pub async fn lock_family(me: &Backend<'_>, id: RelationId, mode: LockMode) -> Result<(), Fault> {
    for member in family(me, id) {
        me.lock_relation(member.id, mode).await?;
    }
    Ok(())
}

pub fn column(table: &Table, name: &str) -> Result<usize, Refusal> {
    let named = |position: usize| &table.columns[position].name;
    table.live_columns().find(|position| named(*position) == name).ok_or_else(|| {
        let kind = format!("column of {}", table.name);
        Refusal::unknown(&kind, name, table.live_columns().map(named))
    })
}

/// The positions of these columns, none of which may be named twice.
pub fn columns(table: &Table, names: &[String]) -> Result<Vec<usize>, Refusal> {
    let mut positions = Vec::new();
    for name in names {
        let position = column(table, name)?;
        if positions.contains(&position) {
            return Err(repeated_column(name));
        }
        positions.push(position);
    }
    Ok(positions)
}

pub fn repeated_column(name: &str) -> Refusal {
    Refusal::new(format!("column \"{name}\" is specified more than once"), "name it once")
}

/// Where something new of this name goes.
pub fn place(me: &Backend<'_>, name: &Name) -> Result<Key, Refusal> {
    let schemas = &me.db().catalog.schemas;
    let schema = match &name.schema {
        Some(schema) if schemas.contains(schema) => schema.clone(),
        Some(schema) => return Err(Refusal::unknown("schema", schema, schemas)),
        None => me.search_path().into_iter().find(|it| schemas.contains(it)).ok_or_else(|| {
            Refusal::new("no schema has been selected to create in", "name one, or SET search_path")
        })?,
    };
    Ok((schema, name.name.clone()))
}

pub fn schema_of(me: &Backend<'_>, id: RelationId) -> String {
    me.db().catalog.key_of(id).expect("the relation has a name").0.clone()
}

pub fn is_taken(me: &Backend<'_>, key: &Key) -> bool {
    me.db().catalog.relations.contains_key(key)
}

/// Follows `ChooseRelationName`: `TABLE_DETAIL_LABEL`, cut to fit, with a number if that is taken.
pub fn choose(table: &str, detail: &str, label: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let candidate = |pass: u32| {
        let label = if pass == 0 { label.to_owned() } else { format!("{label}{pass}") };
        let room = NAME_BYTES - label.len() - 1 - usize::from(!detail.is_empty());
        let table_bytes = table.len().min(room.saturating_sub(detail.len()).max(room.div_ceil(2)));
        let cut = |text: &str, bytes: usize| text[..text.floor_char_boundary(bytes)].to_owned();
        let parts = [cut(table, table_bytes), cut(detail, room - table_bytes), label];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
    };
    (0..).map(candidate).find(|name| !is_taken(name)).expect("there is always another number")
}

/// As [`choose`], for a relation in the table's schema.
pub fn choose_beside(me: &Backend<'_>, table: &Table, detail: &str, label: &str) -> Key {
    let schema = schema_of(me, table.id);
    let name = choose(&table.name, detail, label, |it| is_taken(me, &(schema.clone(), it.into())));
    (schema, name)
}

pub fn create(
    me: &Backend<'_>,
    key: Key,
    logged: bool,
    contents: Contents,
) -> Result<RelationId, Refusal> {
    if is_taken(me, &key) {
        return Err(exists("relation", &key.1));
    }
    let id = me.db_mut().create_relation(String::new(), logged, contents);
    me.server.measure_working_set(id);
    enter(me, id, key);
    Ok(id)
}

/// Gives a relation its name. The report calls it by the bare name unless another has that already.
pub fn enter(me: &Backend<'_>, id: RelationId, key: Key) {
    let db = &mut *me.db_mut();
    db.catalog.relations.retain(|_, named| *named != id);
    let clashes = db.catalog.relations.keys().any(|(_, name)| *name == key.1);
    db.relation_mut(id).name = match db.relation(id).contents {
        Contents::Heap(_) | Contents::BTree(_) if clashes => format!("{}.{}", key.0, key.1),
        Contents::Heap(_) | Contents::BTree(_) => key.1.clone(),
        _ => String::new(),
    };
    db.catalog.relations.insert(key, id);
    db.catalog.version += 1;
}

pub fn remove(me: &Backend<'_>, id: RelationId) {
    replace_contents(me, id, Contents::Nothing);
    let db = &mut *me.db_mut();
    db.relation_mut(id).name.clear();
    db.catalog.relations.retain(|_, named| *named != id);
    db.catalog.tables.remove(&id);
}

pub fn replace_contents(me: &Backend<'_>, id: RelationId, contents: Contents) {
    me.db_mut().replace_contents(id, contents);
    me.db_mut().catalog.version += 1;
    me.server.measure_working_set(id);
}

/// Makes this the table's definition.
pub fn store(me: &Backend<'_>, table: Table) {
    let catalog = &mut me.db_mut().catalog;
    catalog.tables.insert(table.id, Arc::new(table));
    catalog.version += 1;
}

/// Replaces a table's definition by a changed copy.
pub fn edit<T>(me: &Backend<'_>, id: RelationId, change: impl FnOnce(&mut Table) -> T) -> T {
    let mut table = Table::clone(&current(me, id));
    let result = change(&mut table);
    store(me, table);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names are those that PostgreSQL 18 gives.
    #[test]
    fn a_long_name_loses_from_its_longer_part_and_a_taken_one_gets_a_number() {
        let (table, column) = ("t".repeat(50), "c".repeat(40));
        let cut = format!("{}_{}_idx", "t".repeat(29), "c".repeat(29));
        assert_eq!(choose(&table, &column, "idx", |_| false), cut);
        assert_eq!(choose(&"t".repeat(63), "", "pkey", |_| false), "t".repeat(58) + "_pkey");
        assert_eq!(choose("t", "a_b", "key", |name| name == "t_a_b_key"), "t_a_b_key1");
    }
}
