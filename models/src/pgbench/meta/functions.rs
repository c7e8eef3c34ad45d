//! The operators and functions that evaluate all their arguments. Follows `evalStandardFunc`.

use pgsim_workload::script::Function;
use rand::Rng;

use super::value::Value::{self, Bool, Double, Int, Null};
use super::{EvalError, fail, hash, random};

pub(super) fn apply(
    function: Function,
    arguments: &[Value],
    rng: &mut impl Rng,
) -> Result<Value, EvalError> {
    use Function as F;
    Ok(match (function, arguments) {
        (F::Is, &[subject, constant]) => Bool(subject == constant),
        _ if arguments.iter().any(|argument| matches!(argument, Null)) => Null,
        (F::Random, &[min, max]) => {
            let (min, count) = range(min, max)?;
            Int(min + random::uniform(count, rng) as i64)
        }
        (F::Permute, &[value, size, seed]) => match (value.int()?, size.int()?, seed.int()?) {
            (value, size @ 1.., seed) => {
                Int(hash::permute(value as u64, size as u64, seed as u64) as i64)
            }
            (_, size, _) => return fail(format_args!("permute needs a size above 0, not {size}")),
        },
        (_, &[min, max, parameter]) => {
            let (min, count) = range(min, max)?;
            Int(min + skewed(function, count, parameter.double()?, rng)? as i64)
        }
        (_, &[left, right]) => binary(function, left, right)?,
        (_, &[operand]) => unary(function, operand)?,
        _ => return wrong_arguments(function),
    })
}

/// The reader never builds such a call.
fn wrong_arguments<T>(function: Function) -> Result<T, EvalError> {
    fail(format_args!("wrong number of arguments for {function:?}"))
}

fn unary(function: Function, operand: Value) -> Result<Value, EvalError> {
    Ok(match (function, operand) {
        (Function::Not, _) => Bool(!operand.bool()?),
        (Function::Debug, _) => operand,
        (Function::Int, _) => Int(operand.int()?),
        (Function::Abs, Int(value)) => Int(value.wrapping_abs()),
        (Function::Abs, _) => Double(operand.double()?.abs()),
        (Function::Double, _) => Double(operand.double()?),
        (Function::Sqrt, _) => Double(libm::sqrt(operand.double()?)),
        (Function::Ln, _) => Double(libm::log(operand.double()?)),
        (Function::Exp, _) => Double(libm::exp(operand.double()?)),
        _ => return wrong_arguments(function),
    })
}

/// Works in doubles if either side is one and the function has such a form; otherwise in integers.
fn binary(function: Function, left: Value, right: Value) -> Result<Value, EvalError> {
    let has_double = matches!(left, Double(_)) || matches!(right, Double(_));
    if (has_double || function == Function::Pow)
        && let Some(result) = on_doubles(function, left.double()?, right.double()?)
    {
        return Ok(result);
    }
    on_integers(function, left.int()?, right.int()?)
}

fn on_doubles(function: Function, left: f64, right: f64) -> Option<Value> {
    Some(Double(match function {
        Function::Add => left + right,
        Function::Subtract => left - right,
        Function::Multiply => left * right,
        Function::Divide => left / right,
        Function::Pow => libm::pow(left, right),
        Function::Least if left < right => left,
        Function::Greatest if left > right => left,
        Function::Least | Function::Greatest => right,
        _ => return compare(function, left, right).map(Bool),
    }))
}

fn on_integers(function: Function, left: i64, right: i64) -> Result<Value, EvalError> {
    let checked = |result: Option<i64>, symbol: char| match result {
        Some(result) => Ok(result),
        None => fail(format_args!("{left} {symbol} {right} is out of range for a 64-bit integer")),
    };
    Ok(Int(match function {
        Function::Add => checked(left.checked_add(right), '+')?,
        Function::Subtract => checked(left.checked_sub(right), '-')?,
        Function::Multiply => checked(left.checked_mul(right), '*')?,
        Function::Divide | Function::Modulo if right == 0 => return fail("division by zero"),
        Function::Divide => checked(left.checked_div(right), '/')?,
        Function::Modulo => left.wrapping_rem(right),
        Function::Least => left.min(right),
        Function::Greatest => left.max(right),
        Function::BitAnd => left & right,
        Function::BitOr => left | right,
        Function::BitXor => left ^ right,
        // C leaves a shift by 64 or more open; processors use the count's low six bits.
        Function::ShiftLeft => left.wrapping_shl(right as u32),
        Function::ShiftRight => left.wrapping_shr(right as u32),
        Function::HashFnv1a => hash::fnv1a(left as u64, right as u64) as i64,
        Function::HashMurmur2 => hash::murmur2(left as u64, right as u64) as i64,
        _ => {
            return compare(function, left, right)
                .map_or_else(|| wrong_arguments(function), |it| Ok(Bool(it)));
        }
    }))
}

fn compare<T: PartialOrd>(function: Function, left: T, right: T) -> Option<bool> {
    Some(match function {
        Function::Equal => left == right,
        Function::NotEqual => left != right,
        Function::Less => left < right,
        Function::LessOrEqual => left <= right,
        Function::Greater => left > right,
        Function::GreaterOrEqual => left >= right,
        _ => return None,
    })
}

/// The least value of a random function's range, and how many values it holds.
fn range(min: Value, max: Value) -> Result<(i64, u64), EvalError> {
    let (min, max) = (min.int()?, max.int()?);
    match max.checked_sub(min).and_then(|span| span.checked_add(1)) {
        _ if min > max => fail(format_args!("the random range from {min} to {max} is empty")),
        Some(count) => Ok((min, count as u64)),
        None => fail(format_args!("the random range from {min} to {max} is too large")),
    }
}

fn skewed(
    function: Function,
    count: u64,
    parameter: f64,
    rng: &mut impl Rng,
) -> Result<u64, EvalError> {
    let needs =
        |name, limits| fail(format_args!("{name} needs a parameter {limits}, not {parameter}"));
    match function {
        Function::RandomGaussian if parameter >= 2.0 => Ok(random::gaussian(count, parameter, rng)),
        Function::RandomGaussian => needs("random_gaussian", "of at least 2"),
        Function::RandomExponential if parameter > 0.0 => {
            Ok(random::exponential(count, parameter, rng))
        }
        Function::RandomExponential => needs("random_exponential", "above 0"),
        Function::RandomZipfian if (1.001..=1000.0).contains(&parameter) => {
            Ok(random::zipfian(count, parameter, rng))
        }
        Function::RandomZipfian => needs("random_zipfian", "from 1.001 to 1000"),
        _ => wrong_arguments(function),
    }
}
