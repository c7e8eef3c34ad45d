//! Arrays of one dimension, counted from 1.

use super::Kind::{Any, Array, Bool, Int4, Same, Text, TextArray};
use super::{Args, Function, check_size, count, define};
use crate::postgres::datum::{SqlError, Type, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    define("array[]", &[Same], Array, |a| join(a.values, &[])).optional(1).variadic().sees_nulls(),
    define("array_element", &[Array, Int4], Same, |a| {
        let index = usize::try_from(a.int(1) - 1).ok();
        Ok(index.and_then(|index| a.elements(0).get(index)).cloned().into())
    }),
    define("cardinality", &[Array], Int4, |a| count(a.elements(0).len())),
    define("array_length,array_upper", &[Array, Int4], Int4, |a| Ok(bound(a, a.elements(0).len()))),
    define("array_lower", &[Array, Int4], Int4, |a| Ok(bound(a, 1))),
    define("array_cat", &[Array, Array], Array, |a| match a.values {
        [Value::Null, Value::Null] => Ok(Value::Null),
        _ => join(a.elements(0), a.elements(1)),
    })
    .sees_nulls(),
    define("array_append", &[Array, Same], Array, |a| join(a.elements(0), &a.values[1..]))
        .sees_nulls(),
    define("array_prepend", &[Same, Array], Array, |a| join(&a.values[..1], a.elements(1)))
        .sees_nulls(),
    define("array_remove", &[Array, Same], Array, |a| Ok(substitute(a, None))).sees_nulls(),
    define("array_replace", &[Array, Same, Same], Array, |a| Ok(substitute(a, Some(a.value(2)))))
        .sees_nulls(),
    define("array_position", &[Array, Same], Int4, |a| {
        let index = a.elements(0).iter().position(|element| element == a.value(1));
        Ok(index.map(|index| index as i64 + 1).into())
    })
    .sees_nulls(),
    define("array_fill", &[Same, Any], Array, fill),
    define("array_to_string", &[Array, Text, Text], Text, to_string).optional(1),
    define("string_to_array", &[Text, Text], TextArray, |a| {
        Ok(Value::array(match (a.text(0), a.text(1)) {
            ("", _) => Vec::new(),
            (text, "") => vec![text.into()],
            (text, separator) => text.split(separator).map(Value::from).collect(),
        }))
    }),
    define("@>", &[Array, Array], Bool, |a| {
        Ok(a.elements(1).iter().all(is_in(a.elements(0))).into())
    }),
    define("<@", &[Array, Array], Bool, |a| {
        Ok(a.elements(0).iter().all(is_in(a.elements(1))).into())
    }),
    define("&&", &[Array, Array], Bool, |a| {
        Ok(a.elements(0).iter().any(is_in(a.elements(1))).into())
    }),
];

fn join(first: &[Value], second: &[Value]) -> Result<Value, SqlError> {
    check_size((first.len() + second.len()) * size_of::<Value>())?;
    Ok(Value::array([first, second].concat()))
}

/// An empty array has no dimensions, and so no bounds.
fn bound(args: &Args, bound: usize) -> Value {
    (args.int(1) == 1 && !args.elements(0).is_empty()).then_some(bound as i64).into()
}

fn is_in(elements: &[Value]) -> impl Fn(&Value) -> bool {
    move |value| !value.is_null() && elements.contains(value)
}

fn substitute(args: &Args, replacement: Option<&Value>) -> Value {
    let kept = args
        .elements(0)
        .iter()
        .filter_map(|old| if old == args.value(1) { replacement } else { Some(old) });
    (!args.value(0).is_null()).then(|| Value::array(kept.cloned().collect())).into()
}

fn fill(args: &mut Args) -> Result<Value, SqlError> {
    let dimensions = Type::array_of(Type::Int4).assign(args.value(1).clone())?;
    let Value::Array(dimensions) = dimensions else { return Ok(Value::Null) };
    let [Value::Int(length @ 0..)] = dimensions[..] else {
        return Err(SqlError::not_supported("array_fill with anything but one length"));
    };
    check_size(length as usize * size_of::<Value>())?;
    Ok(Value::array(vec![args.value(0).clone(); length as usize]))
}

fn to_string(args: &mut Args) -> Result<Value, SqlError> {
    let ty = args.types[0].element().unwrap_or(&Type::Variable);
    let shown = |element| ty.format(element).or_else(|| Type::Text.format(args.value(2)));
    Ok(args.elements(0).iter().filter_map(shown).collect::<Vec<_>>().join(args.text(1)).into())
}
