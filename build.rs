//! Has Cargo build again when a file is added to a folder that is embedded whole.

fn main() {
    for folder in ["adapters/hana", "locales", "pages", "patches/guard"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
