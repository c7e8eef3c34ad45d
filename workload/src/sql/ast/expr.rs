//! Value expressions.

use super::{OrderBy, Query, Type};

/// A value expression.
///
/// | Written | Becomes |
/// |---|---|
/// | `a NOT IN ..`, `NOT BETWEEN`, `NOT LIKE`, `NOT EXISTS`, `IS NOT NULL` | `Not` of the plain form |
/// | `a BETWEEN x AND y` | `And([a >= x, a <= y])`, as in PostgreSQL |
/// | `a = ANY (ARRAY[x, y])`, `a <> ALL (ARRAY[x, y])` | `InList`, `Not(InList)` |
/// | `a = ANY (SELECT ..)`, `a <> ALL (SELECT ..)` | `InQuery`, `Not(InQuery)` |
/// | `a IS TRUE`, `a IS FALSE`, `a IS UNKNOWN` | `Not(a IsDistinctFrom true)`, likewise, `IsNull` |
/// | `date '..'`, `interval '..'`, `CAST(a AS t)` | `Cast` |
/// | `-5`, `+a` | a negative literal, `a` |
/// | `current_timestamp` | `now()`; with a precision, inside a `Cast` |
/// | `localtimestamp`, `current_date`, `localtime`, `current_time` | a `Cast` of `now()` |
/// | `current_user`, `session_user`, `current_schema`... | a call without arguments |
/// | `extract(f FROM a)` | `extract('f', a)` |
/// | `substring(a FROM i FOR n)`, `substr(..)` | `substr(a, i, n)` |
/// | `trim(..)` | `btrim`, `ltrim` or `rtrim` |
/// | `position(x IN a)` | `strpos(a, x)` |
/// | `overlay(a PLACING x FROM i FOR n)` | `overlay(a, x, i, n)` |
/// | `a AT TIME ZONE z` | `timezone(z, a)` |
/// | `ceiling(a)`, `a ^ b`, `@a` | `ceil(a)`, `power(a, b)`, `abs(a)` |
/// | `a[i]` | `array_element(a, i)` |
/// | `coalesce`, `nullif`, `greatest`, `least` | calls, like any function |
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Literal),
    /// A pgbench variable, `:name`. Names keep their case.
    Variable(String),
    /// A string literal in a script with at least one `:name` in it. It is an untyped string, like
    /// [`Literal::String`], once the pieces are joined.
    Template(Vec<Piece>),
    /// A schema before the table is dropped.
    Column {
        table: Option<String>,
        name: String,
    },
    /// The keyword `DEFAULT`, as a whole value in `INSERT .. VALUES` or `UPDATE .. SET`.
    Default,
    Negate(Box<Expr>),
    Not(Box<Expr>),
    /// Two or more terms, none of which is an `And`.
    And(Vec<Expr>),
    /// Two or more terms, none of which is an `Or`.
    Or(Vec<Expr>),
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    IsNull(Box<Expr>),
    InList {
        value: Box<Expr>,
        list: Vec<Expr>,
    },
    InQuery {
        value: Box<Expr>,
        query: Box<Query>,
    },
    /// `value op ANY (array)`, or `ALL` if `all` is set.
    Quantified {
        op: BinaryOp,
        all: bool,
        value: Box<Expr>,
        array: Box<Expr>,
    },
    /// With an `operand`, each branch's first member is compared with it; without, it is a test.
    Case {
        operand: Option<Box<Expr>>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    Cast {
        value: Box<Expr>,
        to: Type,
    },
    Collate {
        value: Box<Expr>,
        collation: String,
    },
    /// A function or an aggregate.
    Call(Box<Call>),
    Array(Vec<Expr>),
    /// `(a, b)` or `ROW(a, b)`.
    Row(Vec<Expr>),
    /// A query that gives one value.
    Subquery(Box<Query>),
    /// `ARRAY(SELECT ..)`.
    ArrayQuery(Box<Query>),
    Exists(Box<Query>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    /// PostgreSQL types it `int4` if it fits and `int8` if not.
    Integer(i64),
    /// Any other number as it was written, which keeps its scale: `1.50`, `-.5`, `1e6`.
    Numeric(String),
    /// A string, which has no type until its context gives it one.
    String(String),
}

/// A part of an [`Expr::Template`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    /// Stands for the variable's value if there is such a variable, and for `:name` if not.
    Variable(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    /// `||`
    Concat,
    Eq,
    NotEq,
    Lt,
    LtEq,
    Gt,
    GtEq,
    IsDistinctFrom,
    Like,
    ILike,
    /// Any other operator, by its symbol: `->>`, `@>`, `&`, `<<`, `~`...
    Other(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// Without its schema.
    pub name: String,
    /// Empty for `count(*)`.
    pub args: Vec<Expr>,
    /// Arguments given as `name => value`.
    pub named_args: Vec<(String, Expr)>,
    pub distinct: bool,
    /// An aggregate's own `ORDER BY`.
    pub order_by: Vec<OrderBy>,
    pub filter: Option<Expr>,
}

impl Expr {
    pub fn integer(value: i64) -> Self {
        Self::Literal(Literal::Integer(value))
    }

    pub fn string(text: impl Into<String>) -> Self {
        Self::Literal(Literal::String(text.into()))
    }

    /// A column without a table.
    pub fn column(name: impl Into<String>) -> Self {
        Self::Column { table: None, name: name.into() }
    }

    pub fn binary(left: Self, op: BinaryOp, right: Self) -> Self {
        Self::Binary { op, left: Box::new(left), right: Box::new(right) }
    }

    /// A plain call, with none of an aggregate's clauses.
    pub fn call(name: impl Into<String>, args: Vec<Self>) -> Self {
        Self::Call(Box::new(Call {
            name: name.into(),
            args,
            named_args: Vec::new(),
            distinct: false,
            order_by: Vec::new(),
            filter: None,
        }))
    }

    #[must_use]
    pub fn cast(self, to: Type) -> Self {
        Self::Cast { value: Box::new(self), to }
    }

    /// The terms that must all be true for this to be: an `And`'s, or else the expression itself.
    pub fn conjuncts(&self) -> &[Self] {
        match self {
            Self::And(terms) => terms,
            other => std::slice::from_ref(other),
        }
    }

    /// This expression and all those within it, but for those of subqueries.
    pub fn nodes(&self) -> Vec<&Self> {
        let mut nodes = vec![self];
        let mut next = 0;
        while let Some(node) = nodes.get(next) {
            nodes.extend(node.children());
            next += 1;
        }
        nodes
    }

    /// The expressions directly inside this one. Those inside a subquery are not among them.
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Literal(_)
            | Self::Variable(_)
            | Self::Template(_)
            | Self::Column { .. }
            | Self::Default
            | Self::Subquery(_)
            | Self::ArrayQuery(_)
            | Self::Exists(_) => Vec::new(),
            Self::Negate(value)
            | Self::Not(value)
            | Self::IsNull(value)
            | Self::InQuery { value, .. }
            | Self::Cast { value, .. }
            | Self::Collate { value, .. } => vec![value],
            Self::And(items) | Self::Or(items) | Self::Array(items) | Self::Row(items) => {
                items.iter().collect()
            }
            Self::Binary { left, right, .. } => vec![left, right],
            Self::Quantified { value, array, .. } => vec![value, array],
            Self::InList { value, list } => [&**value].into_iter().chain(list).collect(),
            Self::Case { operand, branches, otherwise } => (operand.as_deref().into_iter())
                .chain(branches.iter().flat_map(|(when, then)| [when, then]))
                .chain(otherwise.as_deref())
                .collect(),
            Self::Call(call) => (call.args.iter())
                .chain(call.named_args.iter().map(|(_, value)| value))
                .chain(call.order_by.iter().map(|key| &key.expr))
                .chain(&call.filter)
                .collect(),
        }
    }
}
