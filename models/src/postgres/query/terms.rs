//! What can be read off a condition: the comparison it makes, and what it proves.

use crate::postgres::datum::Value;
use crate::postgres::expr::{CompareOp, Expr};

/// A condition, as a test of one of its operands.
#[derive(Clone, Copy)]
pub enum Test<'e> {
    Compare(CompareOp, &'e Expr),
    In(&'e [Expr]),
    /// `= ANY` of an array.
    Any(&'e Expr),
    IsNull,
    IsNotNull,
}

static TRUE: Expr = Expr::Constant(Value::Bool(true));
static FALSE: Expr = Expr::Constant(Value::Bool(false));

/// Each way to read a condition as a subject and a test of it.
pub fn readings(condition: &Expr) -> Vec<(&Expr, Test<'_>)> {
    match condition {
        Expr::Compare { op, left, right } => {
            vec![(left, Test::Compare(*op, right)), (right, Test::Compare(op.commuted(), left))]
        }
        Expr::InList { value, list } => vec![(value, Test::In(list))],
        Expr::Quantified { op: CompareOp::Eq, all: false, value, array } => {
            vec![(value, Test::Any(array))]
        }
        Expr::IsNull(value) => vec![(value, Test::IsNull)],
        Expr::Not(inner) => match &**inner {
            Expr::IsNull(value) => vec![(value, Test::IsNotNull)],
            other => vec![(other, Test::Compare(CompareOp::Eq, &FALSE))],
        },
        other => vec![(other, Test::Compare(CompareOp::Eq, &TRUE))],
    }
}

impl<'e> Test<'e> {
    pub fn operands(self) -> &'e [Expr] {
        match self {
            Self::Compare(_, operand) | Self::Any(operand) => std::slice::from_ref(operand),
            Self::In(list) => list,
            Self::IsNull | Self::IsNotNull => &[],
        }
    }

    /// Whether it is known to hold for this value.
    fn accepts(self, value: &Expr) -> bool {
        let Some(value) = value.as_constant().filter(|value| !value.is_null()) else {
            return false;
        };
        match self {
            Self::Compare(op, Expr::Constant(other)) => {
                !other.is_null() && op.holds(value.cmp(other))
            }
            Self::In(list) => list.iter().any(|item| item.as_constant() == Some(value)),
            _ => false,
        }
    }

    fn implies(self, goal: Self) -> bool {
        use CompareOp::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
        match (self, goal) {
            (Self::IsNull, _) => false,
            (_, Self::IsNotNull) => true,
            (Self::Compare(Eq, value), _) => goal.accepts(value),
            (Self::In(list), _) => list.iter().all(|value| goal.accepts(value)),
            (Self::Compare(known, value), Self::Compare(wanted, bound)) => {
                let needed = match (known, wanted) {
                    (Lt, Lt | LtEq | NotEq) | (LtEq, LtEq) => LtEq,
                    (LtEq, Lt | NotEq) => Lt,
                    (Gt, Gt | GtEq | NotEq) | (GtEq, GtEq) => GtEq,
                    (GtEq, Gt | NotEq) => Gt,
                    _ => return false,
                };
                Self::Compare(needed, bound).accepts(value)
            }
            _ => false,
        }
    }
}

/// Follows `predicate_implied_by`, from constants alone: a variable proves only that it is compared.
pub fn implies(known: &[Expr], goal: &Expr) -> bool {
    let follows_from = |fact: &Expr| match fact {
        _ if fact == goal => true,
        Expr::Or(cases) => cases.iter().all(|case| implies(case.conjuncts(), goal)),
        _ => readings(fact).into_iter().any(|(subject, test)| {
            readings(goal)
                .into_iter()
                .any(|(other, wanted)| subject == other && test.implies(wanted))
        }),
    };
    known.iter().any(follows_from)
        || match goal {
            Expr::And(terms) => terms.iter().all(|term| implies(known, term)),
            Expr::Or(cases) => cases.iter().any(|case| implies(known, case)),
            _ => false,
        }
}

pub fn comparison(left: Expr, op: CompareOp, right: Expr) -> Expr {
    Expr::Compare { op, left: Box::new(left), right: Box::new(right) }
}

/// What else is true if these conditions are, and may help a scan: a value that `is_fixed` passes
/// across an equality, and the comparison of two rows bounds their first fields.
pub fn consequences(conditions: &[Expr], is_fixed: &dyn Fn(&Expr) -> bool) -> Vec<Expr> {
    let equalities =
        conditions.iter().flat_map(readings).filter_map(|(subject, test)| match test {
            Test::Compare(CompareOp::Eq, other) if matches!(subject, Expr::Column(_)) => {
                Some((subject, other))
            }
            _ => None,
        });
    let (mut fixed, links): (Vec<_>, Vec<_>) = equalities
        .filter(|(subject, _)| !is_fixed(subject))
        .partition(|(_, other)| is_fixed(other));
    let given = fixed.len();
    while let Some(found) = links.iter().find_map(|(subject, other)| {
        let value_of =
            |expr: &Expr| fixed.iter().find(|(known, _)| *known == expr).map(|(_, value)| *value);
        Some((*subject, value_of(other).filter(|_| value_of(subject).is_none())?))
    }) {
        fixed.push(found);
    }
    let passed = fixed[given..]
        .iter()
        .map(|(it, value)| comparison((*it).clone(), CompareOp::Eq, (*value).clone()));
    passed.chain(conditions.iter().filter_map(leading_bound)).collect()
}

/// From `a > x OR a = x AND ...`, `a >= x`.
fn leading_bound(condition: &Expr) -> Option<Expr> {
    let Expr::Or(cases) = condition else { return None };
    let (Expr::Compare { op, left, right }, rest) = cases.split_first()? else { return None };
    let tie = comparison((**left).clone(), CompareOp::Eq, (**right).clone());
    let op = match op {
        CompareOp::Gt => CompareOp::GtEq,
        CompareOp::Lt => CompareOp::LtEq,
        _ => return None,
    };
    let is_bounded = rest.iter().all(|case| case.conjuncts().contains(&tie));
    is_bounded.then(|| comparison((**left).clone(), op, (**right).clone()))
}
