//! The grammar of whole statements, by their leading words.

mod alter;
mod constraint;
mod copy;
mod index;
mod maintenance;
mod options;
mod premises;
mod reserved;
mod sequence;
mod session;
mod table;

use sqlparser::ast as sp;

use super::lexer::LexemeKind;
use super::*;

/// The words that start a query or a change to rows.
const DML: &[&str] = &["select", "insert", "update", "delete", "with", "values", "table", "("];

/// Statements that change nothing pgsim counts.
#[rustfmt::skip]
const WITHOUT_EFFECT: &[&str] = &[
    "grant", "revoke", "comment", "security label", "reassign owned", "show", "load", "deallocate",
    "discard plans", "listen", "unlisten",
];

/// How the server's other statements start.
#[rustfmt::skip]
const UNMODELLED: &[&str] = &[
    "call", "close", "declare", "discard", "do", "execute", "fetch", "import", "merge", "move",
    "notify", "prepare",
];

#[rustfmt::skip]
const EXPLAIN_OPTIONS: &[&str] = &[
    "analyze", "analyse", "verbose", "costs", "settings", "generic_plan", "buffers", "serialize",
    "wal", "timing", "summary", "memory", "format",
];

/// The queries with which `pg_dump` restores what pgsim does not keep.
const DUMP_CALLS: &[(&str, &str)] = &[
    ("select pg_catalog . lo_create", "large object data"),
    ("select pg_catalog . lo_open", "large object data"),
    ("select pg_catalog . lowrite", "large object data"),
    ("select pg_catalog . lo_close", "large object data"),
    ("select pg_catalog . lo_unlink", "large object data"),
    ("select * from pg_catalog . pg_restore_relation_stats", "pg_restore_relation_stats"),
    ("select * from pg_catalog . pg_restore_attribute_stats", "pg_restore_attribute_stats"),
];

/// Kinds of object that hold no rows and change no statement's work.
#[rustfmt::skip]
const INERT_OBJECTS: &[&str] = &[
    "extension", "role", "user mapping", "user", "group", "database", "tablespace", "statistics",
    "policy", "publication", "collation", "cast", "operator", "conversion", "text search",
    "event trigger", "language", "procedural language", "server", "foreign data wrapper",
    "access method", "default privileges", "large object",
];

const CONCURRENTLY_NOTE: &str =
    "CONCURRENTLY has no effect: the command locks and scans as the plain one does";

const ROUTINES: &[&str] = &["function", "procedure", "aggregate", "routine"];
const VIEWS: &[&str] = &["view", "materialized view", "recursive view", "foreign table"];

type Grammar<'a> = fn(&mut Reader<'a>) -> Parsed<StatementKind>;

