//! What a sandboxed server is given.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

use pier_core::TemporaryFolder;
use pier_sandbox::Confinement;

use crate::config::Program;
use crate::{Origin, Site};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Its `HOME` and `TMPDIR`.
pub fn make_scratch(site: &Site) -> io::Result<TemporaryFolder> {
    let parent = site.temporary_folder().canonicalize()?;
    TemporaryFolder::new(&parent, "pier-scratch-")
}

pub fn variables(scratch: &Path) -> [(&str, &OsStr); 3] {
    [("HOME", scratch.as_ref()), ("TMPDIR", scratch.as_ref()), ("PATH", SYSTEM_PATH.as_ref())]
}

pub fn confinement(program: &Program, site: &Site, scratch: &Path) -> Confinement {
    let mut confinement = Confinement {
        trust: program.trust.clone(),
        plugins: Vec::new(),
        scratch: scratch.to_owned(),
        home: site.home.clone(),
        private: site.private.clone(),
    };
    match &site.origin {
        Origin::Owner => {}
        Origin::Extensions { code, .. } => confinement.plugins.clone_from(code),
        // A tenant's folder lies in Pier's data folder, where no grant can open it.
        Origin::Operator => {
            confinement.scratch.clone_from(&site.workdir);
            confinement.trust.grants.write.push(scratch.to_owned());
        }
    }
    confinement
}
