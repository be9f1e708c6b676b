//! Lays a release binary out so that a start touches little of it.
//!
//! The kernel maps code in large blocks, so functions that are scattered over the file cost the memory and the page
//! faults of all of it. `hot-code` lists those that a usual start executes, and `scripts/update-hot-code` rewrites it.
//! A list that is out of date only saves less.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Display;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// The host executes what the first two list, the service the third too, and under load the last.
const LISTS: [&str; 4] = ["guest", "run", "serve", "load"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=hot-code");
    let target = env::var("TARGET")?;
    // There Rust links with LLD, which matches thousands of patterns in seconds.
    if env::var("PROFILE")? != "release" || target != "x86_64-unknown-linux-gnu" {
        return Ok(());
    }
    let script = Path::new(&env::var("OUT_DIR")?).join("hot-code.ld");
    fs::write(&script, linker_script()?)?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    if target == env::var("HOST")? && glibc_version() >= Some((2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    Ok(())
}

/// The listed functions come first, and then their other instances, among which they are if their hashes have changed.
fn linker_script() -> Result<String, Box<dyn Error>> {
    let (mut listed, mut instances) = (String::new(), String::new());
    for list in LISTS {
        let names = fs::read_to_string(format!("hot-code/{list}.txt"))?;
        listed += &sections(names.lines());
        instances += &sections(names.lines().filter_map(any_instance).collect::<BTreeSet<_>>());
    }
    Ok(format!("SECTIONS {{ .text.hot : {{\n{listed}{instances}}} }} INSERT BEFORE .text;\n"))
}

fn sections(names: impl IntoIterator<Item = impl Display>) -> String {
    let lines: Vec<_> = names.into_iter().map(|name| format!(".text.{name} .text.unlikely.{name}\n")).collect();
    if lines.is_empty() { String::new() } else { format!("*(\n{})\n", lines.concat()) }
}

fn any_instance(name: &str) -> Option<String> {
    let (path, _hash) = name.strip_suffix("E*")?.rsplit_once("17h")?;
    Some(format!("{path}17h*"))
}

fn glibc_version() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let (major, minor) = str::from_utf8(&output.stdout).ok()?.trim().strip_prefix("glibc ")?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}
