//! Runs npm and Node for build scripts, without install scripts and without writing to the source tree.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MANIFESTS: [&str; 2] = ["package.json", "package-lock.json"];

/// Has Cargo run the build script again only when the manifests of `js`, or these `sources` in it, change.
pub fn watch(js: &Path, sources: &[&str]) {
    for input in MANIFESTS.iter().chain(sources) {
        println!("cargo::rerun-if-changed={}", js.join(input).display());
    }
}

/// Installs what `js` depends on, once for each version of its lockfile, in a folder that all profiles share.
///
/// `out` is the build script's `OUT_DIR`. Returns the folder that holds `node_modules`.
pub fn install_packages(js: &Path, out: &Path) -> Result<PathBuf> {
    let manifests = MANIFESTS.iter().map(|name| fs::read(js.join(name))).collect::<std::io::Result<Vec<_>>>()?;
    let version = xxhash_rust::xxh3::xxh3_64(&manifests.concat());
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
    let target = out.ancestors().nth(4).unwrap_or(out);
    let name = js.file_name().unwrap_or_default().display();
    let packages = target.join(format!("{name}-packages-{version:016x}"));
    if packages.exists() {
        return Ok(packages);
    }

    let staging = out.join("packages");
    fs::create_dir_all(&staging)?;
    for (name, content) in MANIFESTS.iter().zip(manifests) {
        fs::write(staging.join(name), content)?;
    }
    let flags = ["--ignore-scripts", "--include=optional", "--omit=dev", "--prefer-offline", "--no-audit", "--no-fund"];
    run(Command::new("npm").arg("ci").args(flags).current_dir(&staging))?;
    match fs::rename(&staging, &packages) {
        // A build with another profile may have been quicker.
        Err(error) if !packages.exists() => Err(error.into()),
        _ => Ok(packages),
    }
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let needs_node = |error| format!("Building Pier needs Node 20 or later, with npm. Cannot run {program}: {error}");
    let status = command.stdout(std::io::stderr()).status().map_err(needs_node)?;
    if status.success() { Ok(()) } else { Err(format!("{program} failed: {status}").into()) }
}
