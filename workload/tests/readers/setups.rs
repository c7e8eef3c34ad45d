use pgsim_workload::Refusal;
use pgsim_workload::psql::{Session, Step};
use pgsim_workload::sql::StatementKind;

use crate::{assert_refused, read};

/// Runs the file `s` with `-D given=7`. Each `\gset` gets a column `yes`, which is true.
fn run(files: &[(&str, &str)]) -> Result<(Vec<Step>, Vec<String>), Refusal> {
    let workload = read("--setup s -D given=7", files)?;
    let mut session = Session::new(workload.setup.as_ref().unwrap(), workload.variables());
    let mut steps = Vec::new();
    while let Some(step) = session.next_step()? {
        if let Some(prefix) = &step.capture {
            session.set_variable(&format!("{prefix}yes"), Some("t"));
        }
        steps.push(step);
    }
    Ok((steps, session.notes().to_vec()))
}

fn statements(text: &str) -> Vec<StatementKind> {
    run(&[("s", text)]).unwrap().0.into_iter().map(|step| step.statement.kind).collect()
}

#[test]
fn variables_are_expanded_as_psql_expands_them() {
    let text = "\\set q 'it''s' \\set n 1 :given 0\n\\set Col 'A\"b'\n\\set both 'SELECT :n; SELECT 2'\n\
                SELECT :n, :'q', :\"Col\", ':n', 1::int, :{?n}, :{?none};\n:both;\n\\unset n \\\\ SELECT :{?n}";
    let plain = "SELECT 170, 'it''s', \"A\"\"b\", ':n', 1::int, TRUE, FALSE; SELECT 170; SELECT 2; SELECT FALSE";
    assert_eq!(statements(text), statements(plain));
}

#[test]
fn branches_follow_captured_results() {
    let text = "SELECT true AS yes \\gset is_\n\\if off\n\\if :unset\nnonsense;\n\\else\n\\! date\n\\endif\n\
                \\elif :is_yes\nSELECT 1;\n\\elif on\nSELECT 2;\n\\else\nSELECT 3;\n\\endif\n\\q\nSELECT 4;";
    assert_eq!(statements(text), statements("SELECT true AS yes; SELECT 1"));
    assert_eq!(statements("SELECT 1; \\gset"), statements("SELECT 1; SELECT 1"));
}

#[test]
fn included_files_keep_their_own_positions() {
    let files = [
        ("s", "\\set dir parts\n\\if off\n\\i absent\n\\endif\n\\i :dir/a.sql\nSELECT 3"),
        ("parts/a.sql", "\\ir b:given.sql\n\nSELECT 2"),
        ("parts/b7.sql", "/* first */\nSELECT\n1;"),
    ];
    let places: Vec<_> = run(&files).unwrap().0.iter().map(|it| it.position.to_string()).collect();
    assert_eq!(places, ["parts/b7.sql:2", "parts/a.sql:3", "s:6"]);
}

#[test]
fn copied_rows_come_with_their_statement() {
    let text = "\\restrict abc\n\\connect shop\nCOPY t (a, b) FROM stdin; -- rows\n1\tit's\n2\t\\N\n\\.\n\
                \\copy t (a, b) from rows.csv with (format csv, header)\nSELECT 1;\n\\unrestrict abc";
    let (steps, notes) = run(&[("s", text), ("rows.csv", "a,b\r\n1,it's\r\n2,\r\n")]).unwrap();
    let field = |text: &str| Some(text.to_owned());
    let rows = Some(vec![vec![field("1"), field("it's")], vec![field("2"), None]]);
    let found: Vec<_> = steps.into_iter().map(|step| (step.position.line, step.rows)).collect();
    assert_eq!(found, [(3, rows.clone()), (7, rows), (8, None)]);
    assert_eq!(notes.len(), 3);
}

#[test]
fn what_has_no_effect_is_noted_once() {
    let text =
        "\\echo one\n\\echo it's `date`\n\\dt+\n\\set given 8\n-- pgsim: cpu=1ms\nwhat ever;";
    let (steps, notes) = run(&[("s", text)]).unwrap();
    assert_eq!((steps.len(), notes.len()), (0, 4), "{notes:?}");
}

#[test]
fn faults_are_refused_with_their_line() {
    for (text, words) in [
        ("\n\\! date", "s:2: pgsim never runs"),
        ("\\set today `date`", "never runs"),
        ("\\copy t from program 'date'", "runs no program"),
        ("SELECT 1 \\gexec", "write out"),
        ("\\if 1 > 0\n\\endif", "neither true nor false"),
        ("\\if on\nSELECT 1;", "s:1: this \\if never ends"),
        ("\\i absent", "s:1: cannot read \"absent\""),
        ("\\i s", "includes itself"),
        ("\\inclde a", "\"\\include\""),
        ("SELECT :rows;", "-D rows=VALUE"),
        ("SELECT 1 AS yes \\gset\n\\i :yes", "not known before the run"),
    ] {
        assert_refused(run(&[("s", text)]), words);
    }
}

#[test]
fn a_header_that_must_match_names_the_columns() {
    let copy = |columns: &str| {
        format!("COPY t {columns} FROM stdin (FORMAT csv, HEADER match);\nb,a\n1,2")
    };
    assert_eq!(statements(&copy("")), statements(&copy("(b, a)")));
    assert_refused(run(&[("s", &copy("(a, b)"))]), "s:2: the header does not match");
}
