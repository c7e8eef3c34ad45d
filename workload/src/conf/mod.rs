//! The server's settings: what each release has, what they are set to, and `postgresql.conf`.

mod catalogue;
mod file;
mod release;
mod settings;
mod start;
mod value;

pub use catalogue::{Context, Definition, Kind};
pub(crate) use file::read_files;
pub use release::Release;
pub use settings::Settings;
pub(crate) use value::{Units, size_of_unit, split_number};
