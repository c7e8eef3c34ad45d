//! Every relation's size, to the page, as real servers left it. `refresh_setups.py` measures `pages.tsv`.

use std::collections::BTreeMap;

use crate::{files, pages, run, try_run};

const CASES: [&str; 2] = [include_str!("loads.sql"), include_str!("definitions.sql")];

fn check_release(release: &str) {
    let sections = CASES.iter().flat_map(|file| file.split("-- case").skip(1));
    let cases: BTreeMap<&str, &str> =
        sections.map(|it| it.split_once(": ").unwrap().1.split_once('\n').unwrap()).collect();
    let line = |row: usize| format!("{row},{}\n", "x".repeat(1 + row * 37 % 200));
    let rows: String = (1..=6000).map(line).collect();
    let answers = include_str!("pages.tsv").lines().map(|it| it.split('\t').collect::<Vec<_>>());
    let answers: Vec<_> = answers.filter(|fields| fields[1] == release).collect();
    assert!(answers.len() > 40);
    for fields in answers {
        let files = files(cases[fields[0]]).with("rows.csv", rows.as_str());
        match try_run(&format!("--postgres {release}"), &files) {
            Ok((outcome, _)) => assert_eq!(pages(&outcome), fields[2], "{}", fields[0]),
            Err(failure) => assert_eq!("ERROR", fields[2], "{}: {failure}", fields[0]),
        }
    }
}

#[test]
fn set_ups_leave_the_pages_of_9_6() {
    check_release("9.6");
}

#[test]
fn set_ups_leave_the_pages_of_14() {
    check_release("14");
}

#[test]
fn set_ups_leave_the_pages_of_18() {
    check_release("18");
}

/// From 16 a partition ends in empty pages, whose number hangs on where COPY's batches end.
#[test]
fn pgbench_fills_partitions_as_the_real_one_does() {
    let measured = [
        ("14", "--partitions=3", &[1093, 1093, 1093][..]),
        ("18", "--partitions=3", &[1156, 1112, 1136]),
        ("14", "--partitions=4 --partition-method=hash", &[817, 825, 817, 822]),
        ("18", "--partitions=4 --partition-method=hash", &[848, 840, 848, 832]),
    ];
    for (release, flags, expected) in measured {
        let (outcome, _) = run(&format!("--postgres {release} --init='-s 2 {flags}'"), &files(""));
        let size = |n| outcome.relations[&format!("pgbench_accounts_{n}")].pages_before;
        assert_eq!(
            (1..=expected.len()).map(size).collect::<Vec<_>>(),
            expected,
            "{release} {flags}"
        );
    }
}

/// Both are plain `pg_dump` output for `dumps/schema.sql`.
#[test]
fn a_whole_dump_is_restored_on_other_releases_too() {
    let (old, new) = (include_str!("dumps/9.6.sql"), include_str!("dumps/18.sql"));
    let script = "INSERT INTO orders (customer) VALUES (2) RETURNING id \\gset
                  SELECT 1 / (count(*) = 4 AND :id = 4)::int FROM orders
                  JOIN \"Shop\".customers c ON c.id = customer WHERE c.mood = 'glad';";
    for (dump, release) in [(old, "9.5"), (old, "18"), (new, "9.6"), (new, "14"), (new, "18")] {
        let (outcome, _) =
            run(&format!("--postgres {release}"), &files(dump).with("script.sql", script));
        assert_eq!((outcome.transactions, outcome.relations["orders"].n_tup_ins), (1, 1));
        assert!(pages(&outcome).contains("customers=1 customers_mail_key=2 customers_pkey=2"));
    }
}
