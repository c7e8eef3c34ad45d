//! Operators and tests.

use sqlparser::ast as sp;

use super::call::keyword_value;
use super::literal::negate;
use super::{Lower, RECURSION, bare_name, data_type, each};
use crate::sql::{BinaryOp, Expr, Literal, Parsed, limits, unsupported};

impl Lower {
    pub fn expr(self, expr: &sp::Expr) -> Parsed<Expr> {
        let this = self.deeper(RECURSION)?;
        match expr {
            sp::Expr::Nested(inner) => this.expr(inner),
            sp::Expr::Value(value) => this.value(&value.value),
            sp::Expr::Identifier(name) => Ok(identifier(name)),
            sp::Expr::CompoundIdentifier(parts) => Ok(column(parts)),
            sp::Expr::BinaryOp { .. } => this.chain(expr, |first| first),
            sp::Expr::UnaryOp { op, expr } => this.unary(op, expr),
            sp::Expr::Function(function) => this.function(function),
            sp::Expr::Cast { expr, data_type, .. } => this.cast(expr, data_type),
            _ => this.null_test(expr),
        }
    }

    pub(super) fn exprs(self, exprs: &[sp::Expr]) -> Parsed<Vec<Expr>> {
        each(exprs, |expr| self.expr(expr))
    }

    pub(super) fn optional(self, expr: Option<&sp::Expr>) -> Parsed<Option<Expr>> {
        expr.map(|expr| self.expr(expr)).transpose()
    }

    fn boxed(self, expr: &sp::Expr) -> Parsed<Box<Expr>> {
        self.expr(expr).map(Box::new)
    }

    fn cast(self, value: &sp::Expr, to: &sp::DataType) -> Parsed<Expr> {
        Ok(self.expr(value)?.cast(data_type(to)?))
    }

    /// Binary operators, which lean left, in a loop. `first` is applied to the leftmost operand.
    fn chain(self, mut expr: &sp::Expr, first: fn(Expr) -> Expr) -> Parsed<Expr> {
        let mut links = Vec::new();
        while let sp::Expr::BinaryOp { left, op, right } = expr {
            links.push((op, right));
            expr = left;
        }
        let is_flat = |op| matches!(op, &sp::BinaryOperator::And | &sp::BinaryOperator::Or);
        let this = self.deeper(links.iter().filter(|(op, _)| !is_flat(op)).count())?;
        let mut left = first(this.expr(expr)?);
        for (op, right) in links.into_iter().rev() {
            left = link(left, op, this.expr(right)?);
        }
        Ok(left)
    }

    fn unary(self, op: &sp::UnaryOperator, operand: &sp::Expr) -> Parsed<Expr> {
        let is_power = matches!(operand, sp::Expr::BinaryOp { op: sp::BinaryOperator::PGExp, .. });
        let apply: fn(Expr) -> Expr = match op {
            // PostgreSQL binds a sign tighter than `^`, and `sqlparser` does not.
            sp::UnaryOperator::Minus if is_power => return self.chain(operand, negate),
            sp::UnaryOperator::Minus => negate,
            sp::UnaryOperator::Plus => |value| value,
            sp::UnaryOperator::Not => |value| not_if(true, value),
            sp::UnaryOperator::PGAbs => |value| Expr::call("abs", vec![value]),
            sp::UnaryOperator::PGSquareRoot => |value| Expr::call("sqrt", vec![value]),
            sp::UnaryOperator::BitwiseNot => {
                |value| Expr::binary(value, BinaryOp::Other("#".into()), Expr::integer(-1))
            }
            other => return Err(unsupported(format!("the prefix operator {other}"))),
        };
        self.expr(operand).map(apply)
    }

