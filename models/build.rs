//! Digests the simulator's sources, so that runs of two builds of one version are never mixed.
//! The digest is the same from a checkout and from the packages.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const KINDS: [&str; 3] = ["rs", "toml", "tsv"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut hash = 0xcbf2_9ce4_8422_2325;
    let [core, workload] = ["DEP_PGSIM_CORE_SOURCES", "DEP_PGSIM_WORKLOAD_SOURCES"]
        .map(|name| env::var(name).expect("the dependency's build script sets it"));
    for folder in [&core, &workload, "src", "data"] {
        println!("cargo::rerun-if-changed={folder}");
        hash = mix(hash, Path::new(folder))?;
    }
    println!("cargo::rustc-env=PGSIM_MODEL={hash:016x}");
    Ok(())
}

/// FNV-1a, over what does not depend on the checkout's place or line ends.
fn mix(hash: u64, path: &Path) -> io::Result<u64> {
    if path.is_dir() {
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<io::Result<Vec<PathBuf>>>()?;
        paths.sort();
        return paths.iter().try_fold(hash, |hash, path| mix(hash, path));
    }
    let is_source = path.is_file() && KINDS.iter().any(|it| path.extension() == Some(it.as_ref()));
    let bytes = if is_source { fs::read(path)? } else { Vec::new() };
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    Ok(bytes.into_iter().filter(|byte| *byte != b'\r').fold(hash, step))
}
