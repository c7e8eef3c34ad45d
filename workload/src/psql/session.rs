//! psql's main loop: gathers SQL up to a semicolon, expanding variables on the way.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::arguments::{Variables, check_expansion, expand, variable_name};
use super::conditional::Conditional;
use super::input::{Input, Origin};
use super::{CopyRow, Setup, Step};
use crate::files::normalise;
use crate::meta_faults::endless_if;
use crate::sql::lexer::{Lexeme, LexemeKind, Splitter, lexemes};
use crate::sql::{self, CopyFrom, Placeholders, StatementKind};
use crate::stand_in::{StandIn, misplaced};
use crate::text::{excerpt, note_once};
use crate::{Files, Position, Refusal, SourceFile};

const MAX_FILES: usize = 10_000;

/// A psql session part of the way through a [`Setup`].
///
/// ```
/// use pgsim_workload::psql::{Session, Setup};
///
/// let setup = Setup::from_text("setup.sql", "SELECT true AS big \\gset\n\\if :big\nVACUUM;\n\\endif");
/// let mut session = Session::new(&setup, []);
/// assert_eq!(session.next_step()?.unwrap().capture.as_deref(), Some(""));
/// session.set_variable("big", Some("t"));
/// assert_eq!(session.next_step()?.unwrap().position.line, 3);
/// assert!(session.next_step()?.is_none());
/// # Ok::<(), pgsim_workload::Refusal>(())
/// ```
#[derive(Debug)]
pub struct Session {
    /// Its roots are those that are still to come, last first.
    setup: Setup,
    pub(super) input: Input,
    pub(super) variables: Variables,
    /// The variables that came from outside the files.
    pub(super) given: BTreeSet<String>,
    pub(super) conditionals: Vec<Conditional>,
    pub(super) query: Query,
    /// What `\g` and `\gset` send when nothing is gathered.
    pub(super) previous: Query,
    stand_in: Option<StandIn>,
    ready: VecDeque<Step>,
    notes: Vec<String>,
}

/// The SQL gathered so far.
#[derive(Clone, Debug, Default)]
pub(super) struct Query {
    pub text: String,
    /// Of its first word; `None` while there is none.
    pub position: Option<Position>,
    splitter: Splitter,
    /// The first variable in it that was not set.
    unset: Option<String>,
    /// How much text variables have put into it.
    expanded_bytes: usize,
}

impl Query {
    pub fn new(text: String, position: &Position) -> Self {
        Self { text, position: Some(position.clone()), ..Self::default() }
    }
}

/// Whether the files are being run, or only searched for the names of other files.
#[derive(Clone, Copy)]
pub(super) enum Pass<'a> {
    Run,
    /// Takes every branch, runs nothing and overlooks faults.
    Survey(&'a dyn Files),
}

impl Session {
    /// `variables` are names and values, as `psql -v` would give them.
    pub fn new(setup: &Setup, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let variables: Variables =
            variables.into_iter().map(|(name, value)| (name, value.into())).collect();
        let mut setup = setup.clone();
        setup.roots.reverse();
        Self {
            setup,
            input: Input::default(),
            given: variables.keys().cloned().collect(),
            variables,
            conditionals: Vec::new(),
            query: Query::default(),
            previous: Query::default(),
            stand_in: None,
            ready: VecDeque::new(),
            notes: Vec::new(),
        }
    }

    /// Runs meta-commands up to the next statement. `None` is the end of the set-up.
    pub fn next_step(&mut self) -> Result<Option<Step>, Refusal> {
        while self.ready.is_empty() && self.advance(Pass::Run)? {}
        Ok(self.ready.pop_front())
    }

    /// Sets a variable, or unsets it, as `\gset` does for a NULL.
    pub fn set_variable(&mut self, name: &str, value: Option<&str>) {
        match value {
            Some(value) => self.variables.insert(name.to_owned(), value.into()),
            None => self.variables.remove(name),
        };
    }

