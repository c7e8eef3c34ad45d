//! An index's definition, whether `CREATE INDEX` or a constraint gives it.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, CreateIndex, IndexDefinition, IndexKey};

use super::column::immutable;
use super::{build, constraint, names, options, verify};
use crate::postgres::Backend;
use crate::postgres::btree::{Order, Shape};
use crate::postgres::catalog::{Index, Table};
use crate::postgres::database::Contents;
use crate::postgres::datum::Type;
use crate::postgres::expr::{self, Expr, bind_condition};
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;
use crate::postgres::query::TableScope;
use crate::postgres::session::Fault;

const MAX_COLUMNS: usize = 32;
/// The server's own, and those of common extensions, which a dump of one schema does not create.
const METHODS: [&str; 12] = [
    "btree", "hash", "gist", "spgist", "gin", "brin", "bloom", "hnsw", "ivfflat", "diskann", "rum",
    "pgroonga",
];

pub async fn create(me: &Backend<'_>, create: &CreateIndex) -> Result<(), Fault> {
    let table = names::lock(me, &create.table, LockMode::Share).await?;
    let is_taken =
        |name: &String| names::is_taken(me, &(names::schema_of(me, table.id), name.clone()));
    if create.if_not_exists && create.name.as_ref().is_some_and(is_taken) {
        return Ok(());
    }
    add(me, table.id, bind(me, &table, &create.index, create.name.clone())?, create.only)
}

/// An index that does not exist yet. Without a name, [`add`] chooses one.
pub fn bind(
    me: &Backend<'_>,
    table: &Table,
    definition: &IndexDefinition,
    name: Option<String>,
) -> Result<Index, Refusal> {
    check_method(me, definition)?;
    let definition = &modelled(me, definition);
    let scope = &mut TableScope::new(me, table);
    let (mut values, mut types) = (Vec::new(), Vec::new());
    for key in &definition.keys {
        let (value, ty) = expr::bind(&key.expr, scope)?;
        values.push(immutable(value, "an index")?);
        types.push(ty.for_column());
    }
    for name in &definition.include {
        let position = names::column(table, name)?;
        values.push(Expr::Column(position));
        types.push(table.types[position].clone());
    }
    let predicate = definition.predicate.as_ref().map(|test| bind_condition(test, scope));
    let predicate = predicate.map(|test| immutable(test?, "an index")).transpose()?;
    let mut columns: Vec<_> = values.iter().chain(&predicate).flat_map(Expr::columns).collect();
    columns.sort_unstable();
    columns.dedup();
    let collated = match definition.keys[0].collation.as_deref() {
        None => {
            types[0].is_string() && values[0].columns().iter().any(|at| table.columns[*at].collated)
        }
        named => super::column::is_collated(me, &types[0], named),
    };
    Ok(Index {
        id: RelationId::default(),
        name: name.unwrap_or_default(),
        values,
        shape: Shape { collated, ..shape(me, definition, types)? },
        predicate,
        columns,
        primary: false,
        is_btree: definition.method == "btree",
        is_constraint: false,
        parent: None,
    })
}

fn check_method(me: &Backend<'_>, definition: &IndexDefinition) -> Result<(), Refusal> {
    let method = definition.method.as_str();
    let lacking = match method {
        "hash" | "spgist" if definition.keys.len() > 1 => "several columns",
        "hash" | "gin" | "brin" if !definition.include.is_empty() => "INCLUDE",
        // `rtree` is an old name of `gist`.
        _ if METHODS.contains(&method) || method == "rtree" || me.db().catalog.is_incomplete => {
            return Ok(());
        }
        _ => return Err(Refusal::unknown("access method", method, METHODS)),
    };
    Err(Refusal::new(format!("a {method} index cannot have {lacking}"), "use a B-tree"))
}

/// An index that pgsim cannot fill is taken as one of another kind on the columns that it reads.
fn modelled(me: &Backend<'_>, written: &IndexDefinition) -> IndexDefinition {
    let expressions = || written.keys.iter().map(|key| &key.expr).chain(&written.predicate);
    let mut definition = written.clone();
    if let Some(function) = expressions().find_map(expr::unknown_function) {
        let is_column = |node: &&sql::Expr| matches!(node, sql::Expr::Column { .. });
        let columns = expressions().flat_map(sql::Expr::nodes).filter(is_column);
        let key = |column: &sql::Expr| IndexKey { expr: column.clone(), ..written.keys[0].clone() };
        definition.keys = columns.map(key).collect();
        if definition.keys.is_empty() {
            definition.keys.push(key(&sql::Expr::integer(0)));
        }
        (definition.predicate, definition.unique) = (None, false);
        if definition.method == "btree" {
            me.db_mut().note(format!("{function} is not modelled, so neither is an index on it"));
            definition.method = "user-defined".into();
        }
    }
    definition
}

