//! Set-up files: variables, conditionals, includes and `\copy`.

pub fn run(input: &[u8]) {
    super::each_step(input, |step, session| {
        if let Some(prefix) = &step.capture {
            session.set_variable(&format!("{prefix}a"), Some("t"));
            session.set_variable(&format!("{prefix}n"), None);
        }
    });
}