    /// What has been accepted without effect so far.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The files that the set-up names.
    pub(super) fn survey(
        mut self,
        files: &dyn Files,
    ) -> Arc<BTreeMap<String, Result<SourceFile, Refusal>>> {
        // Each call moves on even when it fails, and the run will meet the fault again.
        while self.advance(Pass::Survey(files)) != Ok(false) {}
        self.setup.named
    }

    pub(super) fn note(&mut self, note: String) {
        note_once(&mut self.notes, note);
    }

    /// Reads one lexeme or meta-command, and says whether there was anything left to read.
    fn advance(&mut self, pass: Pass<'_>) -> Result<bool, Refusal> {
        let Some(frame) = self.input.frames.last_mut() else {
            let Some(root) = self.setup.roots.pop() else { return Ok(false) };
            return self.input.push_file(&root, 0).map(|()| true);
        };
        let (text, position) = (frame.text.clone(), frame.position.clone());
        let (before, rest) = text.split_at(frame.offset);
        let outcome = match lexemes(rest).next() {
            None => self.end_frame(pass),
            Some(_) if rest.starts_with("\\;") || rest.starts_with("\\:") => {
                frame.advance(2);
                self.gather(&rest[1..2], &position);
                Ok(())
            }
            Some(Lexeme { kind: LexemeKind::Backslash, .. }) => self.meta_command(&position, pass),
            Some(lexeme) => {
                frame.advance(lexeme.text.len());
                self.lexeme(&lexeme, before, &position, pass)
            }
        };
        outcome.map(|()| true).map_err(|refusal| refusal.at(&position))
    }

    /// A file's last statement needs no semicolon.
    fn end_frame(&mut self, pass: Pass<'_>) -> Result<(), Refusal> {
        let is_file = self.input.frames.last().is_some_and(|frame| frame.is_file());
        if is_file && self.query.position.is_some() {
            return self.send_gathered(None, pass);
        }
        let Some(Origin::File { open_ifs }) = self.input.frames.pop().map(|it| it.origin) else {
            return Ok(());
        };
        if let Some(unused) = self.stand_in.take() {
            return Err(misplaced(&unused.position));
        }
        self.conditionals.get(open_ifs).map_or(Ok(()), |open| Err(endless_if(&open.position)))
    }

    fn lexeme(
        &mut self,
        lexeme: &Lexeme<'_>,
        before: &str,
        position: &Position,
        pass: Pass<'_>,
    ) -> Result<(), Refusal> {
        if !self.is_active() {
            return Ok(());
        }
        if let Some(stand_in) = StandIn::read(lexeme, before, position)? {
            let is_second = self.stand_in.replace(stand_in).is_some();
            let is_inside = self.query.position.is_some();
            return if is_second || is_inside { Err(misplaced(position)) } else { Ok(()) };
        }
        if let Some(name) = variable_name(lexeme) {
            return self.variable(lexeme, name, position);
        }
        if self.query.splitter.ends_statement(lexeme) {
            return self.send_gathered(None, pass);
        }
        if !lexeme.is_blank() || self.query.position.is_some() {
            self.gather(lexeme.text, position);
        }
        Ok(())
    }

    /// A bare variable's value is read again, so it may hold variables and whole statements.
    fn variable(
        &mut self,
        lexeme: &Lexeme<'_>,
        name: &str,
        position: &Position,
    ) -> Result<(), Refusal> {
        match expand(lexeme, &self.variables).filter(|_| !self.input.is_expanding(name)) {
            Some(value) => {
                self.query.expanded_bytes += value.len();
                check_expansion(self.query.expanded_bytes)?;
                self.input.push(value.into(), position.clone(), Origin::Variable(name.to_owned()))
            }
            None => {
                self.query.unset.get_or_insert_with(|| name.to_owned());
                self.gather(lexeme.text, position);
                Ok(())
            }
        }
    }

    fn gather(&mut self, text: &str, position: &Position) {
        if self.is_active() {
            self.query.position.get_or_insert_with(|| position.clone());
            self.query.text.push_str(text);
        }
    }

