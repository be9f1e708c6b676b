//! Landlock: which files a guest may open, and that it reaches no process outside its own.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope, make_bitflags,
};
use rustix::fs::{FileType, Mode, OFlags};

use super::own_code::own_code;
use super::{ConfineError, Confinement};

type Rights = BitFlags<AccessFs>;

/// The first that keeps signals in.
const LANDLOCK: ABI = ABI::V6;

const READ: Rights = make_bitflags!(AccessFs::{ReadFile | ReadDir});
const WRITE: Rights = make_bitflags!(AccessFs::{
    WriteFile | Truncate | MakeReg | MakeDir | MakeSym | MakeFifo | RemoveFile | RemoveDir | Refer
});

/// Other processes and the terminal are reached through these, so no grant opens them.
const KERNEL_FOLDERS: [&str; 2] = ["/proc", "/dev"];
const BASICS: &[&str] = &[
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    "/etc/localtime",
    "/proc/cpuinfo",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/self/maps",
    "/proc/self/stat",
    "/proc/self/statm",
    "/proc/stat",
    "/proc/uptime",
    "/sys/devices/system/cpu",
    "/usr/share/zoneinfo",
];
/// What a dynamically linked Node loads. The kernel executes the linker, which is among them.
const LIBRARIES: &[&str] = &[
    "/etc/ld.so.cache",
    "/etc/ssl/openssl.cnf",
    "/lib",
    "/lib64",
    "/nix/store",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/icu",
    "/usr/share/nodejs",
];
const PROGRAMS: &[&str] = &["/bin", "/etc/gitconfig", "/etc/group", "/etc/passwd", "/sbin", "/usr"];
const NETWORK: &[&str] = &[
    "/etc/gai.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/resolv.conf",
    "/etc/ssl/certs",
    "/usr/share/ca-certificates",
];

pub fn check(confinement: &Confinement) -> Result<(), ConfineError> {
    let grants = &confinement.trust.grants;
    grants.read.iter().chain(&grants.write).try_for_each(|path| granted(path).map(drop))?;
    empty_ruleset().map(drop)
}

pub fn plan(
    confinement: &Confinement,
    imports: &[PathBuf],
    engine: Option<&Path>,
) -> Result<RulesetCreated, ConfineError> {
    let Confinement { trust, plugins, scratch, home, private } = confinement;
    let mut rules = Rules { ruleset: empty_ruleset()?, closed: private.iter().flat_map(|path| places(path)).collect() };
    let run = READ | AccessFs::Execute;

    rules.allow_existing(["/dev/null"], READ | WRITE)?;
    rules.allow_existing(BASICS, READ)?;
    if let Some(engine) = engine {
        rules.allow_existing([engine], run)?;
        rules.allow_existing(libraries_beside(engine), READ)?;
    }
    if engine.is_some() || trust.may_exec() {
        rules.allow_existing(LIBRARIES, run)?;
    }
    if trust.may_exec() {
        rules.allow_existing(PROGRAMS, run)?;
    }
    if trust.may_open_sockets() {
        rules.allow_existing(NETWORK, READ)?;
    }

    let read = if trust.may_exec() { run } else { READ };
    let write = if trust.is_read_only() { read } else { read | WRITE };
    rules.add(&granted(scratch)?, read | WRITE)?;
    rules.closed.extend(KERNEL_FOLDERS.map(PathBuf::from));
    for path in plugins.iter().flat_map(|plugin| own_code(plugin, imports, home)) {
        rules.allow(&path, read)?;
    }
    for (paths, rights) in [(&trust.grants.read, read), (&trust.grants.write, write)] {
        paths.iter().try_for_each(|path| rules.allow(&granted(path)?, rights))?;
    }
    Ok(rules.ruleset)
}

pub fn empty_ruleset() -> Result<RulesetCreated, ConfineError> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset =
        ruleset.handle_access(AccessFs::from_all(LANDLOCK)).and_then(|it| it.scope(Scope::from_all(LANDLOCK)));
    Ok(ruleset.map_err(|_| ConfineError::OldKernel)?.create()?)
}

fn granted(path: &Path) -> Result<PathBuf, ConfineError> {
    path.canonicalize().map_err(|source| ConfineError::Granted { path: path.to_owned(), source })
}

/// Where `path` is or would be, and each symbolic link on the way, since replacing one would move it.
fn places(path: &Path) -> Vec<PathBuf> {
    let real = |path: &Path| -> Option<PathBuf> {
        let (known, real) = path.ancestors().find_map(|known| Some((known, known.canonicalize().ok()?)))?;
        Some(real.iter().chain(path.strip_prefix(known).ok()?).collect())
    };
    let links = path.ancestors().filter(|step| step.is_symlink());
    let links = links.filter_map(|link| Some(real(link.parent()?)?.join(link.file_name()?)));
    links.chain(real(path)).collect()
}

/// Package managers such as conda keep a program's libraries in a `lib` folder next to its own.
fn libraries_beside(program: &Path) -> impl Iterator<Item = PathBuf> {
    let prefix = program.canonicalize().ok().and_then(|program| Some(program.parent()?.parent()?.to_owned()));
    let files = prefix.and_then(|prefix| prefix.join("lib").read_dir().ok()).into_iter().flatten().flatten();
    files.filter(|file| file.file_name().to_string_lossy().contains(".so")).map(|file| file.path())
}

struct Rules {
    ruleset: RulesetCreated,
    closed: Vec<PathBuf>,
}

impl Rules {
    fn allow_existing(
        &mut self,
        paths: impl IntoIterator<Item: AsRef<Path>>,
        rights: Rights,
    ) -> Result<(), ConfineError> {
        paths.into_iter().flat_map(|path| path.as_ref().canonicalize()).try_for_each(|path| self.allow(&path, rights))
    }

    /// Opens what is under the real `path` and is not closed. Landlock cannot take a part out of an open folder, so
    /// a folder that holds something closed may only be listed, and its other entries are opened one by one.
    fn allow(&mut self, path: &Path, rights: Rights) -> Result<(), ConfineError> {
        if self.closed.iter().any(|closed| path.starts_with(closed)) {
            return Ok(());
        }
        if !self.closed.iter().any(|closed| closed.starts_with(path)) {
            return self.add(path, rights);
        }
        self.add(path, AccessFs::ReadDir.into())?;
        path.read_dir().into_iter().flatten().flatten().try_for_each(|entry| self.allow(&entry.path(), rights))
    }

    /// A rule holds for a file under all its names, so links get none.
    fn add(&mut self, path: &Path, rights: Rights) -> Result<(), ConfineError> {
        let opened = rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty());
        let Ok(file) = opened else { return Ok(()) };
        let status = rustix::fs::fstat(&file)?;
        let is_same = |other: &PathBuf| {
            other.metadata().is_ok_and(|other| (other.dev(), other.ino()) == (status.st_dev, status.st_ino))
        };
        let rights = match FileType::from_raw_mode(status.st_mode) {
            FileType::Directory => rights,
            FileType::Symlink => return Ok(()),
            _ if status.st_nlink > 1 && self.closed.iter().any(is_same) => return Ok(()),
            _ => rights & AccessFs::from_file(LANDLOCK),
        };
        if !rights.is_empty() {
            (&mut self.ruleset).add_rule(PathBeneath::new(file, rights))?;
        }
        Ok(())
    }
}
