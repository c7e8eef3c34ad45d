#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| pgsim_fuzz::copy::run(input));
