//! The release archive and the shell completions.

use std::path::Path;

use crate::home::{Home, PIER, finish, repository};

#[test]
fn the_unpacked_archive_matches_its_checksum_and_runs_an_extension_without_the_checkout_or_node() {
    let home = Home::new([]);
    let shell = |script: &str| finish(home.command("sh").args(["-ec", script]));
    let mut release = home.command(repository("scripts/release"));
    // Cargo and Node gather the notices, with the developer's own settings.
    release.envs(std::env::vars_os());
    let made = finish(release.arg("dist").env("PIER_BIN", PIER).env("PIER_GZIP_LEVEL", "1"));
    let name = Path::new(made.answer()).file_name().unwrap().to_str().unwrap().strip_suffix(".tar.gz").unwrap();
    assert!(name.starts_with(concat!("pier-", env!("CARGO_PKG_VERSION"), "-")), "{name}");

    shell(&format!("cd dist; sha256sum -c {name}.tar.gz.sha256; tar -xzf {name}.tar.gz -C ..")).answer();

    let folder = home.path("work").join(name);
    for file in ["LICENSE", "SECURITY.md", "CHANGELOG.md", "docs/install.md", "completions/pier.bash"] {
        assert!(folder.join(file).metadata().is_ok_and(|file| file.len() > 0), "{file}");
    }
    let notices = std::fs::read_to_string(folder.join("THIRD-PARTY-NOTICES")).unwrap();
    let lists = |name: &str| notices.contains(&format!("\n\n{name} "));
    assert_eq!(["tokio", "typebox", "react"].map(lists), [true; 3]);
    assert_eq!(["pier-core", "pier-testkit", "playwright-core"].map(lists), [false; 3]);
    for holder in ["Tokio Contributors", "Fabrice Bellard", "Meta Platforms"] {
        assert!(notices.contains(holder), "{holder}");
    }
    let mut pier = home.command(folder.join("pier"));
    pier.current_dir(&folder).env("PATH", "/nowhere").args(["run", "--model", "scripted/stand-in"]);
    pier.args(["-e", "examples/word-count.ts", "-e", "examples/scripted-model.ts", "How many words is this?"]);
    assert_eq!(finish(&mut pier).answer(), "Scripted stand-in, not a model: word_count says 5 words.");
}

#[test]
fn bash_completes_commands_options_and_values() {
    const COMPLETE: &str = r#"
        source <("$0" completions bash)
        COMP_WORDS=(pier "$@") COMP_CWORD=$#
        _pier pier "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}""#;
    let home = Home::new([]);
    for (typed, expected) in [("doc", "doctor"), ("run --thr", "--thread"), ("serve --role w", "worker")] {
        let ran = finish(home.command("bash").args(["-c", COMPLETE, PIER]).args(typed.split(' ')));
        assert_eq!(ran.answer(), expected);
    }
}

#[test]
fn every_shell_has_a_script_and_an_unknown_one_is_refused() {
    let home = Home::new([]);
    let script = |shell| finish(home.command(PIER).args(["completions", shell]));

    for shell in ["zsh", "fish", "elvish", "powershell"] {
        assert!(script(shell).answer().contains("no-builtin-tools"), "{shell}");
    }
    assert!(script("csh").status == Some(2) && script("csh").stderr.contains("bash"));
}
