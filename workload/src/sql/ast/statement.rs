//! Whole statements.

use super::{
    AlterTable, Constraint, CreateIndex, CreateTable, CreateTableAs, Dml, Expr, Name,
    SequenceOptions, Type,
};
use crate::{Position, Refusal, Release};

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub kind: StatementKind,
    /// The line of the statement's first word.
    pub position: Position,
    /// About its clauses that have no effect.
    pub notes: Vec<String>,
    pub premises: Vec<Premise>,
}

/// What must hold for the server to take a statement, though `kind` leaves out the words that say so.
#[derive(Clone, Debug, PartialEq)]
pub enum Premise {
    /// A table, sequence or view of this name exists.
    Relation(Name),
    /// If this is a table, it has that column.
    Column(Name, String),
    View(Name),
    /// A function, procedure or aggregate of this name has been defined.
    Function(String),
    /// One of these is a schema. In `a.b.c` that may be either of the first two.
    Schema(Vec<String>),
    Setting(String),
    /// No transaction block is open around this command.
    OutsideBlock(String),
    /// The releases after this one refuse it.
    Until(Release, Refusal),
}

impl Statement {
    /// Its name, if it is a command that needs a transaction of its own.
    pub fn needs_own_transaction(&self) -> Option<&str> {
        self.premises.iter().find_map(|premise| match premise {
            Premise::OutsideBlock(command) => Some(command.as_str()),
            _ => None,
        })
    }
}

/// A table that a command names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub name: Name,
    /// `ONLY`: its partitions are left alone.
    pub only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    /// `SELECT`, `VALUES`, `INSERT`, `UPDATE` or `DELETE`.
    Dml(Dml),
    /// The statement runs only if `analyze` is set.
    Explain {
        analyze: bool,
        /// Whether it reads the clock around each row.
        timing: bool,
        statement: Dml,
    },
    Copy(CopyFrom),

    Transaction(Transaction),
    /// `SET`, and `RESET name` or `SET name TO DEFAULT`, which have no value. A value is unquoted
    /// text, with the members of a list joined by `, `. In a script it may hold a `:name`.
    Set {
        scope: SetScope,
        name: String,
        value: Option<String>,
    },
    ResetAll {
        scope: SetScope,
    },
    Lock {
        tables: Vec<Target>,
        mode: TableLockMode,
        nowait: bool,
    },

    CreateTable(Box<CreateTable>),
    CreateTableAs(Box<CreateTableAs>),
    CreateIndex(Box<CreateIndex>),
    CreateSequence {
        name: Name,
        logged: bool,
        if_not_exists: bool,
        options: Box<SequenceOptions>,
    },
    CreateEnum {
        name: Name,
        labels: Vec<String>,
    },
    CreateDomain(Box<CreateDomain>),
    CreateSchema {
        name: String,
        if_not_exists: bool,
    },
    AlterTable(AlterTable),
    AlterSequence {
        name: Name,
        if_exists: bool,
        options: Box<SequenceOptions>,
    },
    /// `ALTER TYPE .. ADD VALUE`. The label goes last unless `before` or `after` places it.
    AddEnumLabel {
        name: Name,
        label: String,
        if_not_exists: bool,
        before: Option<String>,
        after: Option<String>,
    },
    /// `ALTER TYPE .. RENAME TO`, or with a `label`, `RENAME VALUE`.
    RenameType {
        name: Name,
        label: Option<String>,
        to: String,
    },
    Drop {
        kind: ObjectKind,
        names: Vec<Name>,
        if_exists: bool,
        cascade: bool,
    },

    Truncate {
        tables: Vec<Target>,
        restart_identity: bool,
        cascade: bool,
    },
    Vacuum(Vacuum),
    /// No tables means every table.
    Analyze {
        tables: Vec<Target>,
    },
    /// No table means every table that has been clustered before.
    Cluster {
        table: Option<Name>,
        index: Option<String>,
    },
    Reindex(Reindex),
    Checkpoint,

    /// The definition of something whose behaviour is not read. The model notes or refuses it.
    Unmodelled(Unmodelled),
    /// A statement that changes nothing pgsim counts, by its leading words: `GRANT`, `COMMENT`,
    /// `CREATE EXTENSION`, `ALTER TABLE OWNER TO`...
    NoEffect {
        what: String,
    },
}

