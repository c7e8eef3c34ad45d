//! The reference cases that are quick to simulate, held to what the real server did.

use std::path::Path;

use pgsim_validation::Case;

/// The sorts of a million rows take seconds each; `just score` runs them too.
const SLOW: &str = "-1m-";

/// Misses that `pgsim validate` shows, and docs/validation.md lists. Both hang on chance: the order
/// in which a hash join updated rows of uneven width, and how 5,000 random keys fall among
/// partitions.
const KNOWN: [(&str, &str); 2] =
    [("forum_cascade", "threads.pages_before"), ("login_sessions", "n_tup_")];

fn assert_passes(suite: &str) {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).join(suite).read_dir().unwrap();
    let (mut checked, mut misses) = (0, Vec::new());
    for folder in folders.map(|entry| entry.unwrap().path()) {
        let name = folder.file_name().unwrap().to_string_lossy().into_owned();
        if folder.is_dir() && !name.contains(SLOW) {
            let score =
                Case::load(&folder).unwrap().score().unwrap_or_else(|it| panic!("{name}: {it}"));
            let is_new = |miss: &String| {
                !KNOWN.iter().any(|it| miss.starts_with(it.0) && miss.contains(it.1))
            };
            misses.extend(score.misses().map(|miss| format!("{name}: {miss}")).filter(is_new));
            checked += 1;
        }
    }
    assert!(checked > 0 && misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn each_mechanism_gives_the_real_counts() {
    assert_passes("cases");
}

#[test]
fn workloads_as_people_write_them_give_the_real_counts() {
    assert_passes("wild");
}

#[test]
fn our_own_workloads_give_the_real_counts() {
    assert_passes("own");
}

#[test]
fn runs_over_time_give_the_real_counts() {
    assert_passes("timed");
}