    /// The tests that start with `IS`, or else any other expression.
    fn null_test(self, expr: &sp::Expr) -> Parsed<Expr> {
        use sp::Expr::*;
        let truth = |value| Some(Expr::Literal(Literal::Bool(value)));
        let (value, distinct_from, negated) = match expr {
            IsNull(value) | IsUnknown(value) => (value, None, false),
            IsNotNull(value) | IsNotUnknown(value) => (value, None, true),
            IsTrue(value) => (value, truth(true), true),
            IsNotTrue(value) => (value, truth(true), false),
            IsFalse(value) => (value, truth(false), true),
            IsNotFalse(value) => (value, truth(false), false),
            IsDistinctFrom(value, other) => (value, Some(self.expr(other)?), false),
            IsNotDistinctFrom(value, other) => (value, Some(self.expr(other)?), true),
            _ => return self.comparison(expr),
        };
        let value = self.expr(value)?;
        let test = match distinct_from {
            Some(other) => Expr::binary(value, self::BinaryOp::IsDistinctFrom, other),
            None => Expr::IsNull(Box::new(value)),
        };
        Ok(not_if(negated, test))
    }

    /// The comparisons that are spelled with words, or else any other expression.
    fn comparison(self, expr: &sp::Expr) -> Parsed<Expr> {
        use sp::Expr::*;
        let (test, negated) = match expr {
            In { expr, target, negated, .. } => (self.membership(expr, target), *negated),
            Between { expr, negated, low, high } => (self.between(expr, low, high), *negated),
            Like { negated, any: false, expr, pattern, escape_char: escape } => {
                (self.like(expr, self::BinaryOp::Like, pattern, escape.as_deref()), *negated)
            }
            ILike { negated, any: false, expr, pattern, escape_char: escape } => {
                (self.like(expr, self::BinaryOp::ILike, pattern, escape.as_deref()), *negated)
            }
            Like { negated: false, any: true, expr, pattern, escape_char: None } => (
                self.quantified(expr, &sp::BinaryOperator::PGLikeMatch, false, ungrouped(pattern)),
                false,
            ),
            ILike { negated: false, any: true, expr, pattern, escape_char: None } => (
                self.quantified(expr, &sp::BinaryOperator::PGILikeMatch, false, ungrouped(pattern)),
                false,
            ),
            AnyOp { left, compare_op, right, .. } => {
                (self.quantified(left, compare_op, false, right), false)
            }
            AllOp { left, compare_op, right } => {
                (self.quantified(left, compare_op, true, right), false)
            }
            Exists { subquery, negated } => (self.subquery(subquery).map(Expr::Exists), *negated),
            _ => return self.constructor(expr),
        };
        Ok(not_if(negated, test?))
    }

    /// The forms that build a value from others, or else any other expression.
    fn constructor(self, expr: &sp::Expr) -> Parsed<Expr> {
        match expr {
            sp::Expr::Subquery(query) => self.subquery(query).map(Expr::Subquery),
            sp::Expr::Tuple(items) => self.exprs(items).map(Expr::Row),
            sp::Expr::Array(array) => self.exprs(&array.elem).map(Expr::Array),
            sp::Expr::Interval(interval) => self.interval(interval),
            sp::Expr::TypedString(typed) => {
                Ok(self.value(&typed.value.value)?.cast(data_type(&typed.data_type)?))
            }
            sp::Expr::Collate { expr, collation } => {
                Ok(Expr::Collate { value: self.boxed(expr)?, collation: bare_name(collation)? })
            }
            sp::Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            _ => self.special_call(expr),
        }
    }

    fn case(
        self,
        operand: Option<&sp::Expr>,
        branches: &[sp::CaseWhen],
        otherwise: Option<&sp::Expr>,
    ) -> Parsed<Expr> {
        Ok(Expr::Case {
            operand: self.optional(operand)?.map(Box::new),
            branches: each(branches, |it| Ok((self.expr(&it.condition)?, self.expr(&it.result)?)))?,
            otherwise: self.optional(otherwise)?.map(Box::new),
        })
    }

    fn membership(self, value: &sp::Expr, target: &sp::InTarget) -> Parsed<Expr> {
        let value = self.boxed(value)?;
        match target {
            sp::InTarget::List(list) => Ok(Expr::InList { value, list: self.exprs(list)? }),
            sp::InTarget::Subquery(query) => {
                Ok(Expr::InQuery { value, query: self.subquery(query)? })
            }
            _ => Err(unsupported("IN without parentheses")),
        }
    }

