//! Bundles `panel/` with its pinned npm packages, and lists the compressed files for the binary to include.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use pier_npm::{Result, install_packages, run, watch};

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let (js, out, parts) = (root.join("panel"), PathBuf::from(env::var("OUT_DIR")?), parts_in_crates(&root)?);
    watch(&js, &["bundle.mjs", "index.html", "src", "vite.config.mjs"]);
    // A new crate shows in the manifest. Watching all of `crates` would bundle the panel after every edit.
    for path in parts.iter().chain([&"Cargo.toml".into()]) {
        println!("cargo::rerun-if-changed={}", root.join(path).display());
    }
    run(Command::new("node").arg(js.join("bundle.mjs")).arg(install_packages(&js, &out)?).arg(&out).args(parts))?;

    let mut assets = String::new();
    for entry in fs::read_dir(out.join("dist/assets"))? {
        let entry = entry?;
        writeln!(assets, "({:?}, include_bytes!({:?})),", entry.file_name(), entry.path())?;
    }
    Ok(fs::write(out.join("assets.rs"), format!("&[\n{assets}]"))?)
}

/// The crates' `panel` folders, from the root.
fn parts_in_crates(root: &Path) -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for parent in ["crates", "crates/plugins"].map(Path::new) {
        for entry in fs::read_dir(root.join(parent))? {
            folders.push(parent.join(entry?.file_name()).join("panel"));
        }
    }
    folders.retain(|folder| root.join(folder).is_dir());
    Ok(folders)
}
