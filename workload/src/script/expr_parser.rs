//! Text to an [`Expr`], by precedence climbing over pgbench's grammar.

use std::ops::RangeInclusive;

use super::{Expr, Function};
use crate::Refusal;
use crate::text::{excerpt, leading_name};

const MAX_DEPTH: usize = 200;

// How tightly operators bind, loosest first.
const OR: u8 = 1;
const AND: u8 = 2;
const NOT: u8 = 3;
const IS: u8 = 4;
const COMPARISON: u8 = 5;
const BITS: u8 = 6;
const SUM: u8 = 7;
const PRODUCT: u8 = 8;
const SIGN: u8 = 9;

const INFIX: &[(&str, Function, u8)] = &[
    ("or", Function::Or, OR),
    ("and", Function::And, AND),
    ("is", Function::Is, IS),
    ("isnull", Function::Is, IS),
    ("notnull", Function::Is, IS),
    ("=", Function::Equal, COMPARISON),
    ("<>", Function::NotEqual, COMPARISON),
    ("!=", Function::NotEqual, COMPARISON),
    ("<", Function::Less, COMPARISON),
    ("<=", Function::LessOrEqual, COMPARISON),
    (">", Function::Greater, COMPARISON),
    (">=", Function::GreaterOrEqual, COMPARISON),
    ("|", Function::BitOr, BITS),
    ("#", Function::BitXor, BITS),
    ("&", Function::BitAnd, BITS),
    ("<<", Function::ShiftLeft, BITS),
    (">>", Function::ShiftRight, BITS),
    ("+", Function::Add, SUM),
    ("-", Function::Subtract, SUM),
    ("*", Function::Multiply, PRODUCT),
    ("/", Function::Divide, PRODUCT),
    ("%", Function::Modulo, PRODUCT),
];

/// Each function, with how many arguments it takes.
const FUNCTIONS: &[(&str, Function, RangeInclusive<usize>)] = &[
    ("abs", Function::Abs, 1..=1),
    ("debug", Function::Debug, 1..=1),
    ("double", Function::Double, 1..=1),
    ("exp", Function::Exp, 1..=1),
    ("greatest", Function::Greatest, 1..=16),
    ("hash", Function::HashMurmur2, 1..=2),
    ("hash_fnv1a", Function::HashFnv1a, 1..=2),
    ("hash_murmur2", Function::HashMurmur2, 1..=2),
    ("int", Function::Int, 1..=1),
    ("least", Function::Least, 1..=16),
    ("ln", Function::Ln, 1..=1),
    ("mod", Function::Modulo, 2..=2),
    ("permute", Function::Permute, 2..=3),
    ("pi", Function::Double, 0..=0),
    ("pow", Function::Pow, 2..=2),
    ("power", Function::Pow, 2..=2),
    ("random", Function::Random, 2..=2),
    ("random_exponential", Function::RandomExponential, 3..=3),
    ("random_gaussian", Function::RandomGaussian, 3..=3),
    ("random_zipfian", Function::RandomZipfian, 3..=3),
    ("sqrt", Function::Sqrt, 1..=1),
];

