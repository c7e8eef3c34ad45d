//! The server's settings: what each release has, what they are set to, and `postgresql.conf`.

mod catalogue;
mod release;
mod settings;

pub use catalogue::{Context, Definition, Kind};
pub use release::Release;
pub use settings::Settings;