    fn between(self, value: &sp::Expr, low: &sp::Expr, high: &sp::Expr) -> Parsed<Expr> {
        if self.repeated {
            // Each level would double the tree.
            return Err(limits::too_deep());
        }
        let value = Self { repeated: true, ..self }.expr(value)?;
        Ok(Expr::And(vec![
            Expr::binary(value.clone(), BinaryOp::GtEq, self.expr(low)?),
            Expr::binary(value, BinaryOp::LtEq, self.expr(high)?),
        ]))
    }

    fn like(
        self,
        value: &sp::Expr,
        op: BinaryOp,
        pattern: &sp::Expr,
        escape: Option<&sp::Expr>,
    ) -> Parsed<Expr> {
        let pattern = match (self.expr(pattern)?, self.optional(escape)?) {
            (pattern, Some(escape)) if escape != Expr::string("\\") => {
                Expr::call("like_escape", vec![pattern, escape])
            }
            (pattern, _) => pattern,
        };
        Ok(Expr::binary(self.expr(value)?, op, pattern))
    }

    fn quantified(
        self,
        value: &sp::Expr,
        op: &sp::BinaryOperator,
        all: bool,
        set: &sp::Expr,
    ) -> Parsed<Expr> {
        let (value, op) = (self.boxed(value)?, operator(op));
        let is_membership = op == if all { BinaryOp::NotEq } else { BinaryOp::Eq };
        Ok(match self.expr(set)? {
            Expr::Array(list) if is_membership && !list.is_empty() => {
                not_if(all, Expr::InList { value, list })
            }
            Expr::Subquery(query) if matches!(set, sp::Expr::Subquery(_)) && is_membership => {
                not_if(all, Expr::InQuery { value, query })
            }
            Expr::Subquery(query) if matches!(set, sp::Expr::Subquery(_)) => {
                Expr::Quantified { op, all, value, array: Box::new(Expr::ArrayQuery(query)) }
            }
            array => Expr::Quantified { op, all, value, array: Box::new(array) },
        })
    }
}

fn ungrouped(expr: &sp::Expr) -> &sp::Expr {
    if let sp::Expr::Nested(inner) = expr { inner } else { expr }
}

fn identifier(name: &sp::Ident) -> Expr {
    let keyword = name.quote_style.is_none().then(|| keyword_value(&name.value, None)).flatten();
    keyword.unwrap_or_else(|| Expr::column(&name.value))
}

fn column(parts: &[sp::Ident]) -> Expr {
    let mut parts = parts.iter().rev().map(|part| part.value.clone());
    Expr::Column { name: parts.next().unwrap_or_default(), table: parts.next() }
}

fn not_if(negated: bool, test: Expr) -> Expr {
    if negated { Expr::Not(Box::new(test)) } else { test }
}

fn link(left: Expr, op: &sp::BinaryOperator, right: Expr) -> Expr {
    use sp::BinaryOperator::*;
    match op {
        And | Or => {
            let terms = |side| match (side, op) {
                (Expr::And(terms), And) | (Expr::Or(terms), Or) => terms,
                (other, _) => vec![other],
            };
            let mut all = terms(left);
            all.extend(terms(right));
            if *op == And { Expr::And(all) } else { Expr::Or(all) }
        }
        PGExp => Expr::call("power", vec![left, right]),
        PGNotLikeMatch => not_if(true, Expr::binary(left, BinaryOp::Like, right)),
        PGNotILikeMatch => not_if(true, Expr::binary(left, BinaryOp::ILike, right)),
        _ => Expr::binary(left, operator(op), right),
    }
}

fn operator(op: &sp::BinaryOperator) -> BinaryOp {
    match op.to_string().as_str() {
        "+" => BinaryOp::Add,
        "-" => BinaryOp::Subtract,
        "*" => BinaryOp::Multiply,
        "/" => BinaryOp::Divide,
        "%" => BinaryOp::Modulo,
        "||" => BinaryOp::Concat,
        "=" => BinaryOp::Eq,
        "<>" => BinaryOp::NotEq,
        "<" => BinaryOp::Lt,
        "<=" => BinaryOp::LtEq,
        ">" => BinaryOp::Gt,
        ">=" => BinaryOp::GtEq,
        "~~" => BinaryOp::Like,
        "~~*" => BinaryOp::ILike,
        symbol => BinaryOp::Other(symbol.to_owned()),
    }
}
