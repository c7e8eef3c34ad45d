//! `postgresql.conf`: its syntax and its includes. Names and values are checked when they are set.

use std::collections::BTreeSet;
use std::io::ErrorKind;

use super::{Release, catalogue};
use crate::files::{beside, normalise};
use crate::source::unreadable;
use crate::text::{excerpt, is_name_char, unquote};
use crate::{Assignment, Files, Refusal, SourceFile};

/// How deep includes may nest; the server's limit.
const MAX_DEPTH: usize = 10;
const MAX_FILES: usize = 1000;

/// The entries of some files, as `conf.NAME`. Only the last entry for a name is kept, so that an
/// earlier, faulty one does no harm; the server does the same.
pub(crate) fn read_files(
    roots: &[SourceFile],
    files: &dyn Files,
) -> Result<Vec<Assignment>, Refusal> {
    let mut reader = Reader { files, open: Vec::new(), files_read: 0, entries: Vec::new() };
    roots.iter().try_for_each(|file| reader.read(file))?;
    let mut seen = BTreeSet::new();
    let mut entries = reader.entries;
    entries.reverse();
    entries.retain(|entry| seen.insert(entry.name.clone()));
    entries.reverse();
    for Assignment { name, value, position } in &entries {
        let name = name.strip_prefix("conf.").unwrap_or(name);
        let definition = Release::ALL.iter().rev().find_map(|it| catalogue::find(*it, name));
        definition.map_or(Ok(()), |it| it.check_case(value)).map_err(|it| it.at(position))?;
    }
    Ok(entries)
}

struct Reader<'a> {
    files: &'a dyn Files,
    /// The files being read, outermost first.
    open: Vec<String>,
    files_read: usize,
    entries: Vec<Assignment>,
}

impl Reader<'_> {
    fn read(&mut self, file: &SourceFile) -> Result<(), Refusal> {
        self.enter(&file.name)?;
        for (line, number) in file.text.lines().zip(1..) {
            let position = file.position(number);
            let place = |refusal: Refusal| refusal.at(&position);
            let Some((name, value)) = parse_line(line).map_err(place)? else { continue };
            let path = || beside(&file.name, &value);
            match name.as_str() {
                "include" => self.include(&path()).map_err(place)?,
                "include_if_exists" => self.include_if_exists(&path()).map_err(place)?,
                "include_dir" => self.include_folder(&path()).map_err(place)?,
                _ => self.entries.push(Assignment::new(format!("conf.{name}"), value, &position)),
            }
        }
        self.open.pop();
        Ok(())
    }

    fn enter(&mut self, path: &str) -> Result<(), Refusal> {
        let path = normalise(path);
        self.files_read += 1;
        let message = if let Some(first) = self.open.iter().position(|open| *open == path) {
            format!("\"{path}\" includes itself: {} -> {path}", self.open[first..].join(" -> "))
        } else if self.open.len() > MAX_DEPTH {
            format!("includes are nested more than {MAX_DEPTH} deep")
        } else if self.files_read > MAX_FILES {
            format!("more than {MAX_FILES} files are included")
        } else {
            self.open.push(path);
            return Ok(());
        };
        Err(Refusal::new(message, "remove this include"))
    }

    fn include(&mut self, path: &str) -> Result<(), Refusal> {
        self.read(&SourceFile::load(path, self.files)?)
    }

    fn include_if_exists(&mut self, path: &str) -> Result<(), Refusal> {
        match self.files.read(path) {
            Ok(bytes) => self.read(&SourceFile::decode(path, &bytes)?),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) => Err(unreadable(path, &error)),
        }
    }

    fn include_folder(&mut self, folder: &str) -> Result<(), Refusal> {
        let mut names = self.files.list(folder).map_err(|error| unreadable(folder, &error))?;
        names.retain(|name| name.ends_with(".conf") && !name.starts_with('.'));
        names.sort();
        let folder = folder.trim_end_matches('/');
        names.iter().try_for_each(|name| self.include(&format!("{folder}/{name}")))
    }
}

/// The name, in lower case, and the value of `name [=] value [# comment]`.
fn parse_line(line: &str) -> Result<Option<(String, String)>, Refusal> {
    let is_blank = |text: &str| text.trim_start().chars().next().is_none_or(|first| first == '#');
    if is_blank(line) {
        return Ok(None);
    }
    let refuse = |remedy: &str| {
        let unreadable = Refusal::new(format!("cannot read \"{}\"", excerpt(line)), remedy);
        Refusal::look_alike(line).unwrap_or(unreadable)
    };
    let text = line.trim_start();
    let in_name = |it: char| (is_name_char(it) && !it.is_whitespace()) || it == '.';
    let (name, rest) = text.split_at(text.find(|it| !in_name(it)).unwrap_or(text.len()));
    let rest = rest.trim_start();
    let rest = rest.strip_prefix('=').unwrap_or(rest).trim_start();
    if name.is_empty() || is_blank(rest) {
        return Err(refuse("write name = value, or start a comment with #"));
    }
    let (value, rest) = if rest.starts_with('\'') {
        unquote(rest).ok_or_else(|| refuse("close the quote on the same line"))?
    } else {
        let in_word = |it: char| in_name(it) || "+-:/".contains(it);
        let (word, rest) = rest.split_at(rest.find(|it| !in_word(it)).unwrap_or(rest.len()));
        (word.to_owned(), rest)
    };
    if !is_blank(rest) {
        return Err(refuse("put the whole value in single quotes, with nothing but a # after it"));
    }
    Ok(Some((name.to_ascii_lowercase(), value)))
}
