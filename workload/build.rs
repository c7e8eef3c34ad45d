//! Tells `models/build.rs` where these sources are, which a package does not have beside it.

fn main() {
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=sources={root}/src");
}
