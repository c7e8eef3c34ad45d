//! Set-up files: variables, conditionals, includes and `\copy`.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    pgsim_fuzz::each_step(input, |step, session| {
        if let Some(prefix) = &step.capture {
            session.set_variable(&format!("{prefix}a"), Some("t"));
            session.set_variable(&format!("{prefix}n"), None);
        }
    });
});
