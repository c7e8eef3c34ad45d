//! The expressions of `\set`, `\if` and `\sleep`.

/// An expression. The reader bounds its depth, and checks each call's number of arguments.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    Variable(String),
    /// Operators are calls too. The hashes and `permute` always have their seed argument.
    Call(Function, Vec<Expr>),
    /// Conditions with their results, then the result when none holds.
    Case(Vec<(Expr, Expr)>, Box<Expr>),
}

impl Expr {
    /// The expressions directly inside this one.
    pub(super) fn children(&self) -> Vec<&Self> {
        match self {
            Self::Call(_, arguments) => arguments.iter().collect(),
            Self::Case(arms, otherwise) => {
                arms.iter().flat_map(|(when, then)| [when, then]).chain([&**otherwise]).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn height(&self) -> usize {
        1 + self.children().into_iter().map(Self::height).max().unwrap_or(0)
    }

    pub(super) fn variables(&self) -> Vec<&str> {
        match self {
            Self::Variable(name) => vec![name],
            _ => self.children().into_iter().flat_map(Self::variables).collect(),
        }
    }
}

/// An operator or a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `IS NULL`, `IS TRUE` and `IS FALSE`, with the constant as second argument.
    Is,
    And,
    Or,
    Not,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    Abs,
    Debug,
    Double,
    Exp,
    Greatest,
    Int,
    Least,
    Ln,
    Pow,
    Sqrt,
    HashFnv1a,
    HashMurmur2,
    Permute,
    Random,
    RandomExponential,
    RandomGaussian,
    RandomZipfian,
}