pub(super) fn parse(text: &str) -> Result<Expr, Refusal> {
    let mut parser = Parser { rest: text.trim(), depth: 0 };
    let expr = parser.expression(OR)?;
    if parser.rest.is_empty() { Ok(expr) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    /// Starts with the next token.
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// The next token; empty at the end.
    fn peek(&self) -> &'a str {
        let length = match self.rest.as_bytes() {
            [] => 0,
            [b'<', b'<' | b'>' | b'=', ..] | [b'>', b'>' | b'=', ..] | [b'!', b'=', ..] => 2,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number_length(self.rest.as_bytes()),
            [b':', ..] => 1 + leading_name(&self.rest[1..]).len(),
            _ => leading_name(self.rest).len().max(1),
        };
        &self.rest[..length]
    }

    fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = self.rest[token.len()..].trim_start();
        token
    }

    fn accept(&mut self, token: &str) -> bool {
        let found = self.peek().eq_ignore_ascii_case(token);
        if found {
            self.take();
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<(), Refusal> {
        if self.accept(token) { Ok(()) } else { Err(self.expected(&format!("\"{token}\""))) }
    }

    fn expected(&self, what: &str) -> Refusal {
        let (place, remedy) = match self.peek() {
            "" => ("the end of the line".to_owned(), "to go on to the next line, end this with \\"),
            ";" => ("\";\"".to_owned(), "a meta-command ends without a semicolon"),
            "'" | "\"" => ("a quote".to_owned(), "expressions have no strings; use -D or \\gset"),
            _ => (format!("\"{}\"", excerpt(self.rest)), "correct the expression"),
        };
        Refusal::new(format!("expected {what} at {place}"), remedy)
    }

    /// An expression whose operators bind at least as tightly as `loosest`.
    fn expression(&mut self, loosest: u8) -> Result<Expr, Refusal> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let mut left = self.operand()?;
        let mut previous = 0;
        while let Some(&(name, function, level)) =
            INFIX.iter().find(|it| it.2 >= loosest && it.0.eq_ignore_ascii_case(self.peek()))
        {
            if level == COMPARISON && previous == COMPARISON {
                return Err(Refusal::new("comparisons do not chain", "join them with AND"));
            }
            self.take();
            left = match function {
                Function::Is => self.test(name, left)?,
                _ => Expr::Call(function, vec![left, self.expression(level + 1)?]),
            };
            if left.height() > MAX_DEPTH {
                return Err(too_deep());
            }
            previous = level;
        }
        self.depth -= 1;
        Ok(left)
    }

    /// What follows `IS`, `ISNULL` or `NOTNULL`.
    fn test(&mut self, operator: &str, subject: Expr) -> Result<Expr, Refusal> {
        let (negated, constant) = match operator {
            "is" => (self.accept("not"), self.constant()),
            _ => (operator == "notnull", Some(Expr::Null)),
        };
        let constant = constant.ok_or_else(|| self.expected("NULL, TRUE or FALSE"))?;
        let test = Expr::Call(Function::Is, vec![subject, constant]);
        Ok(if negated { Expr::Call(Function::Not, vec![test]) } else { test })
    }

    fn constant(&mut self) -> Option<Expr> {
        let constants =
            [("null", Expr::Null), ("true", Expr::Bool(true)), ("false", Expr::Bool(false))];
        constants.into_iter().find(|(name, _)| self.accept(name)).map(|(_, constant)| constant)
    }

    fn operand(&mut self) -> Result<Expr, Refusal> {
        if let Some(constant) = self.constant() {
            Ok(constant)
        } else if self.accept("(") {
            let inner = self.expression(OR)?;
            self.expect(")").map(|()| inner)
        } else if self.accept("+") {
            self.expression(SIGN)
        } else if self.accept("-") {
            self.negation()
        } else if self.accept("~") {
            Ok(Expr::Call(Function::BitXor, vec![Expr::Int(-1), self.expression(BITS + 1)?]))
        } else if self.accept("not") {
            Ok(Expr::Call(Function::Not, vec![self.expression(NOT)?]))
        } else if self.accept("case") {
            self.case()
        } else {
            match self.peek().as_bytes() {
                [b':', _, ..] => Ok(Expr::Variable(self.take()[1..].to_owned())),
                [b'0'..=b'9', ..] | [b'.', _, ..] => number(self.take()),
                _ if !leading_name(self.rest).is_empty() => self.call(),
                _ => Err(self.expected("a value")),
            }
        }
    }

    fn negation(&mut self) -> Result<Expr, Refusal> {
        // The least integer has no positive counterpart to negate.
        if self.accept("9223372036854775808") {
            return Ok(Expr::Int(i64::MIN));
        }
        Ok(match self.expression(SIGN)? {
            Expr::Int(number) if number >= 0 => Expr::Int(-number),
            operand => Expr::Call(Function::Subtract, vec![Expr::Int(0), operand]),
        })
    }

    fn case(&mut self) -> Result<Expr, Refusal> {
        let mut arms = Vec::new();
        self.expect("WHEN")?;
        while arms.is_empty() || self.accept("when") {
            let condition = self.expression(OR)?;
            self.expect("THEN")?;
            arms.push((condition, self.expression(OR)?));
        }
        let otherwise = if self.accept("else") { self.expression(OR)? } else { Expr::Null };
        self.expect("END")?;
        Ok(Expr::Case(arms, Box::new(otherwise)))
    }

    fn call(&mut self) -> Result<Expr, Refusal> {
        let name = self.take();
        if !self.accept("(") {
            let remedy = format!("write :{name} for a variable, or {name}(...) for a function");
            return Err(Refusal::new(format!("\"{name}\" is not a value"), remedy));
        }
        let (name, function, arity) = (FUNCTIONS.iter())
            .find(|it| it.0.eq_ignore_ascii_case(name))
            .ok_or_else(|| Refusal::unknown("function", name, FUNCTIONS.iter().map(|it| it.0)))?;
        let mut arguments = Vec::new();
        while !self.accept(")") {
            if !arguments.is_empty() && !self.accept(",") {
                return Err(self.expected("\",\" or \")\""));
            }
            arguments.push(self.expression(OR)?);
        }
        if !arity.contains(&arguments.len()) {
            let (least, most) = (arity.start(), arity.end());
            let count =
                if least == most { format!("{least}") } else { format!("{least} to {most}") };
            let message = format!("{name}() cannot take {} arguments", arguments.len());
            return Err(Refusal::new(message, format!("give it {count}")));
        }
        let is_seeded =
            matches!(function, Function::HashFnv1a | Function::HashMurmur2 | Function::Permute);
        if is_seeded && arguments.len() < *arity.end() {
            arguments.push(Expr::Variable("default_seed".to_owned()));
        }
        Ok(match *name {
            "pi" => Expr::Double(std::f64::consts::PI),
            _ => Expr::Call(*function, arguments),
        })
    }
}

fn too_deep() -> Refusal {
    let message = format!("the expression is more than {MAX_DEPTH} operations deep");
    Refusal::new(message, "split it over several \\set commands")
}

fn number_length(bytes: &[u8]) -> usize {
    let digits =
        |from: usize| from + bytes[from..].iter().take_while(|b| b.is_ascii_digit()).count();
    let whole = digits(0);
    let end = if bytes.get(whole) == Some(&b'.') { digits(whole + 1) } else { whole };
    match bytes[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
            digits(end + 2)
        }
        _ => end,
    }
}

fn number(token: &str) -> Result<Expr, Refusal> {
    let number = if token.bytes().all(|byte| byte.is_ascii_digit()) {
        token.parse().ok().map(Expr::Int)
    } else {
        token.parse().ok().filter(|number: &f64| number.is_finite()).map(Expr::Double)
    };
    number.ok_or_else(|| {
        let message = format!("the number {} is too large", excerpt(token));
        Refusal::new(message, "integers and doubles have 64 bits")
    })
}