/// `COPY .. FROM`. [`crate::sql::decode_copy`] reads its data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CopyFrom {
    pub table: Name,
    /// Empty for the table's columns in order.
    pub columns: Vec<String>,
    /// `None` is `STDIN`.
    pub file: Option<String>,
    pub freeze: bool,
    pub format: CopyFormat,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CopyFormat {
    pub csv: bool,
    pub delimiter: char,
    /// The text that stands for NULL.
    pub null: String,
    /// The first row holds names and is skipped.
    pub header: bool,
    /// `HEADER MATCH`: those names must be the columns'.
    pub checks_header: bool,
    /// For CSV only, as is `escape`.
    pub quote: char,
    pub escape: char,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transaction {
    Begin(TransactionMode),
    /// `SET TRANSACTION`.
    SetMode(TransactionMode),
    /// `SET SESSION CHARACTERISTICS AS TRANSACTION`.
    SetSessionMode(TransactionMode),
    /// With `chain`, a transaction of the same mode begins at once.
    Commit {
        chain: bool,
    },
    Rollback {
        chain: bool,
    },
    Savepoint(String),
    Release(String),
    RollbackTo(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TransactionMode {
    pub isolation: Option<Isolation>,
    pub read_only: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isolation {
    /// Also `READ UNCOMMITTED`, which PostgreSQL treats alike.
    ReadCommitted,
    RepeatableRead,
    Serializable,
}

/// How long a `SET` lasts, and for whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetScope {
    /// `SET LOCAL`: until the transaction ends.
    Local,
    Session,
    /// `ALTER SYSTEM`: every session, once the configuration is read again.
    System,
    /// `ALTER DATABASE .. SET` or `ALTER ROLE .. SET`: sessions that start later.
    NewSessions,
}

/// Ordered as PostgreSQL numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TableLockMode {
    AccessShare,
    RowShare,
    RowExclusive,
    ShareUpdateExclusive,
    Share,
    ShareRowExclusive,
    Exclusive,
    AccessExclusive,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateDomain {
    pub name: Name,
    pub base: Type,
    pub not_null: bool,
    pub default: Option<Expr>,
    pub collation: Option<String>,
    /// Checks, in which the column `value` is the value.
    pub constraints: Vec<Constraint>,
}

/// What a `DROP` removes. Dropping anything else is a [`StatementKind::NoEffect`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Table,
    Index,
    Sequence,
    /// An enum or a domain.
    Type,
    Schema,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vacuum {
    /// Empty for every table.
    pub tables: Vec<Target>,
    pub full: bool,
    pub freeze: bool,
    pub analyze: bool,
    pub disable_page_skipping: bool,
    /// `None` is `AUTO`.
    pub index_cleanup: Option<bool>,
    /// `None` leaves it to the table's option.
    pub truncate: Option<bool>,
    pub process_toast: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reindex {
    Index(Name),
    Table(Name),
    Schema(String),
    Database,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unmodelled {
    /// A function, procedure or aggregate.
    Function(Name),
    /// A view, materialised or not, or a foreign table.
    View(Name),
    /// Any type but an enum or a domain.
    Type(Name),
    Rule(Name),
    Trigger {
        name: String,
        table: Name,
    },
}

impl CopyFormat {
    /// The defaults of `FORMAT text`.
    pub fn text() -> Self {
        Self { csv: false, delimiter: '\t', null: "\\N".into(), ..Self::csv() }
    }

    /// The defaults of `FORMAT csv`.
    pub fn csv() -> Self {
        let null = String::new();
        Self {
            csv: true,
            delimiter: ',',
            null,
            header: false,
            checks_header: false,
            quote: '"',
            escape: '"',
        }
    }
}
