//! Bundles `js/guest` with its pinned npm packages, and compiles the chunks to bytecode for the binary to include.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rquickjs::{CatchResultExt, Context, Module, Runtime, WriteOptions};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MANIFESTS: [&str; 2] = ["package.json", "package-lock.json"];

fn main() -> Result<()> {
    let js = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../js/guest");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in MANIFESTS.iter().chain(&["build", "src"]) {
        println!("cargo::rerun-if-changed={}", js.join(input).display());
    }
    let packages = install_packages(&js, &out)?;
    let bundle = out.join("bundle");
    run(Command::new("node").arg(js.join("build/bundle.mjs")).arg(packages).arg(&bundle))?;
    pack_chunks(&bundle.join("chunks"), &out)
}

/// Installs the packages once for each version of the lockfile, in a folder that all profiles share.
fn install_packages(js: &Path, out: &Path) -> Result<PathBuf> {
    let manifests = MANIFESTS.iter().map(|name| fs::read(js.join(name))).collect::<std::io::Result<Vec<_>>>()?;
    let version = xxhash_rust::xxh3::xxh3_64(&manifests.concat());
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
    let target = out.ancestors().nth(4).unwrap_or(out);
    let packages = target.join(format!("guest-packages-{version:016x}"));
    if packages.exists() {
        return Ok(packages);
    }

    let staging = out.join("packages");
    fs::create_dir_all(&staging)?;
    for (name, content) in MANIFESTS.iter().zip(manifests) {
        fs::write(staging.join(name), content)?;
    }
    let flags = ["--ignore-scripts", "--include=optional", "--no-audit", "--no-fund"];
    run(Command::new("npm").arg("ci").args(flags).current_dir(&staging))?;
    match fs::rename(&staging, &packages) {
        // A build with another profile may have been quicker.
        Err(error) if !packages.exists() => Err(error.into()),
        _ => Ok(packages),
    }
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let needs_node = |error| format!("Building Pier needs Node 20 or later, with npm. Cannot run {program}: {error}");
    let status = command.stdout(std::io::stderr()).status().map_err(needs_node)?;
    if status.success() { Ok(()) } else { Err(format!("{program} failed: {status}").into()) }
}

/// Writes all bytecode to `chunks.bin`, and to `chunks.rs` an expression that lists each chunk's range by name.
///
/// With the names apart from the code, looking a chunk up brings no other chunk's pages into memory.
fn pack_chunks(chunks: &Path, out: &Path) -> Result<()> {
    let name_of = |file: &Path| file.file_stem().unwrap_or_default().display().to_string();
    let mut files = fs::read_dir(chunks)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort_by_key(|file| name_of(file));
    let cache = out.join("bytecode");
    fs::create_dir_all(&cache)?;
    let (mut packed, mut entries) = (Vec::new(), String::new());
    for file in files {
        let (name, start) = (name_of(&file), packed.len());
        packed.extend(compile_changed(&name, fs::read(&file)?, &cache.join(&name))?);
        writeln!(entries, "({name:?}, {start}..{}),", packed.len())?;
    }
    fs::write(out.join("chunks.bin"), packed)?;
    Ok(fs::write(out.join("chunks.rs"), format!("&[\n{entries}]"))?)
}

/// `cached` holds the last bytecode, followed by the hash of its source.
fn compile_changed(name: &str, source: Vec<u8>, cached: &Path) -> Result<Vec<u8>> {
    let hash = xxhash_rust::xxh3::xxh3_64(&source).to_le_bytes();
    if let Some(bytecode) = fs::read(cached).unwrap_or_default().strip_suffix(&hash) {
        return Ok(bytecode.to_vec());
    }
    let bytecode = Context::full(&Runtime::new()?)?.with(|ctx| {
        let options = WriteOptions { strip_source: true, strip_debug: true, ..WriteOptions::default() };
        let compiled = Module::declare(ctx.clone(), name, source).and_then(|module| module.write(options));
        compiled.catch(&ctx).map_err(|error| format!("Cannot compile the chunk {name}: {error}"))
    })?;
    fs::write(cached, [&bytecode, &hash[..]].concat())?;
    Ok(bytecode)
}
