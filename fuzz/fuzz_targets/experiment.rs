#![no_main]

libfuzzer_sys::fuzz_target!(init: pgsim_fuzz::use_one_thread(), |input: &[u8]| pgsim_fuzz::experiment::run(input));
