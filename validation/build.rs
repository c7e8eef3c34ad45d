//! Lists the cases and the claims for `src/bundled.rs`, so that adding one needs no Rust.

use std::fmt::Write as _;
use std::path::Path;
use std::{env, fs, io};

const FOLDERS: [&str; 5] = ["cases", "wild", "timed", "own", "claims"];

fn main() -> io::Result<()> {
    let mut paths = Vec::new();
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        list(folder, &mut paths)?;
    }
    paths.sort();
    let mut code = String::from("&[\n");
    for path in paths {
        let file = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?})");
        writeln!(code, "({path:?}, include_bytes!({file})),").map_err(io::Error::other)?;
    }
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out).join("files.rs"), code + "]\n")
}

fn list(folder: &str, paths: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let path = format!("{folder}/{name}");
        match (name.starts_with('.'), Path::new(&path).is_dir()) {
            (true, _) => {}
            (false, true) => list(&path, paths)?,
            (false, false) => paths.push(path),
        }
    }
    Ok(())
}
