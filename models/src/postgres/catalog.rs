//! What the tables are, as opposed to what they hold.
//!
//! A definition never changes in place: a command replaces the whole [`Table`] and bumps
//! [`Catalog::version`], so a plan can keep its `Arc<Table>` across an `.await`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pgsim_workload::Refusal;
use pgsim_workload::sql::{CreateDomain, Name, Options, PartitionStrategy, ReferentialAction};

use super::btree::Shape;
use super::compression::Method;
use super::datum::{Storage, Type, Value};
use super::expr::Expr;
use super::ids::RelationId;

/// The schema of temporary tables, which is searched before all others.
pub const TEMPORARY_SCHEMA: &str = "pg_temp";

/// A schema, and a name within it.
pub type Key = (String, String);

#[derive(Clone, Debug)]
pub struct Catalog {
    /// Changes whenever a plan should be made again.
    pub version: u64,
    pub tables: BTreeMap<RelationId, Arc<Table>>,
    /// Tables, indexes and sequences, by schema and name.
    pub relations: BTreeMap<Key, RelationId>,
    /// Enums and domains, by schema and name.
    pub types: BTreeMap<Key, Type>,
    /// What each domain adds to the type beneath, and hands to the columns that have it.
    pub domains: BTreeMap<Key, CreateDomain>,
    pub schemas: BTreeSet<String>,
    /// Views and foreign tables, of which only the names are kept.
    pub views: BTreeMap<Key, ()>,
    /// Functions, procedures and aggregates, likewise.
    pub functions: BTreeSet<String>,
    /// A statement that went unread may have made or renamed anything, as an extension does.
    pub is_incomplete: bool,
}

impl Default for Catalog {
    fn default() -> Self {
        Self {
            version: 0,
            tables: BTreeMap::new(),
            relations: BTreeMap::new(),
            types: BTreeMap::new(),
            domains: BTreeMap::new(),
            views: BTreeMap::new(),
            functions: BTreeSet::new(),
            is_incomplete: false,
            schemas: ["public", TEMPORARY_SCHEMA].map(String::from).into(),
        }
    }
}

impl Catalog {
    pub fn relation(&self, name: &Name, search_path: &[String]) -> Option<RelationId> {
        find(&self.relations, name, search_path).copied()
    }

    pub fn table(&self, name: &Name, search_path: &[String]) -> Option<&Arc<Table>> {
        self.tables.get(&self.relation(name, search_path)?)
    }

    pub fn named_type(&self, name: &Name, search_path: &[String]) -> Option<&Type> {
        find(&self.types, name, search_path)
    }

    pub fn domain(&self, name: &Name, search_path: &[String]) -> Option<&CreateDomain> {
        find(&self.domains, name, search_path)
    }

    pub fn is_view(&self, name: &Name, search_path: &[String]) -> bool {
        let has = |key: &Key| self.relations.contains_key(key) || self.views.contains_key(key);
        candidates(name, search_path)
            .find(has)
            .is_some_and(|key| !self.relations.contains_key(&key))
    }

    pub fn key_of(&self, id: RelationId) -> Option<&Key> {
        self.relations.iter().find_map(|(key, named)| (*named == id).then_some(key))
    }

    /// The table that has this index.
    pub fn indexed_by(&self, index: RelationId) -> Option<&Arc<Table>> {
        self.tables.values().find(|table| table.indexes.iter().any(|own| own.id == index))
    }

    /// A table and then its partitions, each before its own.
    pub fn family(&self, id: RelationId) -> Vec<Arc<Table>> {
        let mut family: Vec<_> = self.tables.get(&id).into_iter().cloned().collect();
        let mut next = 0;
        while let Some(table) = family.get(next).cloned() {
            family.extend(table.partitions().map(|id| self.tables[&id].clone()));
            next += 1;
        }
        family
    }
}

/// What a name may stand for, in the order of the search.
fn candidates<'a>(name: &'a Name, search_path: &'a [String]) -> impl Iterator<Item = Key> {
    let (first, rest) = match &name.schema {
        Some(schema) => (schema.as_str(), &[][..]),
        None => (TEMPORARY_SCHEMA, search_path),
    };
    let schemas = std::iter::once(first).chain(rest.iter().map(String::as_str));
    schemas.map(|schema| (schema.to_owned(), name.name.clone()))
}

fn find<'c, T>(named: &'c BTreeMap<Key, T>, name: &Name, search_path: &[String]) -> Option<&'c T> {
    candidates(name, search_path).find_map(|key| named.get(&key))
}

