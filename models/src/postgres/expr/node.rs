//! The bound form of an expression.

use std::cmp::Ordering;

use super::{Detached, Function, ServerFunction, Volatility};
use crate::postgres::datum::{Coercion, Type, Value};
use crate::postgres::ids::RelationId;

/// An expression and the type of its value.
pub type Bound = (Expr, Type);

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// A position in the row.
    Column(usize),
    Constant(Value),
    /// A slot of [`Env::parameter`](super::Env::parameter).
    Parameter(usize),
    /// Each side is left in its own type wherever a B-tree could compare the two.
    Compare {
        op: CompareOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// No term is itself an `And`.
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// Never of a `Compare`, whose operator is negated instead.
    Not(Box<Expr>),
    IsNull(Box<Expr>),
    InList {
        value: Box<Expr>,
        list: Vec<Expr>,
    },
    /// `value op ANY (array)`, or `ALL`. `= ANY` of a constant array is an `InList`.
    Quantified {
        op: CompareOp,
        all: bool,
        value: Box<Expr>,
        array: Box<Expr>,
    },
    /// On numbers; `ty` is the result's type.
    Arithmetic {
        op: ArithmeticOp,
        ty: Type,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Cast {
        value: Box<Expr>,
        from: Type,
        to: Type,
        coercion: Coercion,
    },
    /// With an `operand`, each branch's first member is compared with it; without, it is a test.
    Case {
        operand: Option<Box<Expr>>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    Coalesce(Vec<Expr>),
    Call {
        function: &'static Function,
        args: Vec<Expr>,
        types: Box<[Type]>,
    },
    /// `args` are what follows the sequence's name.
    Sequence {
        op: SequenceOp,
        sequence: RelationId,
        args: Vec<Expr>,
    },
    Server {
        function: ServerFunction,
        args: Vec<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareOp {
    Eq,
    NotEq,
    Lt,
    LtEq,
    Gt,
    GtEq,
}

impl CompareOp {
    /// Whether the operator is true of operands in this order.
    #[inline]
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::NotEq => order.is_ne(),
            Self::Lt => order.is_lt(),
            Self::LtEq => order.is_le(),
            Self::Gt => order.is_gt(),
            Self::GtEq => order.is_ge(),
        }
    }

    /// The operator that means the same once the operands change sides.
    #[must_use]
    pub fn commuted(self) -> Self {
        match self {
            Self::Eq | Self::NotEq => self,
            Self::Lt => Self::Gt,
            Self::LtEq => Self::GtEq,
            Self::Gt => Self::Lt,
            Self::GtEq => Self::LtEq,
        }
    }

    #[must_use]
    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::NotEq,
            Self::NotEq => Self::Eq,
            Self::Lt => Self::GtEq,
            Self::LtEq => Self::Gt,
            Self::Gt => Self::LtEq,
            Self::GtEq => Self::Lt,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArithmeticOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SequenceOp {
    Next,
    Current,
    Set,
}

/// Lists a node's children, by shared or by unique reference as `$node` is.
macro_rules! children {
    ($node:expr, $($reference:tt)+) => {
        match $node {
            Expr::Column(_) | Expr::Constant(_) | Expr::Parameter(_) => Vec::new(),
            Expr::Not(value) | Expr::IsNull(value) | Expr::Cast { value, .. } => {
                vec![$($reference)+ **value]
            }
            Expr::Compare { left, right, .. }
            | Expr::Arithmetic { left, right, .. }
            | Expr::Quantified { value: left, array: right, .. } => {
                vec![$($reference)+ **left, $($reference)+ **right]
            }
            Expr::And(args)
            | Expr::Or(args)
            | Expr::Coalesce(args)
            | Expr::Call { args, .. }
            | Expr::Sequence { args, .. }
            | Expr::Server { args, .. } => args.into_iter().collect(),
            Expr::InList { value, list } => [$($reference)+ **value].into_iter().chain(list).collect(),
            Expr::Case { operand, branches, otherwise } => (operand.into_iter().chain([otherwise]))
                .map(|child| $($reference)+ **child)
                .chain(branches.into_iter().flat_map(|(when, then)| [when, then]))
                .collect(),
        }
    };
}

impl Expr {
    pub const NULL: Self = Self::Constant(Value::Null);

    pub fn as_constant(&self) -> Option<&Value> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }

    pub fn children(&self) -> Vec<&Self> {
        children!(self, &)
    }

    pub fn children_mut(&mut self) -> Vec<&mut Self> {
        children!(self, &mut)
    }

    /// The terms that must all be true for this to be: an `And`'s, or else the expression itself.
    pub fn conjuncts(&self) -> &[Self] {
        match self {
            Self::And(terms) => terms,
            Self::Constant(Value::Bool(true)) => &[],
            other => std::slice::from_ref(other),
        }
    }

    /// The conjunction of any number of terms, flattened and folded.
    pub fn and(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::connect(terms, false)
    }

    /// The disjunction of any number of terms, flattened and folded.
    pub fn or(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::connect(terms, true)
    }

    /// One term that is `decisive` settles the whole.
    fn connect(terms: impl IntoIterator<Item = Self>, decisive: bool) -> Self {
        let mut kept = Vec::new();
        for term in terms {
            match (term, decisive) {
                (term @ Self::Constant(Value::Bool(truth)), _) if truth == decisive => return term,
                (Self::Constant(Value::Bool(_)), _) => {}
                (Self::And(inner), false) | (Self::Or(inner), true) => kept.extend(inner),
                (term, _) => kept.push(term),
            }
        }
        match (kept.len(), decisive) {
            (1, _) => kept.remove(0),
            (_, false) => Self::And(kept).folded(),
            (_, true) => Self::Or(kept).folded(),
        }
    }

    /// `NOT`, pushed inward as `negate_clause` does.
    #[must_use]
    pub fn negated(self) -> Self {
        match self {
            Self::Not(value) => *value,
            Self::Compare { op, left, right } => Self::Compare { op: op.negated(), left, right },
            Self::And(terms) => Self::or(terms.into_iter().map(Self::negated)),
            Self::Or(terms) => Self::and(terms.into_iter().map(Self::negated)),
            other => Self::Not(Box::new(other)).folded(),
        }
    }

    /// Evaluates an immutable node over constants. One that fails is kept, to fail if it is reached.
    pub(super) fn folded(self) -> Self {
        let is_foldable = !matches!(self, Self::Column(_))
            && self.own_volatility() == Volatility::Immutable
            && self.children().iter().all(|child| child.as_constant().is_some());
        if is_foldable { self.eval(&[], &mut Detached).map_or(self, Self::Constant) } else { self }
    }
}
