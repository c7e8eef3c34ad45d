//! Definitions of tables, indexes and sequences, and changes to them.

use super::{Expr, Name, Query, Type};

/// The `name = value` pairs of a `WITH (..)`, such as `fillfactor` or `toast.autovacuum_enabled`.
/// Values are unquoted text, and a name alone has the value `true`.
pub type Options = Vec<(String, String)>;

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTable {
    pub name: Name,
    pub if_not_exists: bool,
    pub persistence: Persistence,
    pub elements: Vec<TableElement>,
    /// Those written on a column and those written on their own, in the order written.
    pub constraints: Vec<Constraint>,
    pub options: Options,
    pub partition_by: Option<PartitionBy>,
    /// The tables whose columns come first. A column of `elements` may repeat one of theirs.
    pub inherits: Vec<Name>,
    /// What a partition says of its parent's columns.
    pub column_changes: Vec<(String, ColumnChange)>,
    /// The parent gives the columns; `elements` is empty.
    pub partition_of: Option<(Name, PartitionBound)>,
}

/// `CREATE TABLE .. AS`, or `SELECT .. INTO`.
#[derive(Clone, Debug, PartialEq)]
pub struct CreateTableAs {
    pub name: Name,
    pub if_not_exists: bool,
    pub persistence: Persistence,
    /// New names for the query's first so many columns.
    pub columns: Vec<String>,
    pub options: Options,
    pub query: Query,
    pub with_data: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persistence {
    Logged,
    Unlogged,
    Temporary,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableElement {
    Column(Column),
    Like(Like),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    /// For a serial column, the integer type beneath.
    pub data_type: Type,
    /// Set by `NOT NULL`, serial and identity, but not by a primary key.
    pub not_null: bool,
    pub default: Option<ColumnDefault>,
    pub collation: Option<String>,
    pub storage: Option<Storage>,
    /// `pglz` or `lz4`.
    pub compression: Option<String>,
}

/// Where a column's value comes from when a statement gives none.
#[derive(Clone, Debug, PartialEq)]
pub enum ColumnDefault {
    Expr(Expr),
    /// A sequence of its own, `TABLE_COLUMN_seq`.
    Serial,
    Identity {
        always: bool,
        sequence: Box<SequenceOptions>,
    },
    /// `GENERATED ALWAYS AS (..)`; it takes no room in the row unless `stored`.
    Generated {
        expr: Expr,
        stored: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Plain,
    External,
    Extended,
    Main,
}

/// `LIKE table`, and what it copies besides names, types and `NOT NULL`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Like {
    pub table: Name,
    pub defaults: bool,
    /// Check constraints.
    pub constraints: bool,
    /// With them come primary keys and unique constraints.
    pub indexes: bool,
    pub identity: bool,
    pub generated: bool,
    pub storage: bool,
    pub compression: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub name: Option<String>,
    pub kind: ConstraintKind,
    /// `INITIALLY DEFERRED`: checked at commit.
    pub deferred: bool,
    /// `NOT VALID`: the rows already there are not checked.
    pub not_valid: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConstraintKind {
    /// `PRIMARY KEY` or `UNIQUE`.
    Key {
        primary: bool,
        index: IndexDefinition,
    },
    /// `PRIMARY KEY USING INDEX` or `UNIQUE USING INDEX`.
    KeyUsingIndex {
        primary: bool,
        index: String,
    },
    /// `EXCLUDE`: the index that enforces it, without the operators.
    Exclude(IndexDefinition),
    ForeignKey(ForeignKey),
    Check(Expr),
    /// `NOT NULL column`, written on its own.
    NotNull(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub table: Name,
    /// Empty for that table's primary key.
    pub referenced: Vec<String>,
    pub on_delete: ReferentialAction,
    pub on_update: ReferentialAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferentialAction {
    NoAction,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionBy {
    pub strategy: PartitionStrategy,
    pub keys: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartitionStrategy {
    Range,
    Hash,
    List,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PartitionBound {
    /// `from` is inside the partition and `to` is not.
    Range {
        from: Vec<RangeBound>,
        to: Vec<RangeBound>,
    },
    Hash {
        modulus: u32,
        remainder: u32,
    },
    List(Vec<Expr>),
    Default,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RangeBound {
    MinValue,
    Value(Expr),
    MaxValue,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateIndex {
    pub name: Option<String>,
    pub table: Name,
    pub if_not_exists: bool,
    /// `ON ONLY`: a partitioned table's partitions get no index.
    pub only: bool,
    pub index: IndexDefinition,
}

/// What an index holds, whether `CREATE INDEX` or a constraint makes it.
#[derive(Clone, Debug, PartialEq)]
pub struct IndexDefinition {
    /// `btree` unless `USING` names another.
    pub method: String,
    pub unique: bool,
    pub nulls_not_distinct: bool,
    pub keys: Vec<IndexKey>,
    pub include: Vec<String>,
    pub options: Options,
    pub predicate: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IndexKey {
    /// [`Expr::Column`] for a plain column.
    pub expr: Expr,
    pub collation: Option<String>,
    pub operator_class: Option<String>,
    pub descending: bool,
    pub nulls_first: bool,
}

/// What was written about a sequence; `None` leaves a figure as it is, or at its default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SequenceOptions {
    /// An identity column's `SEQUENCE NAME`.
    pub name: Option<Name>,
    pub data_type: Option<Type>,
    pub start: Option<i64>,
    pub increment: Option<i64>,
    /// `Some(None)` is `NO MINVALUE`.
    pub min: Option<Option<i64>>,
    pub max: Option<Option<i64>>,
    pub cache: Option<i64>,
    pub cycle: Option<bool>,
    /// `Some(None)` is a bare `RESTART`.
    pub restart: Option<Option<i64>>,
    /// A table and its column; `Some(None)` is `OWNED BY NONE`.
    pub owned_by: Option<Option<(Name, String)>>,
}

/// `ALTER TABLE` or `ALTER INDEX`, and the renaming of a sequence: all share one namespace.
#[derive(Clone, Debug, PartialEq)]
pub struct AlterTable {
    pub name: Name,
    pub if_exists: bool,
    /// `ONLY`: partitions are left alone.
    pub only: bool,
    pub actions: Vec<AlterAction>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AlterAction {
    AddColumn {
        column: Column,
        constraints: Vec<Constraint>,
        if_not_exists: bool,
    },
    DropColumn {
        name: String,
        if_exists: bool,
        cascade: bool,
    },
    AlterColumn {
        name: String,
        change: ColumnChange,
    },
    AddConstraint(Constraint),
    DropConstraint {
        name: String,
        if_exists: bool,
        cascade: bool,
    },
    ValidateConstraint(String),
    RenameConstraint {
        from: String,
        to: String,
    },
    SetOptions(Options),
    ResetOptions(Vec<String>),
    SetPersistence(Persistence),
    Rename(String),
    SetSchema(String),
    /// The index that a later `CLUSTER` without `USING` follows.
    ClusterOn(String),
    AttachPartition {
        table: Name,
        bound: PartitionBound,
    },
    DetachPartition(Name),
    /// `ALTER INDEX .. ATTACH PARTITION`.
    AttachIndex(Name),
    /// An action such as `OWNER TO`, by its leading words. A statement that has no other kind of
    /// action is a `StatementKind::NoEffect`.
    NoEffect(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ColumnChange {
    /// `SET DEFAULT` or `ADD GENERATED .. AS IDENTITY`; `None` drops either.
    Default(Option<ColumnDefault>),
    NotNull(bool),
    Type {
        to: Type,
        collation: Option<String>,
        using: Option<Expr>,
    },
    Storage(Storage),
    Compression(String),
    /// `SET GENERATED ALWAYS`, or `BY DEFAULT`.
    GeneratedAlways(bool),
    /// `RESTART`, `SET INCREMENT` and the like, on an identity column.
    Sequence(Box<SequenceOptions>),
    Rename(String),
}
