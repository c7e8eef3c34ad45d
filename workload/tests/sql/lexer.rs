use pgsim_workload::sql::lexer::*;

#[test]
fn a_semicolon_ends_a_statement_only_outside_quotes_comments_and_parentheses() {
    for first in [
        "SELECT ';', 'a'';'",
        r"SELECT E'\';', '\'",
        "SELECT \"a;\"\"\"",
        "SELECT $x$ $$; $x$, a$b$",
        "SELECT /* /* ; */ ; */ 1 -- ;\n",
        "CREATE RULE r AS (a; b)",
        "BEGIN",
    ] {
        let text = format!("{first}; SELECT 2;");
        assert_eq!(statement_end(&text).map(|end| end.offset), Some(first.len()), "{first}");
    }
    assert_eq!(statement_end("SELECT '; \\gset"), None);
    assert_eq!(statement_end("SELECT 1 \\gset").unwrap().kind, LexemeKind::Backslash);
}

#[test]
fn variables_are_found_only_outside_quotes() {
    let text = ":a::int, ':b', :'c', :\"d\", :{?e}, x[1:2], :é1 -- :f";
    let variables = lexemes(text)
        .filter(|it| matches!(it.kind, LexemeKind::Variable | LexemeKind::QuotedVariable));
    let found: Vec<_> = variables.map(|it| it.text).collect();
    assert_eq!(found, [":a", ":'c'", ":\"d\"", ":{?e}", ":é1"]);
}

#[test]
fn the_lexemes_of_any_prefix_add_up_to_it() {
    let text = "é$1 E'\\é' $é$ /*/ $é$ 1.e+5 .5 0x :'é' \"é\" /* /* */ */ \\ :{?";
    for (end, _) in text.char_indices() {
        assert_eq!(lexemes(&text[..end]).map(|it| it.text).collect::<String>(), text[..end]);
    }
}
