//! `TRUNCATE`, `VACUUM`, `ANALYZE`, `CLUSTER` and `REINDEX`.

use crate::Release;
use crate::sql::*;

#[rustfmt::skip]
const VACUUM_OPTIONS: &[&str] = &[
    "full", "freeze", "verbose", "analyze", "analyse", "disable_page_skipping", "index_cleanup",
    "process_main", "process_toast", "truncate", "only_database_stats",
];
const INERT_VACUUM_OPTIONS: &[&str] =
    &["skip_locked", "parallel", "skip_database_stats", "buffer_usage_limit"];

impl Reader<'_> {
    pub(super) fn truncate(&mut self) -> Parsed<StatementKind> {
        self.eat("table");
        let tables = self.list(Self::target)?;
        let restart = self.choose(&[("restart identity", true), ("continue identity", false)]);
        let restart_identity = restart.unwrap_or(false);
        Ok(StatementKind::Truncate { tables, restart_identity, cascade: self.cascade() })
    }

    pub(super) fn vacuum(&mut self) -> Parsed<StatementKind> {
        self.presume(Premise::OutsideBlock("VACUUM".into()));
        let mut options = self.options_of("VACUUM", VACUUM_OPTIONS, INERT_VACUUM_OPTIONS)?;
        // Without parentheses they have this order.
        for word in ["full", "freeze", "verbose", "analyze", "analyse"] {
            if self.eat(word) {
                options.0.push((word.to_owned(), "true".to_owned()));
            }
        }
        if self.sees_any(&["full", "freeze", "verbose", "analyze", "analyse"]) {
            let message = "syntax error: the options of VACUUM are out of order";
            let refusal =
                self.here(Refusal::new(message, "write VACUUM FULL FREEZE VERBOSE ANALYZE"));
            if !self.eat("verbose") {
                return Err(refusal);
            }
            self.presume(Premise::Until(Release::V10, refusal));
        }
        if options.is_on("only_database_stats")? || options.switch("process_main")? == Some(false) {
            return Ok(self.no_effect("vacuum without the tables themselves"));
        }
        let analyze = options.is_on("analyze")? || options.is_on("analyse")?;
        Ok(StatementKind::Vacuum(Vacuum {
            tables: self.maintained_tables(analyze)?,
            full: options.is_on("full")?,
            freeze: options.is_on("freeze")?,
            analyze,
            disable_page_skipping: options.is_on("disable_page_skipping")?,
            index_cleanup: match options.get("index_cleanup") {
                Some("auto") => None,
                _ => options.switch("index_cleanup")?,
            },
            truncate: options.switch("truncate")?,
            process_toast: options.switch("process_toast")? != Some(false),
        }))
    }

    pub(super) fn analyze(&mut self) -> Parsed<StatementKind> {
        self.options_of("ANALYZE", &["verbose"], &["skip_locked", "buffer_usage_limit"])?;
        self.eat("verbose");
        Ok(StatementKind::Analyze { tables: self.maintained_tables(true)? })
    }

    fn maintained_tables(&mut self, takes_columns: bool) -> Parsed<Vec<Target>> {
        if self.at_end() {
            return Ok(Vec::new());
        }
        self.list(|reader| {
            let table = reader.target()?;
            let columns = if takes_columns { reader.optional_columns()? } else { Vec::new() };
            if !columns.is_empty() {
                reader.note("ANALYZE takes all of a table's columns, whichever are named");
            }
            for column in columns {
                reader.presume(Premise::Column(table.name.clone(), column));
            }
            Ok(table)
        })
    }

    pub(super) fn cluster(&mut self) -> Parsed<StatementKind> {
        self.utility_options()?.only("CLUSTER", &["verbose"])?;
        self.eat("verbose");
        if self.at_end() {
            return Ok(StatementKind::Cluster { table: None, index: None });
        }
        let first = self.name()?;
        Ok(match self.after("on", Self::name)? {
            Some(table) => StatementKind::Cluster { table: Some(table), index: Some(first.name) },
            None => {
                let index = self.after("using", Self::identifier)?;
                StatementKind::Cluster { table: Some(first), index }
            }
        })
    }

    pub(super) fn reindex(&mut self) -> Parsed<StatementKind> {
        self.options_of("REINDEX", &["verbose"], &["concurrently", "tablespace"])?;
        let kind = self.eat_any(&["index", "table", "schema", "database", "system"]);
        self.concurrently();
        Ok(StatementKind::Reindex(match kind {
            Some("index") => Reindex::Index(self.name()?),
            Some("table") => Reindex::Table(self.name()?),
            Some("schema") => Reindex::Schema(self.identifier()?),
            Some("database") => {
                self.skip(1);
                Reindex::Database
            }
            Some(_) => return Ok(self.no_effect("reindex system")),
            None => return Err(self.expected("INDEX, TABLE, SCHEMA or DATABASE")),
        }))
    }
}
