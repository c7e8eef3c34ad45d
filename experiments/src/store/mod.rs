//! Keeps results on disk, so that no finished run is lost or has to be made twice.

mod folder;
mod journal;

pub use folder::Folder;
pub(crate) use journal::Journal;