    pub(super) fn send_gathered(
        &mut self,
        capture: Option<String>,
        pass: Pass<'_>,
    ) -> Result<(), Refusal> {
        let query = std::mem::take(&mut self.query);
        let outcome = self.send(&query, capture, pass);
        self.previous = query;
        outcome
    }

    pub(super) fn send(
        &mut self,
        query: &Query,
        capture: Option<String>,
        pass: Pass<'_>,
    ) -> Result<(), Refusal> {
        let Some(position) = &query.position else { return Ok(()) };
        let is_copy = query.text.get(..4).is_some_and(|word| word.eq_ignore_ascii_case("copy"));
        if self.stand_in.take().is_some() {
            let text = excerpt(&query.text);
            self.note(format!("{position}: skipped, since a pgsim comment replaces it: {text}"));
            return Ok(());
        }
        if matches!(pass, Pass::Survey(_)) && !is_copy {
            return Ok(());
        }
        let statements = sql::parse(&query.text, position, Placeholders::None);
        let statements = statements.map_err(|refusal| blame_variable(refusal, query))?;
        let last = statements.len();
        for (mut statement, number) in statements.into_iter().zip(1..) {
            let position = statement.position.clone();
            let (row_positions, rows) = match &mut statement.kind {
                StatementKind::Copy(copy) => {
                    let (positions, rows) = self.rows(copy, pass).map_err(|r| r.at(&position))?;
                    (positions, Some(rows))
                }
                _ => (Vec::new(), None),
            };
            let capture = capture.clone().filter(|_| number == last);
            let message = (number == last).then(|| query.text.clone());
            self.ready.push_back(Step {
                statement,
                position,
                rows,
                row_positions,
                capture,
                message,
            });
        }
        Ok(())
    }

    fn rows(
        &mut self,
        copy: &mut CopyFrom,
        pass: Pass<'_>,
    ) -> Result<(Vec<Position>, Vec<CopyRow>), Refusal> {
        let data = match &copy.file {
            Some(path) => self.open(path, pass)?.map(|file| (file.text.clone(), file.position(1))),
            None => self.input.take_copy_data()?,
        };
        match (data, pass) {
            (Some((text, position)), Pass::Run) => {
                sql::match_header(&text, copy, &position)?;
                sql::decode_copy(&text, &copy.format, &position).collect()
            }
            _ => Ok(Default::default()),
        }
    }

    /// A file that the set-up names. A survey gets each only once.
    pub(super) fn open(
        &mut self,
        path: &str,
        pass: Pass<'_>,
    ) -> Result<Option<SourceFile>, Refusal> {
        let key = normalise(path);
        match (self.setup.named.get(&key), pass) {
            (Some(file), Pass::Run) => file.clone().map(Some),
            (Some(_), Pass::Survey(_)) => Ok(None),
            // A folder that links to itself gives one file ever new names.
            (None, _) if self.setup.named.len() >= MAX_FILES => Err(Refusal::new(
                format!("the set-up names more than {MAX_FILES} files"),
                "join some of them, and check for one that includes itself",
            )),
            (None, Pass::Survey(files)) => {
                let file = SourceFile::load(path, files);
                Arc::make_mut(&mut self.setup.named).insert(key, file.clone());
                file.map(Some)
            }
            (None, Pass::Run) => Err(Refusal::new(
                format!("the name \"{path}\" was not known before the run, when files are read"),
                "write the name out, using \\if to choose among several",
            )),
        }
    }
}

/// A variable that is not set is the likeliest reason why a statement cannot be read.
fn blame_variable(mut refusal: Refusal, query: &Query) -> Refusal {
    if let Some(name) = &query.unset {
        let cause = format!("the variable :{name} is not set");
        if refusal.message != cause {
            refusal.message = format!("{cause} ({})", refusal.message);
        }
        refusal.remedy = format!("give it a value with -D {name}=VALUE, or with \\set");
    }
    refusal
}
