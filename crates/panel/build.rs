//! Bundles `panel/` with its pinned npm packages, and lists the compressed files for the binary to include.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use pier_npm::{Result, install_packages, run, watch};

fn main() -> Result<()> {
    let js = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../panel");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    watch(&js, &["bundle.mjs", "index.html", "src", "vite.config.mjs"]);
    run(Command::new("node").arg(js.join("bundle.mjs")).arg(install_packages(&js, &out)?).arg(&out))?;

    let mut assets = String::new();
    for entry in fs::read_dir(out.join("dist/assets"))? {
        let entry = entry?;
        writeln!(assets, "({:?}, include_bytes!({:?})),", entry.file_name(), entry.path())?;
    }
    Ok(fs::write(out.join("assets.rs"), format!("&[\n{assets}]"))?)
}
