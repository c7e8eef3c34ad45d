//! What a statement without effect names, which must exist all the same. The rest of such a statement
//! goes unread, so a name that cannot be read is no fault here.

use super::{ROUTINES, VIEWS};
use crate::sql::*;

/// What `SHOW` takes besides the settings that can be listed.
#[rustfmt::skip]
const ONLY_SHOWN: &[&str] = &[
    "all", "huge_pages_status", "is_superuser", "num_os_semaphores", "server_version",
    "server_version_num", "shared_memory_size", "shared_memory_size_in_huge_pages", "sort_mem",
    "ssl_renegotiation_limit", "vacuum_mem",
];

impl Reader<'_> {
    /// Reads on after `verb`.
    pub(super) fn presume_subject(&mut self, verb: &str) {
        let premise = match verb {
            "show" if self.rest().len() == 1 => {
                let name = self.identifier().ok().map(|name| name.to_ascii_lowercase());
                name.filter(|name| !ONLY_SHOWN.contains(&name.as_str())).map(Premise::Setting)
            }
            "comment" if self.eat("on table") => self.name().ok().map(Premise::Relation),
            "comment" if self.eat("on column") => self.dotted().ok().and_then(|mut parts| {
                let column = parts.pop()?;
                Some(Premise::Column(lower::name_of(parts).ok()?, column))
            }),
            _ => None,
        };
        premise.into_iter().for_each(|premise| self.presume(premise));
    }

    /// Reads on after `DROP` and the kind of `object`.
    pub(super) fn presume_dropped(&mut self, object: &str) {
        if self.sees("if exists") {
            return;
        }
        match self.name() {
            Ok(name) if VIEWS.contains(&object) => self.presume(Premise::View(name)),
            Ok(name) if ROUTINES.contains(&object) => self.presume(Premise::Function(name.name)),
            _ => {}
        }
    }

    pub(super) fn presume_outside_block(&mut self, verb: &str, object: &str) {
        if matches!(object, "database" | "tablespace") {
            self.presume(Premise::OutsideBlock(format!("{verb} {object}").to_uppercase()));
        }
    }
}
