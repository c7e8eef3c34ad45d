//! What can be known of an expression without evaluating it.

use std::ops::AddAssign;

use super::{ArithmeticOp, CostClass, Detached, Expr, SqlError, Volatility};
use crate::postgres::datum::Type;

/// How many operators of each class one evaluation runs, at most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operators([u32; CostClass::ALL.len()]);

impl Operators {
    pub fn of(self, class: CostClass) -> u32 {
        self.0[class as usize]
    }

    /// Visits the classes that it has any of.
    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(CostClass, u32)) {
        if self.0.iter().fold(0, |any, count| any | count) != 0 {
            let counts = CostClass::ALL.into_iter().zip(self.0);
            counts.filter(|(_, count)| *count > 0).for_each(|(class, count)| visit(class, count));
        }
    }

    /// What the planner multiplies by `cpu_operator_cost`.
    pub fn total(self) -> u32 {
        // A conversion through text is two calls: an output function and an input function.
        self.0.iter().sum::<u32>() + self.of(CostClass::Conversion)
    }
}

impl AddAssign for Operators {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}

/// `step * x + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Affine {
    pub step: i64,
    pub offset: i64,
}

impl Expr {
    /// Calls `visit` with this node and every node under it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }

    /// Whether `test` holds for this node or any under it.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// A parameter counts as stable: it is fixed for one run of the statement.
    pub fn volatility(&self) -> Volatility {
        self.children().into_iter().map(Self::volatility).fold(self.own_volatility(), Ord::max)
    }

    pub(super) fn own_volatility(&self) -> Volatility {
        match self {
            Self::Parameter(_) => Volatility::Stable,
            Self::Call { function, .. } => function.volatility(),
            Self::Sequence { .. } | Self::Server { .. } => Volatility::Volatile,
            _ => Volatility::Immutable,
        }
    }

    /// The error that the server's planner meets when it folds the constants. It may skip a part of a
    /// `CASE` or its kin, so those are left to fail if they are reached.
    pub fn constant_error(&self) -> Option<SqlError> {
        let children = self.children();
        if matches!(self, Self::Case { .. } | Self::Coalesce(_) | Self::And(_) | Self::Or(_)) {
            None
        } else if matches!(self, Self::Arithmetic { .. })
            && children.iter().all(|child| child.as_constant().is_some())
        {
            self.eval(&[], &mut Detached).err()
        } else {
            children.into_iter().find_map(Self::constant_error)
        }
    }

    /// The columns read, in ascending order and each once.
    pub fn columns(&self) -> Vec<usize> {
        let mut columns = Vec::new();
        self.walk(&mut |node| {
            if let Self::Column(index) = node {
                columns.push(*index);
            }
        });
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// A copy that reads column `position(i)` wherever this reads column `i`.
    #[must_use]
    pub fn remap(&self, position: &impl Fn(usize) -> usize) -> Self {
        self.replace_columns(&|index| Self::Column(position(index)))
    }

    /// A copy with an expression in place of each column.
    #[must_use]
    pub fn replace_columns(&self, replacement: &impl Fn(usize) -> Self) -> Self {
        fn rewrite(node: &mut Expr, replacement: &impl Fn(usize) -> Expr) {
            match node {
                Expr::Column(index) => *node = replacement(*index),
                _ => node.children_mut().into_iter().for_each(|child| rewrite(child, replacement)),
            }
        }
        let mut copy = self.clone();
        rewrite(&mut copy, replacement);
        copy
    }

    pub fn operators(&self) -> Operators {
        let mut operators = Operators::default();
        self.walk(&mut |node| {
            let (class, count) = node.own_operators();
            operators.0[class as usize] += count as u32;
        });
        operators
    }

    fn own_operators(&self) -> (CostClass, usize) {
        /// Half of the ten elements that the planner supposes an unknown array to have.
        const ARRAY_COMPARISONS: usize = 5;
        let is_numeric = |ty: &Type| matches!(ty, Type::Numeric(_));
        match self {
            Self::Arithmetic { ty, .. } if is_numeric(ty) => (CostClass::Numeric, 1),
            Self::Compare { .. } | Self::Arithmetic { .. } => (CostClass::Simple, 1),
            Self::InList { list, .. } => (CostClass::Simple, list.len().div_ceil(2)),
            Self::Quantified { .. } => (CostClass::Simple, ARRAY_COMPARISONS),
            Self::Case { operand: Some(_), branches, .. } => (CostClass::Simple, branches.len()),
            Self::Cast { from, to, .. } => match (from.is_string(), to.is_string()) {
                // To the server, a variable is a literal or a parameter of the right type.
                _ if from.is_untyped() || *from == Type::Number => (CostClass::Simple, 0),
                (true, true) => (CostClass::Text, 1),
                (true, false) | (false, true) => (CostClass::Conversion, 1),
                _ if is_numeric(from) || is_numeric(to) => (CostClass::Numeric, 1),
                _ => (CostClass::Simple, 1),
            },
            Self::Call { function, args, .. } if function.name() == "||" => {
                (function.cost(), args.len() - 1)
            }
            Self::Call { function, .. } => (function.cost(), 1),
            Self::Sequence { .. } | Self::Server { .. } => (CostClass::Simple, 1),
            _ => (CostClass::Simple, 0),
        }
    }

    /// This as a rising line in the integer column `column`, if it is one. Casts and overflow are
    /// ignored, so the caller should evaluate both ends of its range: if they fit, all between do.
    pub fn monotonic(&self, column: usize) -> Option<Affine> {
        self.affine(column).filter(|line| line.step > 0)
    }

    /// As [`Expr::monotonic`], for a line of any slope.
    pub fn affine(&self, column: usize) -> Option<Affine> {
        let (op, a, b) = match self {
            Self::Column(index) => {
                return (*index == column).then_some(Affine { step: 1, offset: 0 });
            }
            Self::Constant(value) => return Some(Affine { step: 0, offset: value.as_int()? }),
            Self::Cast { value, to, .. } if to.is_integer() => return value.affine(column),
            Self::Arithmetic { op, left, right, .. } => {
                (*op, left.affine(column)?, right.affine(column)?)
            }
            _ => return None,
        };
        let step = match op {
            ArithmeticOp::Add | ArithmeticOp::Subtract => op.on_ints(a.step, b.step)?,
            ArithmeticOp::Multiply if a.step == 0 => b.step.checked_mul(a.offset)?,
            ArithmeticOp::Multiply if b.step == 0 => a.step.checked_mul(b.offset)?,
            _ => return None,
        };
        Some(Affine { step, offset: op.on_ints(a.offset, b.offset)? })
    }
}