fn shape(
    me: &Backend<'_>,
    definition: &IndexDefinition,
    types: Vec<Type>,
) -> Result<Shape, Refusal> {
    let IndexDefinition { method, keys, unique, .. } = definition;
    if types.len() > MAX_COLUMNS {
        let message = format!("an index can have at most {MAX_COLUMNS} columns");
        return Err(Refusal::new(message, "index fewer"));
    }
    let order =
        keys.iter().map(|key| Order { descending: key.descending, nulls_first: key.nulls_first });
    let mut shape = Shape {
        key_columns: keys.len(),
        order: order.collect(),
        unique: *unique,
        ..Shape::on(types)
    };
    if definition.nulls_not_distinct {
        me.db_mut()
            .note("NULLS NOT DISTINCT has no effect: a unique index takes any number of NULLs");
    }
    match method.as_str() {
        "btree" if shape.types[..keys.len()].contains(&Type::Json) => {
            return Err(Refusal::new("a B-tree cannot order the type json", "use jsonb"));
        }
        "btree" => options::set_on_btree(me, &mut shape, &definition.options)?,
        _ if *unique => {
            let message = format!("a {method} index cannot be unique");
            return Err(Refusal::new(message, "use a B-tree"));
        }
        _ => me.db_mut().note(format!(
            "a {method} index rules out HOT updates of its columns, but has no pages, WAL, cost or scans"
        )),
    }
    Ok(shape)
}

/// Names and builds an index, and unless `only` its parts on the table's partitions.
pub fn add(me: &Backend<'_>, id: RelationId, mut index: Index, only: bool) -> Result<(), Fault> {
    let table = names::current(me, id);
    check_key(&table, &index)?;
    let key = match index.name.as_str() {
        "" => names::choose_beside(me, &table, &detail(&table, &index), label(&index)),
        name => (names::schema_of(me, id), name.to_owned()),
    };
    index.name.clone_from(&key.1);
    if names::is_taken(me, &key) {
        return Err(names::exists("relation", &key.1).into());
    }
    if index.primary {
        make_not_null(me, id, &constraint::key_columns(&index))?;
    }
    let logged = me.db().relation(id).logged;
    index.id = names::create(me, key.clone(), logged, Contents::Nothing)?;
    build::build(me, &table, &index)?;
    names::enter(me, index.id, key);
    names::edit(me, id, |table| table.indexes.push(index.clone()));
    table.partitions().filter(|_| !only).try_for_each(|partition| add_part(me, partition, &index))
}

pub fn make_not_null(me: &Backend<'_>, id: RelationId, columns: &[usize]) -> Result<(), Fault> {
    let table = names::current(me, id);
    for column in columns.iter().filter(|column| !table.columns[**column].not_null) {
        verify::not_null(me, &table, *column)?;
        for member in names::family(me, id) {
            names::edit(me, member.id, |table| table.columns[*column].not_null = true);
        }
    }
    Ok(())
}

/// Gives a partition its part of its parent's index: one like it that it has already, or a new one.
pub fn add_part(me: &Backend<'_>, partition: RelationId, whole: &Index) -> Result<(), Fault> {
    let is_alike = |own: &Index| {
        own.parent.is_none()
            && (&own.values, &own.predicate, own.is_btree)
                == (&whole.values, &whole.predicate, whole.is_btree)
            && (own.shape.unique, &own.shape.order) == (whole.shape.unique, &whole.shape.order)
    };
    let parent = Some(whole.id);
    match names::current(me, partition).indexes.iter().position(is_alike) {
        Some(at) => names::edit(me, partition, |table| table.indexes[at].parent = parent),
        None => add(me, partition, Index { name: String::new(), parent, ..whole.clone() }, false)?,
    }
    Ok(())
}

pub fn check_key(table: &Table, index: &Index) -> Result<(), Refusal> {
    if index.primary && table.indexes.iter().any(|other| other.primary) {
        let message = format!("\"{}\" cannot have more than one primary key", table.name);
        return Err(Refusal::new(message, "make this one UNIQUE"));
    }
    let keys = &index.values[..index.shape.key_columns];
    let mut partition_keys = table.partitioning.iter().flat_map(|it| &it.keys);
    if index.shape.unique && !partition_keys.all(|key| keys.contains(key)) {
        let message =
            "a unique key of a partitioned table must include all its partitioning columns";
        return Err(Refusal::new(message, "add them to the key"));
    }
    Ok(())
}

fn label(index: &Index) -> &'static str {
    match index {
        Index { primary: true, .. } => "pkey",
        Index { is_constraint: false, .. } => "idx",
        _ if index.shape.unique => "key",
        _ => "excl",
    }
}

/// Follows `ChooseIndexColumnNames`: the part of a default name that says what is indexed.
fn detail(table: &Table, index: &Index) -> String {
    let mut words: Vec<String> = Vec::new();
    for value in index.values.iter().filter(|_| !index.primary) {
        let word = word_for(table, value);
        let numbered = (1..).map(|number| format!("{word}{number}"));
        let unused = [word.to_owned()].into_iter().chain(numbered).find(|it| !words.contains(it));
        words.extend(unused);
    }
    words.join("_")
}

fn word_for<'a>(table: &'a Table, value: &Expr) -> &'a str {
    match value {
        Expr::Column(position) => &table.columns[*position].name,
        Expr::Cast { value, .. } => word_for(table, value),
        Expr::Coalesce(_) => "coalesce",
        Expr::Case { .. } => "case",
        Expr::Call { function, .. } if function.name().starts_with(char::is_alphabetic) => {
            function.name()
        }
        _ => "expr",
    }
}
