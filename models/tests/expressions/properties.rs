//! Seeded checks against plain definitions.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use pgsim_models::postgres::datum::{Numeric, Type, Value, layout};
use pgsim_models::postgres::expr::{self, Env};

use crate::harness::{self, Backend, Table};

fn below(random: &mut Backend, limit: usize) -> usize {
    (random.random_bits() % limit as u64) as usize
}

#[test]
fn prefix_and_suffix_agree_with_a_bytewise_search() {
    let mut random = Backend::default();
    for _ in 0..5000 {
        let old: Vec<u8> =
            (0..below(&mut random, 60)).map(|_| below(&mut random, 2) as u8).collect();
        let mut new = old.clone();
        let start = below(&mut random, old.len() + 1);
        let end = old.len().min(start + below(&mut random, 4));
        new.splice(start..end, vec![1; below(&mut random, 4)]);

        let shortest = old.len().min(new.len());
        let run = |length: usize| if length >= 3 { length } else { 0 };
        let prefix = run((0..shortest).take_while(|i| old[*i] == new[*i]).count());
        let matches_from_end = |i: &usize| old[old.len() - i] == new[new.len() - i];
        let suffix = run((1..=shortest - prefix).take_while(matches_from_end).count());
        assert_eq!(layout::common_prefix_suffix(&old, &new), (prefix, suffix), "{old:?} {new:?}");
    }
}

#[test]
fn numerics_obey_arithmetic_on_both_sides_of_64_bits() {
    let mut random = Backend::default();
    let mut draw = || {
        let units = i128::from(random.random_bits() as i64) << 30 >> below(&mut random, 90);
        Numeric::new(units | 1, below(&mut random, 25) as u16)
    };
    for _ in 0..2000 {
        let (a, b) = (draw(), draw());
        assert_eq!(a.add(&b).unwrap().subtract(&b).unwrap(), a);
        assert_eq!(a.multiply(&b).unwrap().divide(&b).unwrap(), a);
        assert_eq!(a.cmp(&b), a.subtract(&b).unwrap().signum().cmp(&0));
    }
}

#[test]
fn equal_values_need_not_be_identical() {
    let number = |text| Type::NUMERIC.parse(text).unwrap();
    for (a, b) in [(number("1.0"), number("1.00")), (Value::Float(0.0), Value::Float(-0.0))] {
        assert!(a == b && !a.is_identical(&b));
    }
    assert!(
        Value::Float(f64::NAN) < Value::Null
            && Value::Float(f64::INFINITY) < Value::Float(f64::NAN)
    );
}

#[test]
fn values_hash_alike_only_if_they_are_equal() {
    let number = |text| Type::NUMERIC.parse(text).unwrap();
    let document = |text| Type::Jsonb.parse(text).unwrap();
    let values = [
        [Value::Int(1), Value::Float(1.0), number("1.00"), Value::Int(2)],
        [Value::Float(-0.0), Value::Int(0), Value::Float(f64::NAN), number("NaN")],
        [r#"{"a": [1]}"#, r#"{"a": [1.0]}"#, r#"{"a": [2]}"#, r#"{"b": [1]}"#].map(document),
    ];
    let hash = |value: &Value| BuildHasherDefault::<DefaultHasher>::new().hash_one(value);
    for a in values.as_flattened() {
        for b in values.as_flattened() {
            assert_eq!(hash(a) == hash(b), a == b, "{a} and {b}");
        }
    }
}

#[test]
fn a_float_of_ordinary_size_prints_without_an_exponent_in_its_fewest_digits() {
    let mut random = Backend::default();
    for _ in 0..5000 {
        let digits = (1 + below(&mut random, 1 << 40)) as f64 / (1_u64 << 40) as f64;
        let float = (1.0 + 8.0 * digits) * 10_f64.powi(below(&mut random, 19) as i32 - 4);
        for float in [float, -float.round()] {
            let text = Type::Float8.format(&Value::Float(float)).unwrap();
            assert_eq!((text.parse(), text.len()), (Ok(float), float.to_string().len()), "{text}");
        }
        if float < 1e6 {
            let text = Type::Float4.format(&Value::Float(float)).unwrap();
            assert_eq!(text.len(), (float as f32).to_string().len(), "{text}");
        }
    }
}

/// Swaps the literals of each known expression for extreme ones. Any answer, error or refusal will
/// do, so long as a value has the type that was promised for it.
#[test]
fn extreme_operands_never_panic() {
    const EXTREMES: [&str; 16] = [
        "NULL",
        "0",
        "(-1)",
        "(-2147483648)",
        "9223372036854775807",
        "(-9223372036854775807 - 1)",
        "1e300",
        "('NaN'::float8)",
        "('-Infinity'::numeric)",
        "''",
        "'é%'",
        "'infinity'",
        "'-infinity'",
        "'{}'",
        ":v",
        "'9.0é9 .'",
    ];
    let mut backend = Backend::default();
    let variables = [Value::Int(i64::MIN), Value::Float(f64::NAN), "x".into(), Value::Bool(true)];
    let lines = include_str!("answers.tsv").lines().filter(|line| !line.contains(" g\t"));
    let mut evaluated = 0;
    for (text, _) in lines.filter_map(|line| line.split_once('\t')) {
        for (start, end) in literals(text) {
            for extreme in EXTREMES {
                let text = [&text[..start], extreme, &text[end..]].concat();
                let Ok(select) = harness::select(&text) else { continue };
                let item = harness::items(&select).next().unwrap();
                let Ok((expr, ty)) = expr::bind(item, &mut Table::default()) else { continue };
                backend.variable = variables[evaluated % variables.len()].clone();
                let Ok(value) = expr.eval(&[], &mut backend) else { continue };
                assert_eq!(layout::value_len(&ty, &value) == 0, value.is_null(), "{text}");
                assert_eq!(ty.format(&value).is_none(), value.is_null(), "{text}");
                evaluated += 1;
            }
        }
    }
    assert!(evaluated > 3000, "{evaluated}");
}

/// Where each quoted string and each number starts and ends.
fn literals(text: &str) -> Vec<(usize, usize)> {
    let (mut found, mut start) = (Vec::new(), 0);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start + first.len_utf8()..];
        let more = match first {
            '\'' => rest.find('\'').map(|end| end + 1),
            _ if first.is_ascii_alphanumeric() => {
                rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '.')
            }
            _ => Some(0),
        };
        let end = start + first.len_utf8() + more.unwrap_or(rest.len());
        found.extend((first == '\'' || first.is_ascii_digit()).then_some((start, end)));
        start = end;
    }
    found
}
