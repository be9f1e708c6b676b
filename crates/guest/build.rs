//! Bundles `js/guest` with its pinned npm packages, and compiles the chunks to bytecode for the binary to include.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use pier_npm::{Result, install_packages, run, watch};
use rquickjs::{CatchResultExt, Context, Module, Runtime, WriteOptions};

fn main() -> Result<()> {
    let js = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../js/guest");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    watch(&js, &["build", "src"]);
    let packages = install_packages(&js, &out)?;
    let bundle = out.join("bundle");
    run(Command::new("node").arg(js.join("build/bundle.mjs")).arg(packages).arg(&bundle))?;
    pack_chunks(&bundle.join("chunks"), &out)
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
