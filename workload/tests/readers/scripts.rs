use pgsim_workload::Refusal;
use pgsim_workload::script::{Action, Expr, Script};

use crate::{assert_refused, read};

fn script(text: &str) -> Result<Script, Refusal> {
    Ok(read("-f s", &[("s", text)])?.scripts.remove(0))
}

/// Each command's line and what it does.
fn outline(text: &str) -> Vec<String> {
    let describe = |action: &Action| match action {
        Action::Sql(query) => {
            let capture = query.capture.as_ref().map(|it| format!(" into {}*", it.prefix));
            format!("{} sql{}", query.statements.len(), capture.unwrap_or_default())
        }
        Action::Set { variable, .. } => format!("set {variable}"),
        Action::Sleep { unit_micros, .. } => format!("sleep {unit_micros}"),
        Action::Branch { otherwise, .. } => format!("else {otherwise}"),
        other => format!("{other:?}"),
    };
    let commands = script(text).unwrap().commands;
    commands.iter().map(|it| format!("{}: {}", it.position.line, describe(&it.action))).collect()
}

fn value(text: &str) -> Expr {
    match script(text).unwrap().commands.remove(0).action {
        Action::Set { value, .. } => value,
        other => panic!("{other:?}"),
    }
}

#[test]
fn commands_end_where_pgbench_ends_them() {
    let text = "-- a comment; \\set\n\\SET a 1 + \\\n 2\nSELECT ';'\n  , '\\'; ; SELECT 2 \\; SELECT 3;\n\
                SELECT 4 AS b \\gset p_\nSELECT 5 AS c; \\aset\n\\sleep 5ms\n\\sleep :a\nSELECT 6";
    let expected = [
        "2: set a",
        "4: 1 sql",
        "5: 2 sql",
        "6: 1 sql into p_*",
        "7: 1 sql into *",
        "8: sleep 1000",
        "9: sleep 1000000",
        "10: 1 sql",
    ];
    assert_eq!(outline(text), expected);
}

#[test]
fn exactly_one_branch_of_a_chain_runs() {
    let text = "\\if :a\n\\if :b\n\\set ab 1\n\\endif\n\\set a_ 1\n\\elif :b\n\\set b_ 1\n\
                \\else\n\\set none 1\n\\endif\n\\set after 1";
    let commands = script(text).unwrap().commands;
    let run = |truths: &str| {
        let (mut at, mut seen) = (0, Vec::new());
        while let Some(command) = commands.get(at) {
            at += 1;
            match &command.action {
                Action::Set { variable, .. } => seen.push(variable.as_str()),
                Action::Branch { condition: Expr::Variable(name), .. } if truths.contains(name) => {
                }
                Action::Branch { otherwise: target, .. } | Action::Jump { target } => at = *target,
                other => panic!("{other:?}"),
            }
        }
        seen.join(" ")
    };
    assert_eq!(
        ["ab", "a", "b", ""].map(run),
        ["ab a_ after", "a_ after", "b_ after", "none after"]
    );
}

#[test]
fn a_line_is_a_command_only_where_nothing_else_makes_sense() {
    let old = "BEGIN\n-- read\nSELECT a FROM t\nCOMMIT\n";
    assert_eq!(outline(old), ["1: 1 sql", "3: 1 sql", "4: 1 sql"]);
    assert_eq!(read("-f s", &[("s", old)]).unwrap().notes.len(), 1);
    assert_eq!(outline("BEGIN\nDELETE FROM t WHERE a = 1\nEND;").len(), 3);
    assert_eq!(outline("SELECT a\nFROM t"), ["1: 1 sql"]);
    assert_eq!(outline("INSERT INTO t (a)\nSELECT 1"), ["1: 1 sql"]);
}

#[test]
fn setrandom_is_another_spelling_of_set() {
    assert_eq!(value("\\setrandom a -5 :n"), value("\\set a random(-5, :n)"));
    assert_eq!(value("\\setrandom a 1 9 GAUSSIAN 2.5"), value("\\set a random_gaussian(1,9,2.5)"));
}

#[test]
fn variables_are_found_in_quotes_but_not_in_casts() {
    let found = script("\\set a hash(:b)\nSELECT :c::text, 'user_:d';").unwrap().variables;
    assert_eq!(found, ["a", "b", "c", "d", "default_seed"]);
}

#[test]
fn a_pgsim_comment_replaces_the_next_statement_only() {
    let text = "-- pgsim: cpu=0.2ms\n\\set a 1\nCALL what ever(\n:a);\nSELECT 1;";
    assert_eq!(outline(text), ["2: set a", "3: StandIn { cpu_nanos: 200000 }", "5: 1 sql"]);
}

#[test]
fn faults_are_refused_with_their_line() {
    for (text, words) in [
        ("SELECT 1;\n\\shell touch x", "s:2: pgsim never runs"),
        ("\\setshell a date", "never runs"),
        ("\\! date", "never runs"),
        ("\\sett a 1", "\"\\set\""),
        ("\\set a randon(1, 2)", "\"random\""),
        ("\\set a 1;", "without a semicolon"),
        ("\\set a b", "write :b"),
        ("\\sleep 1.5 s", "INTEGER"),
        ("\n\\if 1\nSELECT 1;", "s:2: this \\if never ends"),
        ("\\if 1\n\\else\n\\elif 1\n\\endif", "s:3: this comes after"),
        ("\\endif", "no \\if"),
        ("\\set a 1\n\\gset", "no query"),
        ("-- nothing", "no commands"),
        ("SELECT 1; -- pgsim: cpu=1ms\nSELECT 2;", "s:1: this pgsim comment"),
        ("SELECT\n-- pgsim: cpu=1ms\n1;", "s:2: this pgsim comment"),
        ("SELECT 1;\n-- pgsim: cpu=1ms", "s:2: this pgsim comment"),
        ("-- pgsim: cpu=200\nSELECT 1;", "cpu=200us"),
    ] {
        assert_refused(script(text), words);
    }
}

#[test]
fn only_what_is_sure_to_be_sent_is_held_to_the_protocol() {
    let check =
        |text: &str, is_simple| read("-f s", &[("s", text)])?.scripts[0].check_sending(is_simple);
    let guarded = "\\if :p\n\\startpipeline\n\\endif\nSELECT 1;\n\\if :p\n\\endpipeline\n\\endif";
    assert_eq!((check(guarded, true), check(guarded, false)), (Ok(()), Ok(())));
    assert_eq!(check("SELECT '12:30'::time, 1::int AS a \\; SELECT ':a'", true), Ok(()));
    assert_eq!(check("SELECT '12:30'::time AS a, 'a::b' AS b \\gset", false), Ok(()));
    assert_refused(
        check("\\if :p\n\\endif\n\\endpipeline", false),
        "s:3: the script is not in pipeline",
    );
}

#[test]
fn a_long_script_without_semicolons_is_read_line_by_line() {
    let text = "SELECT 1\n".repeat(5_000) + "SELECT 2;\nSELECT 3,\n4;";
    assert_eq!(read("-f s", &[("s", &text)]).unwrap().scripts[0].commands.len(), 5_002);
}
