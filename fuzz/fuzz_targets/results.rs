#![no_main]

use fastrand::Rng;
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(init: pgsim_fuzz::use_one_thread(), |input: &[u8]| pgsim_fuzz::results::run(input));

// Most changes to bytes only break the JSON, so most mutations change one of its values instead.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut random = Rng::with_seed(seed.into());
    let document = serde_json::from_slice::<Value>(&data[..size]).ok();
    let changed = document.filter(|_| random.u8(..8) > 0).map(|mut document| {
        let donor = pick(&mut document, &mut random).clone();
        change(pick(&mut document, &mut random), donor, &mut random);
        document.to_string()
    });
    match changed.filter(|text| text.len() <= most) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
});

fn children(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// Where a random walk down from `value` ends.
fn pick<'a>(value: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    match children(value).len() {
        count if count > 0 && random.u8(..8) > 0 => {
            pick(children(value).swap_remove(random.usize(..count)), random)
        }
        _ => value,
    }
}

fn change(value: &mut Value, donor: Value, random: &mut Rng) {
    let numbers = json!([0, 1, 2, 3, -1, 0.5, 1e-300, 1e308, -1e308, u32::MAX, u64::MAX]);
    let texts = json!(["", "variant", "time", "pgbench.clients", "NaN", "1e99", "0", "é/", "tps"]);
    let any = |choices: Value, random: &mut Rng| random.choice(choices.as_array()?).cloned();
    match (&mut *value, random.u8(..4)) {
        (Value::Array(items), 0) if !items.is_empty() => items.truncate(items.len() - 1),
        (Value::Array(items), 1) => items.extend(items.first().cloned()),
        (Value::Object(fields), 0 | 1) => fields.retain(|_, _| random.u8(..5) > 0),
        (Value::Number(_), 0..3) => *value = any(numbers, random).unwrap(),
        (Value::String(_) | Value::Null, 0 | 1) => *value = any(texts, random).unwrap(),
        (_, 3) => *value = any(json!([null, [], {}, true]), random).unwrap(),
        _ => *value = donor,
    }
}
