use md5::{Digest, Md5};

use super::*;

fn md5(number: u32) -> String {
    Md5::digest(number.to_string()).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn joined(count: u32, separator: &str, part: impl Fn(u32) -> String) -> String {
    (1..=count).map(part).collect::<Vec<_>>().join(separator)
}

/// The lengths are `pg_column_size` on PostgreSQL 18, less the headers; `None` is a value that the
/// server left uncompressed. The longest inputs pass the reach of both compressors.
#[test]
fn compressed_lengths_are_the_real_servers() {
    let line = |k| format!("user {} é {}", &md5(k)[..8], k % 7);
    let cases = [
        ("x".repeat(2100), Some(27), Some(19)),
        ("x".repeat(1_000_000), Some(11_448), Some(3932)),
        (joined(150, " ", line), Some(1630), Some(1887)),
        (joined(5000, " ", line), Some(48_427), Some(58_415)),
        (joined(100, "", md5), None, None),
        (joined(3000, "", md5), None, None),
        (joined(700, ",", |k| k.to_string()), None, Some(2665)),
        (joined(30_000, ",", |k| k.to_string()), Some(100_179), Some(129_505)),
    ];
    for (text, pglz, lz4) in cases {
        let length = |method: Method| {
            let output = method.compress(text.as_bytes()).output;
            output.map(|bytes| bytes.len()).filter(|length| length + 10 < text.len())
        };
        assert_eq!((length(Method::Pglz), length(Method::Lz4)), (pglz, lz4), "{}", &text[..40]);
    }
}

#[test]
fn pglz_gives_up_early_on_bytes_that_never_repeat() {
    let noise: Vec<u8> = (0..1000u32).flat_map(|k| Md5::digest(k.to_string())).collect();
    let trial = Method::Pglz.compress(&noise);
    assert_eq!(trial.output, None);
    assert!(trial.examined < 1024, "it went through {} bytes", trial.examined);
}

#[test]
fn lz4_writes_an_input_too_short_to_search_as_literals() {
    for length in 0..13 {
        let output = Method::Lz4.compress(&vec![7; length]).output.unwrap();
        assert_eq!((output[0] >> 4, output.len()), (length as u8, length + 1));
    }
}

/// The lengths are those of libzstd 1.5.7 at level 3.
#[test]
fn the_zstandard_estimate_is_within_5_percent_of_the_library() {
    let cases = [
        (joined(400, " ", |k| format!("user {} é {}", &md5(k)[..8], k % 7)), 2204.0),
        (joined(250, "", md5), 4155.0),
        (joined(1800, ",", |k| k.to_string()), 2258.0),
    ];
    for (text, real) in cases {
        let estimate = zstd::compressed_len(text.as_bytes()) as f64;
        assert!((estimate / real - 1.0).abs() < 0.05, "{estimate} for {real}");
    }
}
