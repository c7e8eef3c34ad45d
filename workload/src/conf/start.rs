//! Settings that are each valid, and together keep a server from starting.

use super::{Release, Settings};
use crate::Refusal;

/// Two of the segments that `initdb` makes.
const LEAST_WAL_BYTES: u64 = 32 << 20;

impl Settings {
    /// Refuses what the postmaster of this release would refuse as it starts.
    pub fn check_start(&self) -> Result<(), Refusal> {
        self.check_wal_level()?;
        self.check_reserved_connections()?;
        if let Some(1..128) = self.integer("vacuum_buffer_usage_limit") {
            let message = "the server would not start with so small a vacuum_buffer_usage_limit";
            return Err(Refusal::new(message, "give 128kB or more, or 0 for no limit"));
        }
        // Before 11 these were in segments, or silently rounded up.
        let is_short = |name: &&str| self.bytes(name).is_some_and(|bytes| bytes < LEAST_WAL_BYTES);
        match ["min_wal_size", "max_wal_size"].into_iter().find(is_short) {
            Some(name) if self.release() >= Release::V11 => Err(Refusal::new(
                format!("{name} is less than two WAL segments, so the server would not start"),
                format!("give conf.{name} 32MB or more"),
            )),
            _ => Ok(()),
        }
    }

    fn check_wal_level(&self) -> Result<(), Refusal> {
        let needs_more = [
            ("archive_mode", "off", self.bool("archive_mode") == Some(true)),
            ("max_wal_senders", "0", self.integer("max_wal_senders") > Some(0)),
            ("summarize_wal", "off", self.bool("summarize_wal") == Some(true)),
        ];
        match needs_more.into_iter().find(|(.., is_on)| *is_on) {
            Some((name, off, _)) if self.text("wal_level") == Some("minimal") => Err(Refusal::new(
                format!(
                    "the server would not start with wal_level = minimal and {name} = {}",
                    self.show(name).unwrap_or_default()
                ),
                format!("add --set conf.{name}={off}, or raise wal_level"),
            )),
            _ => Ok(()),
        }
    }

    fn check_reserved_connections(&self) -> Result<(), Refusal> {
        let count = |name: &str| self.integer(name).unwrap_or(0);
        let mut names = vec!["superuser_reserved_connections"];
        names.extend(self.definition("reserved_connections").map(|it| it.name));
        // Senders have had slots of their own since 12. Before 11 they were counted apart.
        names.extend((self.release() == Release::V11).then_some("max_wal_senders"));
        let senders = if self.release() < Release::V11 { count("max_wal_senders") } else { 0 };
        let reserved = names.iter().map(|name| count(name)).sum::<i64>();
        let (taken, by) = if senders > reserved {
            (senders, "max_wal_senders".to_owned())
        } else {
            (reserved, names.join(" + "))
        };
        if taken < count("max_connections") {
            return Ok(());
        }
        Err(Refusal::new(
            format!("the server would not start unless max_connections is above {by} ({taken})"),
            format!("give conf.max_connections {} or more", taken + 1),
        ))
    }
}
