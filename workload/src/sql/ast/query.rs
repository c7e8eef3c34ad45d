//! Queries, and the statements that change rows.

use super::{Expr, Name};

/// A statement that reads or writes rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Dml {
    Select(Box<Query>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub with: Vec<Cte>,
    pub body: QueryBody,
    /// As written: a key may be a position (an integer literal) or an output column's name.
    pub order_by: Vec<OrderBy>,
    /// From `LIMIT` or `FETCH FIRST`.
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub locking: Vec<Locking>,
}

/// One query of a `WITH`. None refers to itself: recursion is refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Cte {
    pub alias: Alias,
    /// `MATERIALIZED` or `NOT MATERIALIZED`, if either was written.
    pub materialized: Option<bool>,
    pub body: Dml,
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueryBody {
    Select(Box<Select>),
    /// One or more rows, all of one length.
    Values(Vec<Vec<Expr>>),
    /// `UNION`, or `UNION ALL`, of two or more queries.
    Union {
        all: bool,
        queries: Vec<Query>,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    /// `Some` and empty for a plain `DISTINCT`; otherwise the keys of `DISTINCT ON`.
    pub distinct: Option<Vec<Expr>>,
    pub items: Vec<SelectItem>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    /// As written, like [`Query::order_by`].
    pub group_by: Vec<Expr>,
    pub having: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SelectItem {
    /// `*`, or `table.*`.
    Wildcard(Option<String>),
    /// `name` is the alias or else the name PostgreSQL would choose, such as `count` or `?column?`.
    Expr { expr: Expr, name: String },
}

/// One member of a `FROM` list. The list is flat: each member joins the result of those before it.
#[derive(Clone, Debug, PartialEq)]
pub struct FromItem {
    pub source: Source,
    /// Always named: without an `AS`, after the table or function. An unnamed subquery has "".
    pub alias: Alias,
    /// The first member, one after a comma and a `CROSS JOIN` are `Inner` on `Always`.
    pub join: JoinKind,
    pub on: JoinOn,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A table, or a query of a `WITH`.
    Table(Name),
    Query {
        query: Box<Query>,
        lateral: bool,
    },
    /// Such as `generate_series` or `unnest`. It may read the members before it.
    Function {
        name: String,
        args: Vec<Expr>,
        with_ordinality: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alias {
    pub name: String,
    /// New names for the first so many columns.
    pub columns: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JoinOn {
    Always,
    Condition(Expr),
    Using(Vec<String>),
    /// `USING` the columns that both sides have.
    Natural,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OrderBy {
    pub expr: Expr,
    pub descending: bool,
    /// Equal to `descending` unless `NULLS FIRST` or `NULLS LAST` says otherwise.
    pub nulls_first: bool,
}

/// A `FOR UPDATE` clause or one of its weaker kin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Locking {
    pub strength: LockStrength,
    /// The aliases after `OF`; empty for every table.
    pub of: Vec<String>,
    pub wait: LockWait,
}

/// Ordered from weakest to strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockStrength {
    KeyShare,
    Share,
    NoKeyUpdate,
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockWait {
    Block,
    SkipLocked,
    NoWait,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    pub with: Vec<Cte>,
    pub table: Name,
    /// The table's own name if there is no `AS`; so too in [`Update`] and [`Delete`].
    pub alias: String,
    /// Empty for the table's columns in order.
    pub columns: Vec<String>,
    /// `DEFAULT VALUES` is `Values` of one empty row.
    pub source: Query,
    /// `OVERRIDING SYSTEM VALUE`.
    pub overriding: bool,
    pub on_conflict: Option<OnConflict>,
    pub returning: Vec<SelectItem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OnConflict {
    pub target: ConflictTarget,
    /// Empty for `DO NOTHING`. The proposed row is the table `excluded`.
    pub assignments: Vec<Assignment>,
    /// The `WHERE` of `DO UPDATE`.
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConflictTarget {
    /// Any unique index.
    Any,
    /// The unique index on these columns or expressions, in any order.
    Index {
        keys: Vec<Expr>,
        predicate: Option<Expr>,
    },
    Constraint(String),
}

/// `SET (a, b) = (x, y)` is two of these.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub column: String,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub with: Vec<Cte>,
    pub table: Name,
    pub alias: String,
    pub assignments: Vec<Assignment>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub returning: Vec<SelectItem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delete {
    pub with: Vec<Cte>,
    pub table: Name,
    pub alias: String,
    pub using: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub returning: Vec<SelectItem>,
}

impl From<QueryBody> for Query {
    fn from(body: QueryBody) -> Self {
        Self {
            with: Vec::new(),
            body,
            order_by: Vec::new(),
            limit: None,
            offset: None,
            locking: Vec::new(),
        }
    }
}
