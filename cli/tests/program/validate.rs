//! `pgsim validate`, away from the checkout.

use serde_json::{Value, json};

use crate::Desk;

/// A client that only sleeps does a known number of transactions a second.
const NAP: &str = "\\sleep :nap ms\n";
const HEAD: &str = "source = 'arithmetic'\nbench = '-n -f nap.sql -D nap=10 -T 2 -P 1'\n";
const CLAIMS: &str = "
[[claim]]
claim = '{} clients'
metric = 'tps'
at = { pgbench.clients = [1, 2] }
measured = [100, 250]
within = 2
fitted = [true, false]

[[claim]]
claim = 'a longer nap'
metric = 'tps'
at = { var.nap = 20, pgbench.clients = 1 }
change_from = { var.nap = 10 }
measured = 'slower'
at_most = -1

[[claim]]
claim = 'twice the clients'
metric = 'tps'
at = { pgbench.clients = 2 }
ratio_to = { pgbench.clients = 1 }
measured = 2
within = 2

[[claim]]
claim = 'up, down and up'
metric = 'tps'
at = { pgbench.clients = [1, 2, 1, 2] }
order = 'rising'

[[claim]]
claim = 'in the last second'
metric = 'transactions'
at = { pgbench.clients = 2 }
difference_from = { pgbench.clients = 1 }
during = [1, 2]
times = 2
plus = 50
measured = 250
within = 2

[[not_simulated]]
claim = 'the weather'
measured = 'fine'
reason = 'There is none.'
";

fn desk(claims: &str) -> Desk {
    Desk::with(&[("nap.sql", NAP), ("naps.toml", &format!("{HEAD}{claims}"))])
}

fn column(ledger: &Value, key: &str) -> Value {
    ledger["claims"].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn each_kind_of_claim_is_worked_out_and_judged() {
    let ledger: Value =
        serde_json::from_str(&desk(CLAIMS).run("validate naps.toml --json")).unwrap();
    for (row, expected) in [100.0, 200.0, -50.0, 2.0, 2.0, 250.0].into_iter().enumerate() {
        let row = &ledger["claims"][row];
        assert!((row["simulated"].as_f64().unwrap() / expected - 1.0).abs() < 0.02, "{row}");
        assert_eq!(row["study"], "naps");
    }
    assert_eq!(ledger["claims"][1]["claim"], "2 clients");
    assert_eq!(column(&ledger, "measured"), json!([100.0, 250.0, "slower", 2.0, 3.0, 250.0]));
    assert_eq!(column(&ledger, "ok"), json!([true, false, true, true, false, true]));
    assert_eq!(column(&ledger, "fitted"), json!([true, false, false, false, false, false]));
    assert_eq!(ledger["not_simulated"][0]["reason"], "There is none.");
}

#[test]
fn a_miss_is_shown_and_fails_only_a_strict_run() {
    let desk = desk(CLAIMS);
    let text = desk.run("validate naps.toml --jobs 1");
    assert_eq!(text.matches("MISS").count(), 2, "{text}");
    assert_eq!(desk.expect(1, "validate naps.toml --strict --jobs 3").0, text);
    let page = desk.run("validate naps.toml --markdown");
    let misses = page.split("\n## ").find(|part| part.starts_with("Misses")).unwrap();
    assert!(misses.contains("2 clients") && !misses.contains("1 clients"), "{misses}");
    assert!(page.contains("| naps |  | 3 of 5 | 1 of 1 | 2 | 1 |"), "{page}");
}

#[test]
fn claims_about_one_point_share_its_run() {
    let listed = desk(CLAIMS).run("validate naps.toml --list");
    // One client, two, and one with each nap spelled out.
    assert!(listed.trim_end().ends_with(" 4"), "{listed}");
}

#[test]
fn a_run_that_fails_spoils_only_its_own_claims() {
    let claim = "[[claim]]\nclaim = 'c'\nmetric = 'tps'\nmeasured = 100\nwithin = 2\n";
    let desk = desk(&format!("{claim}at = {{ pgbench.clients = [1, 5000] }}"));
    let (out, err) = desk.expect(1, "validate naps.toml --json");
    assert_eq!(column(&serde_json::from_str(&out).unwrap(), "ok"), json!([true, false]));
    assert!(err.contains("too many clients"), "{err}");
}

#[test]
fn a_claim_that_cannot_be_meant_is_refused_with_its_line() {
    for (lines, words) in [
        ("measured = 1", "naps.toml:3: the claim needs one accepted range"),
        ("measured = 'less'\nwithin = 5", "naps.toml:3: the claim needs one accepted range"),
        ("measured = [1, 2]\nwithin = 5", "naps.toml:6: \"measured\" has 2 values"),
        ("measured = 1\nat_least = 2\nat_most = 1", "is empty"),
        ("order = 'rising'", "naps.toml:6: there is nothing to order"),
        ("measured = 1\nwithn = 5", "\"within\""),
        ("measured = 1\nwithin = 5\nat = { pgbench.client = 2 }", "naps.toml:8: unknown"),
        ("measured = 1\nwithin = 5\nexperiment = 'client'", "\"clients\""),
    ] {
        desk(&format!("[[claim]]\nclaim = 'c'\nmetric = 'tps'\n{lines}"))
            .assert_refused("validate naps.toml", words);
    }
}

#[test]
fn the_cases_and_claims_are_built_in_and_chosen_by_name() {
    let desk = Desk::with(&[]);
    let listed = desk.run("validate --list");
    for name in ["claims/clog-group-update", "cases/tpcb-like-18", "wild/", "timed/", "own/"] {
        assert!(listed.contains(name), "{listed}");
    }
    let ledger: Value = serde_json::from_str(&desk.run("validate --json 'tpcb-*-96'")).unwrap();
    let rows = ledger["claims"].as_array().unwrap();
    assert!(rows.len() > 5 && rows.iter().all(|row| row["case"] == "tpcb-like-96"));
    desk.run("validate --strict tpcb-like-96");
    desk.expect(1, "validate --strict tpcb-like-96 --set conf.full_page_writes=off");
    desk.assert_refused("validate storge", "\"storage\"");
}