impl<'a> Reader<'a> {
    pub(super) fn statement(&mut self) -> Parsed<StatementKind> {
        if let Some(what) = self.choose(DUMP_CALLS) {
            return Ok(self.no_effect(what));
        }
        if self.sees_any(DML) {
            return self.dml_statement();
        }
        if let Some(words) = self.eat_any(WITHOUT_EFFECT) {
            self.presume_subject(words);
            return Ok(self.no_effect(words));
        }
        if let Some(transaction) = self.transaction()? {
            return Ok(StatementKind::Transaction(transaction));
        }
        let grammars: &[(&str, Grammar<'a>)] = &[
            ("explain", Self::explain),
            ("copy", Self::copy),
            ("set", Self::set),
            ("reset", |reader| reader.reset(SetScope::Session)),
            ("discard all", |reader| {
                reader.presume(Premise::OutsideBlock("DISCARD ALL".into()));
                Ok(StatementKind::ResetAll { scope: SetScope::Session })
            }),
            ("lock", Self::lock),
            ("create", Self::create),
            ("alter", Self::alter),
            ("drop", Self::drop),
            ("truncate", Self::truncate),
            ("vacuum", Self::vacuum),
            ("analyze", Self::analyze),
            ("analyse", Self::analyze),
            ("cluster", Self::cluster),
            ("reindex", Self::reindex),
            ("checkpoint", |_| Ok(StatementKind::Checkpoint)),
            ("refresh materialized view", |reader| {
                reader.eat("concurrently");
                reader.unmodelled(Unmodelled::View)
            }),
        ];
        match self.choose(grammars) {
            Some(grammar) => grammar(self),
            None if self.next_kind() == Some(LexemeKind::Word) && !self.sees_any(UNMODELLED) => {
                let known = [DML, WITHOUT_EFFECT, UNMODELLED, &["begin", "commit", "rollback"]];
                let known = known.concat().into_iter().chain(grammars.iter().map(|it| it.0));
                let word = self.identifier()?.to_uppercase();
                let unknown = Refusal::unknown("statement", &word, known.map(str::to_uppercase));
                Err(Refusal { message: format!("syntax error: {}", unknown.message), ..unknown })
            }
            None => Err(self.unknown("")),
        }
    }

    /// Refuses the statement that starts with `verb` and the next word.
    fn unknown(&self, verb: &str) -> Refusal {
        match self.rest().first() {
            Some(word) if word.kind == LexemeKind::Word => {
                let words = format!("{verb} {}", tokens::identifier(word).unwrap_or_default());
                unsupported(format!("{} statements", words.trim().to_uppercase()))
            }
            _ => self.expected("a keyword"),
        }
    }

    fn no_effect(&mut self, what: &str) -> StatementKind {
        self.skip_rest();
        StatementKind::NoEffect { what: what.to_uppercase() }
    }

    /// Reads a name and leaves the rest of the definition unread.
    fn unmodelled(&mut self, kind: fn(Name) -> Unmodelled) -> Parsed<StatementKind> {
        self.eat("if not exists");
        let name = self.name()?;
        self.skip_rest();
        Ok(StatementKind::Unmodelled(kind(name)))
    }

    fn query_tree(&mut self, length: usize) -> Parsed<Box<sp::Query>> {
        let lexemes = &self.rest()[..length];
        if let Some((label, refusal)) = spelling::bare_label(lexemes) {
            return Err(refusal.at(&self.position_of(label)));
        }
        spelling::schemas(lexemes).into_iter().for_each(|premise| self.presume(premise));
        self.delegate(length, |parser| parser.parse_query())
    }

    fn dml_statement(&mut self) -> Parsed<StatementKind> {
        let mut tree = self.query_tree(self.rest().len())?;
        let into = match &mut *tree.body {
            sp::SetExpr::Select(select) => select.into.take(),
            _ => None,
        };
        match (self.lower().dml(&tree)?, into) {
            (Dml::Select(query), Some(into)) => table::select_into(*query, &into),
            (dml, _) => Ok(StatementKind::Dml(dml)),
        }
    }

    fn explain(&mut self) -> Parsed<StatementKind> {
        let (analyze, timing) = if self.sees("(") && !self.sees("( select") {
            let options = self.utility_options()?.only("EXPLAIN", EXPLAIN_OPTIONS)?;
            let analyze = options.switch("analyze")?.or(options.switch("analyse")?) == Some(true);
            (analyze, analyze && options.switch("timing")? != Some(false))
        } else {
            let analyze = self.eat_any(&["analyze", "analyse"]).is_some();
            self.eat("verbose");
            (analyze, analyze)
        };
        if !self.sees_any(DML) {
            return Err(self.unknown("explain"));
        }
        let tree = self.query_tree(self.rest().len())?;
        Ok(StatementKind::Explain { analyze, timing, statement: self.lower().dml(&tree)? })
    }

    fn create(&mut self) -> Parsed<StatementKind> {
        if self.eat("or replace")
            && self.sees_any(&["table", "index", "unique", "sequence", "type"])
        {
            return Err(self.expected("FUNCTION, PROCEDURE, VIEW, TRIGGER or RULE"));
        }
        self.eat_any(&["global", "local", "trusted"]);
        let persistence = self.choose(&[
            ("unlogged", Persistence::Unlogged),
            ("temporary", Persistence::Temporary),
            ("temp", Persistence::Temporary),
        ]);
        if self.eat("table") {
            return self.create_table(persistence.unwrap_or(Persistence::Logged));
        }
        if self.eat("sequence") {
            return self.create_sequence(persistence.is_none());
        }
        if self.eat_any(ROUTINES).is_some() {
            return self.unmodelled(Unmodelled::Function);
        }
        if self.eat_any(VIEWS).is_some() {
            return self.unmodelled(Unmodelled::View);
        }
        if persistence.is_some() {
            return Err(self.expected("TABLE, SEQUENCE or VIEW"));
        }
        if let Some(object) = self.eat_any(INERT_OBJECTS) {
            self.presume_outside_block("create", object);
            return Ok(self.no_effect(&format!("create {object}")));
        }
        let grammars: &[(&str, Grammar<'a>)] = &[
            ("index", |reader| reader.create_index(false)),
            ("unique index", |reader| reader.create_index(true)),
            ("rule", |reader| reader.unmodelled(Unmodelled::Rule)),
            ("type", Self::create_type),
            ("domain", Self::create_domain),
            ("schema", Self::create_schema),
            ("trigger", Self::create_trigger),
            ("constraint trigger", Self::create_trigger),
        ];
        self.choose(grammars).ok_or_else(|| self.unknown("create"))?(self)
    }

    fn create_type(&mut self) -> Parsed<StatementKind> {
        let name = self.name()?;
        if !self.eat("as enum") {
            self.skip_rest();
            return Ok(StatementKind::Unmodelled(Unmodelled::Type(name)));
        }
        let labels = if self.eat("( )") { Vec::new() } else { self.tuple(Self::string)? };
        Ok(StatementKind::CreateEnum { name, labels })
    }

    fn create_schema(&mut self) -> Parsed<StatementKind> {
        let if_not_exists = self.eat("if not exists");
        self.eat("authorization");
        let name = self.identifier()?;
        self.after("authorization", Self::identifier)?;
        Ok(StatementKind::CreateSchema { name, if_not_exists })
    }

    fn create_trigger(&mut self) -> Parsed<StatementKind> {
        let name = self.identifier()?;
        self.skip(self.rest().iter().take_while(|lexeme| !lexeme.is_word("on")).count());
        self.expect("on")?;
        let table = self.name()?;
        self.presume(Premise::Relation(table.clone()));
        self.skip_rest();
        Ok(StatementKind::Unmodelled(Unmodelled::Trigger { name, table }))
    }

    /// The words for a kind of object that pgsim does not keep.
    fn unkept_object(&mut self) -> Option<&'static str> {
        [INERT_OBJECTS, ROUTINES, VIEWS, &["trigger", "rule"]]
            .into_iter()
            .find_map(|kinds| self.eat_any(kinds))
    }

    fn drop(&mut self) -> Parsed<StatementKind> {
        if let Some(object) = self.unkept_object() {
            self.presume_outside_block("drop", object);
            self.presume_dropped(object);
            return Ok(self.no_effect(&format!("drop {object}")));
        }
        let kind = self.choose(&[
            ("table", ObjectKind::Table),
            ("index", ObjectKind::Index),
            ("sequence", ObjectKind::Sequence),
            ("type", ObjectKind::Type),
            ("domain", ObjectKind::Type),
            ("schema", ObjectKind::Schema),
        ]);
        if kind == Some(ObjectKind::Index) {
            self.concurrently();
        }
        Ok(StatementKind::Drop {
            kind: kind.ok_or_else(|| self.unknown("drop"))?,
            if_exists: self.eat("if exists"),
            names: self.list(Self::name)?,
            cascade: self.cascade(),
        })
    }

    fn cascade(&mut self) -> bool {
        self.eat_any(&["cascade", "restrict"]) == Some("cascade")
    }

    /// A table's name, with the `ONLY` or `*` that speaks of inheritance.
    fn target(&mut self) -> Parsed<Target> {
        let (only, name) = (self.eat("only"), self.name()?);
        self.eat("*");
        Ok(Target { name, only })
    }

    fn concurrently(&mut self) {
        if self.eat("concurrently") {
            self.note(CONCURRENTLY_NOTE);
            self.presume(Premise::OutsideBlock("a command with CONCURRENTLY".into()));
        }
    }
}
