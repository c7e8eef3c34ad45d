//! What the tables are, as opposed to what they hold.
//!
//! A definition never changes in place: a command replaces the whole [`Table`] and bumps
//! [`Catalog::version`], so a plan can keep its `Arc<Table>` across an `.await`.

use std::collections::BTreeMap;
use std::sync::Arc;

use pgsim_workload::sql::{Name, Options, ReferentialAction};

use super::btree::Shape;
use super::datum::{Type, Value};
use super::expr::Expr;
use super::ids::RelationId;

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Changes whenever a plan should be made again.
    pub version: u64,
    pub tables: BTreeMap<RelationId, Arc<Table>>,
    /// Tables, indexes and sequences, by schema and name.
    pub relations: BTreeMap<(String, String), RelationId>,
    /// Enums and domains, by schema and name.
    pub types: BTreeMap<(String, String), Type>,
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
}

fn find<'c, T>(
    named: &'c BTreeMap<(String, String), T>,
    name: &Name,
    search_path: &[String],
) -> Option<&'c T> {
    let schemas = name.schema.as_ref().map_or(search_path, std::slice::from_ref);
    schemas.iter().find_map(|schema| named.get(&(schema.clone(), name.name.clone())))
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
}

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub name: String,
    pub not_null: bool,
    pub default: Option<Expr>,
    /// `default` is computed from the row, on every insert and update.
    pub generated: bool,
    /// `GENERATED ALWAYS AS IDENTITY`.
    pub identity_always: bool,
    /// A dropped column keeps its place, and is NULL in new rows.
    pub dropped: bool,
    /// Its strings compare by a collation other than C, which costs more.
    pub collated: bool,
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
}

impl Index {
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
    pub keys: Vec<Expr>,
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

#[derive(Clone, Debug)]
pub enum RangeEdge {
    Min,
    Value(Value),
    Max,
}
