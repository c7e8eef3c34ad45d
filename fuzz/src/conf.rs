//! `postgresql.conf`: syntax, includes, and each value under one release's rules.

use pgsim_workload::{Release, Settings};

use super::{Parts, ROOT, placed};

pub fn run(input: &[u8]) {
    let Some(workload) = placed(Parts::new(input).workload(&format!("-S --conf {ROOT}"))) else {
        return;
    };
    let mut settings = Settings::defaults(Release::ALL[input.len() % Release::ALL.len()]);
    for assignment in &workload.assignments {
        let name = assignment.name.strip_prefix("conf.").unwrap();
        if settings.set(name, &assignment.value).is_ok() {
            assert!(settings.show(name).is_some());
            let _ = (settings.bytes(name), settings.duration(name), settings.integer(name));
        }
    }
    let _ = settings.check_start();
}
