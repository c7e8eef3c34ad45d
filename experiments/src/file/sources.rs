//! Where the files that an experiment names come from, and a record of those that were read.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;

use pgsim_workload::{Files, Refusal, SourceFile};
use sha2::{Digest as _, Sha256};

/// A hash of a sequence of texts.
#[derive(Clone, Default)]
pub(crate) struct Digest(Sha256);

impl Digest {
    pub fn add(&mut self, text: &str) -> &mut Self {
        self.0.update((text.len() as u64).to_le_bytes());
        self.0.update(text);
        self
    }

    pub fn text(&self) -> String {
        self.0.clone().finalize().iter().take(16).map(|byte| format!("{byte:02x}")).collect()
    }
}

/// The files that have been read.
#[derive(Default)]
pub(crate) struct Record {
    texts: BTreeMap<String, String>,
    /// Of what was read since it was last taken.
    pub digest: Digest,
    /// A path that led to two different files.
    ambiguous: Option<String>,
}

impl Record {
    /// The text of each, by its path.
    pub fn into_texts(self) -> Result<BTreeMap<String, String>, Refusal> {
        self.ambiguous.map_or(Ok(self.texts), |path| {
            let message = format!(
                "\"{path}\" is one file for the experiment and another for the command line"
            );
            Err(Refusal::new(message, "give its full path on the command line"))
        })
    }
}

/// An experiment's own files, which hide those of the same name elsewhere.
pub(crate) struct Sources<'a> {
    pub own: &'a BTreeMap<String, String>,
    pub other: &'a dyn Files,
    pub record: &'a RefCell<Record>,
}

impl Files for Sources<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let name = path.trim_start_matches("./");
        let bytes = match self.own.get(name) {
            Some(text) => text.clone().into_bytes(),
            None => self.other.read(path)?,
        };
        // What is not text is refused by whoever needs it.
        if let Ok(SourceFile { text, .. }) = SourceFile::decode(path, &bytes) {
            let mut record = self.record.borrow_mut();
            record.digest.add(&text);
            let earlier = record.texts.insert(name.to_owned(), text.to_string());
            if earlier.is_some_and(|earlier| earlier != *text) {
                record.ambiguous = Some(name.to_owned());
            }
        }
        Ok(bytes)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.other.list(folder)
    }
}
