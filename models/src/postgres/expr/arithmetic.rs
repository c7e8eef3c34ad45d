//! The five arithmetic operators, on numbers.

use super::ArithmeticOp::{self, Add, Divide, Modulo, Multiply, Subtract};
use crate::postgres::datum::{Coercion, Numeric, SqlError, Type, Value};

impl ArithmeticOp {
    /// `None` on overflow or division by zero.
    #[inline]
    pub fn on_ints(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Add => a.checked_add(b),
            Subtract => a.checked_sub(b),
            Multiply => a.checked_mul(b),
            Divide => a.checked_div(b),
            Modulo => (b != 0).then(|| a.wrapping_rem(b)),
        }
    }

    /// Computes in the wider of the operands' families, and holds the result to the range of `ty`.
    pub(super) fn apply(self, a: &Value, b: &Value, ty: &Type) -> Result<Value, SqlError> {
        if let (Value::Int(a), Value::Int(b)) = (a, b) {
            return match self.on_ints(*a, *b) {
                Some(int) => ty.check_int(int).map(Value::Int),
                None if *b == 0 => Err(SqlError::division_by_zero()),
                None => Err(SqlError::out_of_range(Type::Int8)),
            };
        }
        if ty.is_float() {
            let Some((a, b)) = a.as_float().zip(b.as_float()) else { return Ok(Value::Null) };
            return ty.fit(self.on_floats(a, b)?.into(), Coercion::Implicit);
        }
        let Some((a, b)) = a.as_numeric().zip(b.as_numeric()) else { return Ok(Value::Null) };
        self.on_numerics(&a, &b).map(Value::Numeric)
    }

    fn on_floats(self, a: f64, b: f64) -> Result<f64, SqlError> {
        let result = match self {
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide | Modulo if b == 0.0 => return Err(SqlError::division_by_zero()),
            Divide => a / b,
            Modulo => a % b,
        };
        let has_overflowed = result.is_infinite() && a.is_finite() && b.is_finite();
        if has_overflowed { Err(SqlError::out_of_range(Type::Float8)) } else { Ok(result) }
    }

    fn on_numerics(self, a: &Numeric, b: &Numeric) -> Result<Numeric, SqlError> {
        match self {
            Add => a.add(b),
            Subtract => a.subtract(b),
            Multiply => a.multiply(b),
            Divide => a.divide(b),
            Modulo => a.remainder(b),
        }
    }
}
