//! Builders, accessors and operators of `json` and `jsonb`. A part taken from a `json` value is
//! printed afresh, where the server would keep its spacing.

use std::borrow::Cow;

use super::Kind::{Any, Bool, Int4, JsonText, Jsonb, SameJson, Text, TextArray};
use super::{Args, CostClass, Function, count, define};
use crate::postgres::datum::{Json, SqlError, Type, Value};

type Answer = Result<Value, SqlError>;

pub(super) static FUNCTIONS: &[Function] = &[
    define("->", &[SameJson, Text], SameJson, |a| part(a, &a.values[1..], false)),
    define("->", &[SameJson, Int4], SameJson, |a| part(a, &a.values[1..], false)),
    define("->>", &[SameJson, Text], Text, |a| part(a, &a.values[1..], true)),
    define("->>", &[SameJson, Int4], Text, |a| part(a, &a.values[1..], true)),
    define("#>", &[SameJson, TextArray], SameJson, |a| part(a, a.elements(1), false)),
    define("#>>", &[SameJson, TextArray], Text, |a| part(a, a.elements(1), true)),
    define("array_element", &[Jsonb, Text], Jsonb, |a| part(a, &a.values[1..], false)),
    define("array_element", &[Jsonb, Int4], Jsonb, |a| part(a, &a.values[1..], false)),
    define("jsonb_extract_path,json_extract_path", &[SameJson, Text], SameJson, |a| {
        part(a, &a.values[1..], false)
    })
    .variadic(),
    define("jsonb_extract_path_text,json_extract_path_text", &[SameJson, Text], Text, |a| {
        part(a, &a.values[1..], true)
    })
    .variadic(),
    define("@>", &[Jsonb, Jsonb], Bool, |a| Ok(a.json(0).contains(a.json(1)).into())),
    define("<@", &[Jsonb, Jsonb], Bool, |a| Ok(a.json(1).contains(a.json(0)).into())),
    define("?,jsonb_exists", &[Jsonb, Text], Bool, |a| Ok(has_key(a.json(0))(a.value(1)).into())),
    define("?|", &[Jsonb, TextArray], Bool, |a| {
        Ok(a.elements(1).iter().any(has_key(a.json(0))).into())
    }),
    define("?&", &[Jsonb, TextArray], Bool, |a| {
        Ok(a.elements(1).iter().all(has_key(a.json(0))).into())
    }),
    define("jsonb_concat", &[Jsonb, Jsonb], Jsonb, |a| {
        concatenate(a.json(0), a.json(1)).into_value()
    }),
    define("-", &[Jsonb, Text], Jsonb, |a| Ok(without(a.json(0), &a.values[1..]))),
    define("-", &[Jsonb, TextArray], Jsonb, |a| Ok(without(a.json(0), a.elements(1)))),
    define("-", &[Jsonb, Int4], Jsonb, |a| edit(a, &a.values[1..], None)),
    define("#-", &[Jsonb, TextArray], Jsonb, |a| edit(a, a.elements(1), None)),
    define("jsonb_set", &[Jsonb, TextArray, Jsonb, Bool], Jsonb, |a| {
        edit(a, a.elements(1), Some(a.json(2)))
    })
    .optional(1),
    define("jsonb_strip_nulls", &[Jsonb], Jsonb, |a| Ok(strip_nulls(a.json(0)).into())),
    define("jsonb_typeof,json_typeof", &[SameJson], Text, |a| Ok(document(a)?.type_name().into())),
    define("jsonb_array_length,json_array_length", &[SameJson], Int4, |a| match &*document(a)? {
        Json::Array(elements) => count(elements.len()),
        _ => Err(SqlError::invalid_parameter("only a JSON array has a length")),
    }),
    define("to_jsonb", &[Any], Jsonb, |a| Json::from_value(a.value(0), &a.types[0])?.into_value()),
    define("to_json,array_to_json", &[Any], JsonText, |a| {
        printed(a.value(0), &a.types[0]).map(Value::from)
    }),
    builder(define("jsonb_build_array", &[Any], Jsonb, |a| {
        let elements = a.typed().map(|(value, ty)| Json::from_value(value, ty));
        Json::Array(elements.collect::<Result<_, _>>()?).into_value()
    })),
    builder(define("jsonb_build_object", &[Any], Jsonb, |a| {
        Json::object(members(a, |key, value, ty| Ok((key.into(), Json::from_value(value, ty)?)))?)
            .into_value()
    })),
    builder(define("json_build_array", &[Any], JsonText, |a| {
        let elements = a.typed().map(|(value, ty)| printed(value, ty));
        Ok(format!("[{}]", elements.collect::<Result<Vec<_>, _>>()?.join(", ")).into())
    })),
    builder(define("json_build_object", &[Any], JsonText, |a| {
        let member = |key: &str, value: &Value, ty: &Type| {
            Ok(format!("{} : {}", Json::String(key.into()), printed(value, ty)?))
        };
        Ok(format!("{{{}}}", members(a, member)?.join(", ")).into())
    })),
];

const fn builder(function: Function) -> Function {
    function.optional(1).variadic().sees_nulls().costs(CostClass::Conversion)
}

/// The first argument, which may be `json` or `jsonb`.
fn document<'a>(args: &Args<'a>) -> Result<Cow<'a, Json>, SqlError> {
    let text = args.value(0).as_str();
    text.map_or(Ok(Cow::Borrowed(args.json(0))), |text| Json::parse(text).map(Cow::Owned))
}

