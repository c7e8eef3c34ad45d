//! Values and expressions, held to what a real server answers. `refresh.py` fills the tables.

mod answers;
mod binding;
mod harness;
mod properties;