/// Its expressions read a row of the table as `Expr::Column`s.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub id: RelationId,
    pub name: String,
    pub columns: Vec<Column>,
    /// The columns' types, apart so that a tuple can be laid out from them.
    pub types: Vec<Type>,
    /// In percent.
    pub fillfactor: u32,
    pub options: Options,
    /// In the order they were made, which is the order they get entries in.
    pub indexes: Vec<Index>,
    pub checks: Vec<Check>,
    pub foreign_keys: Vec<ForeignKey>,
    /// The tables that have a foreign key to this one.
    pub referenced_by: Vec<RelationId>,
    /// Set on a partitioned table, which has no rows of its own.
    pub partitioning: Option<Partitioning>,
    pub parent: Option<RelationId>,
    /// The sequences that go when a column does, each after that column.
    pub sequences: Vec<(usize, RelationId)>,
    /// The index that a `CLUSTER` without `USING` follows.
    pub clustered_on: Option<RelationId>,
}

impl Table {
    /// A storage option, if it is set. A switch is a `bool`, unless it is `auto`.
    pub fn option<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.options.iter().find(|(set, _)| set == name)?.1.parse().ok()
    }

    pub fn partitions(&self) -> impl Iterator<Item = RelationId> {
        self.partitioning.iter().flat_map(|it| &it.partitions).map(|(id, _)| *id)
    }

    /// The positions of the columns that have not been dropped.
    pub fn live_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|position| !self.columns[*position].dropped)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub name: String,
    pub not_null: bool,
    pub default: Option<Expr>,
    /// The function that its default calls, if pgsim has none of that name.
    pub unknown_default: Option<String>,
    /// `default` is computed from the row, on every insert and update.
    pub generated: bool,
    pub identity: bool,
    /// `GENERATED ALWAYS AS IDENTITY`.
    pub identity_always: bool,
    /// A dropped column keeps its place, and is NULL in new rows.
    pub dropped: bool,
    /// Its strings compare by a collation other than C, which costs more.
    pub collated: bool,
    /// What TOAST may do with it, unless that is left to its type.
    pub storage: Option<Storage>,
    /// `None` leaves it to `default_toast_compression`.
    pub compression: Option<Method>,
}

impl Column {
    /// Refuses a statement that needs a default which cannot be worked out.
    pub fn check_default(&self) -> Result<(), Refusal> {
        self.unknown_default.as_ref().map_or(Ok(()), |function| {
            let message =
                format!("the default of \"{}\" calls {function}, which is not modelled", self.name);
            Err(Refusal::new(message, "give the column a value, or another default"))
        })
    }
}

#[derive(Clone, Debug)]
pub struct Index {
    pub id: RelationId,
    pub name: String,
    /// The key columns, then those of `INCLUDE`.
    pub values: Vec<Expr>,
    pub shape: Shape,
    pub predicate: Option<Expr>,
    /// Every table column that `values` and `predicate` read. Changing one rules out a HOT update.
    pub columns: Vec<usize>,
    pub primary: bool,
    /// An index of another kind has no contents and no cost here, but rules out HOT all the same.
    pub is_btree: bool,
    /// It was made by a constraint, and goes only with it.
    pub is_constraint: bool,
    /// The partitioned table's index that this is a part of.
    pub parent: Option<RelationId>,
}

impl Index {
    #[inline]
    pub fn is_changed(&self, old: &[Value], new: &[Value]) -> bool {
        self.columns.iter().any(|column| !old[*column].is_identical(&new[*column]))
    }

    /// Whether a foreign key could refer to it, which makes its columns the row's key.
    pub fn is_key(&self) -> bool {
        self.shape.unique
            && self.predicate.is_none()
            && self.values.iter().all(|value| matches!(value, Expr::Column(_)))
    }
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub condition: Expr,
}

#[derive(Clone, Debug)]
pub struct ForeignKey {
    pub name: String,
    pub columns: Vec<usize>,
    pub table: RelationId,
    pub referenced: Vec<usize>,
    pub on_delete: ReferentialAction,
    pub on_update: ReferentialAction,
    pub deferred: bool,
}

/// Partitions have their parent's columns, in its order.
#[derive(Clone, Debug)]
pub struct Partitioning {
    pub strategy: PartitionStrategy,
    pub keys: Vec<Expr>,
    pub types: Vec<Type>,
    pub partitions: Vec<(RelationId, PartitionBound)>,
}

#[derive(Clone, Debug)]
pub enum PartitionBound {
    /// `from` is inside the partition and `to` is not.
    Range {
        from: Vec<RangeEdge>,
        to: Vec<RangeEdge>,
    },
    Hash {
        modulus: u32,
        remainder: u32,
    },
    List(Vec<Value>),
    Default,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RangeEdge {
    Min,
    Value(Value),
    Max,
}