/// A value as `to_json` prints it.
fn printed(value: &Value, ty: &Type) -> Result<String, SqlError> {
    Ok(match (value, ty) {
        (Value::Text(json), Type::Json) => json.to_string(),
        (Value::Array(elements), Type::Array(ty)) => {
            let elements = elements.iter().map(|element| printed(element, ty));
            format!("[{}]", elements.collect::<Result<Vec<_>, _>>()?.join(","))
        }
        _ => Json::from_value(value, ty)?.to_string(),
    })
}

/// Takes the arguments as keys and values in turn.
fn members<T>(
    args: &Args,
    member: impl Fn(&str, &Value, &Type) -> Result<T, SqlError>,
) -> Result<Vec<T>, SqlError> {
    let pair =
        |(values, types): (&[Value], &[Type])| match (types[0].format(&values[0]), values.get(1)) {
            (Some(key), Some(value)) => member(&key, value, &types[1]),
            _ => Err(SqlError::invalid_parameter("an object needs pairs of a key and a value")),
        };
    args.values.chunks(2).zip(args.types.chunks(2)).map(pair).collect()
}

/// A step of a path as an array index, which may be out of range. Negative ones count from the end.
fn index(step: &Value, length: usize) -> Option<i64> {
    let index = step.as_int().or_else(|| step.as_str()?.parse().ok())?;
    Some(if index < 0 { index + length as i64 } else { index })
}

fn part(args: &Args, path: &[Value], as_text: bool) -> Answer {
    let document = document(args)?;
    let found = path.iter().try_fold(&*document, |json, step| match json {
        Json::Array(elements) => elements.get(usize::try_from(index(step, elements.len())?).ok()?),
        _ => json.member(step.as_str()?),
    });
    Ok(match (found, as_text) {
        (None, _) | (Some(Json::Null), true) => Value::Null,
        (Some(Json::String(text)), true) => Value::Text(text.clone()),
        (Some(json), false) if args.types[0] == Type::Jsonb => json.clone().into(),
        (Some(json), _) => json.to_string().into(),
    })
}

fn is_string(json: &Json, wanted: &Value) -> bool {
    matches!(json, Json::String(text) if wanted.as_str() == Some(text))
}

fn has_key(json: &Json) -> impl Fn(&Value) -> bool {
    move |key| match json {
        Json::Object(_) => key.as_str().is_some_and(|key| json.member(key).is_some()),
        Json::Array(elements) => elements.iter().any(|element| is_string(element, key)),
        scalar => is_string(scalar, key),
    }
}

fn concatenate(left: &Json, right: &Json) -> Json {
    fn as_elements(json: &Json) -> &[Json] {
        if let Json::Array(elements) = json { elements } else { std::slice::from_ref(json) }
    }
    match (left, right) {
        (Json::Object(left), Json::Object(right)) => Json::object([&left[..], right].concat()),
        _ => Json::Array([as_elements(left), as_elements(right)].concat()),
    }
}

fn without(json: &Json, keys: &[Value]) -> Value {
    let mut json = json.clone();
    match &mut json {
        Json::Object(members) => {
            members.retain(|(name, _)| keys.iter().all(|key| key.as_str() != Some(name)))
        }
        Json::Array(elements) => {
            elements.retain(|element| !keys.iter().any(|key| is_string(element, key)))
        }
        _ => {}
    }
    json.into()
}

/// Sets or removes what `path` leads to. A path whose parent is missing changes nothing.
fn edit(args: &Args, path: &[Value], new: Option<&Json>) -> Answer {
    let mut document = args.json(0).clone();
    let may_create = args.value(3).as_bool().unwrap_or(true);
    if let Some((last, parents)) = path.split_last()
        && let Some(parent) = parents.iter().try_fold(&mut document, child)
    {
        match (new, child(parent, last)) {
            (Some(new), Some(old)) => *old = new.clone(),
            (Some(new), None) if may_create => insert(parent, last, new.clone()),
            (None, Some(_)) => remove(parent, last),
            _ => {}
        }
    }
    document.into_value()
}

fn position(parent: &Json, step: &Value) -> Option<usize> {
    match parent {
        Json::Array(elements) => usize::try_from(index(step, elements.len())?).ok(),
        Json::Object(members) => members.iter().position(|(key, _)| step.as_str() == Some(key)),
        _ => None,
    }
}

fn child<'a>(parent: &'a mut Json, step: &Value) -> Option<&'a mut Json> {
    match (position(parent, step)?, parent) {
        (position, Json::Array(elements)) => elements.get_mut(position),
        (position, Json::Object(members)) => Some(&mut members[position].1),
        _ => None,
    }
}

fn insert(parent: &mut Json, step: &Value, new: Json) {
    match (&mut *parent, step) {
        (Json::Array(elements), _) => match index(step, elements.len()) {
            Some(..0) => elements.insert(0, new),
            Some(_) => elements.push(new),
            None => {}
        },
        (Json::Object(members), Value::Text(key)) => {
            members.push((key.clone(), new));
            *parent = Json::object(std::mem::take(members));
        }
        _ => {}
    }
}

fn remove(parent: &mut Json, step: &Value) {
    match (position(parent, step), parent) {
        (Some(position), Json::Array(elements)) => drop(elements.remove(position)),
        (Some(position), Json::Object(members)) => drop(members.remove(position)),
        _ => {}
    }
}

fn strip_nulls(json: &Json) -> Json {
    match json {
        Json::Array(elements) => Json::Array(elements.iter().map(strip_nulls).collect()),
        Json::Object(members) => {
            let kept = members.iter().filter(|(_, value)| *value != Json::Null);
            Json::Object(kept.map(|(key, value)| (key.clone(), strip_nulls(value))).collect())
        }
        scalar => scalar.clone(),
    }
}
