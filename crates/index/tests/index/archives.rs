use serde_json::json;
use tar::EntryType;

use crate::support::{Repo, gzip, header, tar_of, tarball};

#[test]
fn links_and_paths_that_leave_the_archive_are_left_out() {
    let repo = Repo::empty();
    let outside = repo.folder.path().join("outside.txt");
    std::fs::write(&outside, "private").unwrap();
    let mut tar = tar_of(&[("kept.txt", "kept")]);
    for name in ["top/../outside.txt", "../outside.txt", "/absolute.txt", "top//a", "top/a\\b", "top/a\nb", "loose"] {
        tar.append(&header(name, EntryType::Regular, 4), &b"text"[..]).unwrap();
    }
    for kind in [EntryType::Symlink, EntryType::Link] {
        tar.append_link(&mut header("", kind, 0), "top/link", &outside).unwrap();
    }
    tar.append(&header("top/pipe", EntryType::Fifo, 0), &[][..]).unwrap();

    let snapshot = repo.build(&gzip(&tar.into_inner().unwrap()), "c1").unwrap();
    assert_eq!((repo.tree(), snapshot.summary().skipped), (json!("kept.txt\n"), 10));
    assert_eq!(std::fs::read_to_string(&outside).unwrap(), "private");
    let code = |file: &str| repo.try_call("get_file_excerpt", json!({ "file": file })).unwrap_err().code;
    assert_eq!(code("link"), "file_not_found");
    for file in ["../outside.txt", outside.to_str().unwrap(), "a/../../outside.txt", "a\\b", "a\0"] {
        assert_eq!(code(file), "invalid_arguments", "{file}");
    }
}

#[test]
fn binary_large_and_deep_files_are_left_out_and_other_encodings_kept() {
    let repo = Repo::of(&[
        ("image.png".to_owned(), b"\x89PNG\0".to_vec()),
        ("large.txt".to_owned(), vec![b'a'; (1 << 20) + 1]),
        ("a/".repeat(64) + "deep.txt", b"deep".to_vec()),
        ("latin.c".to_owned(), b"/* caf\xe9 */ int served;".to_vec()),
        ("bundle.js".to_owned(), "function minified(){}".repeat(100).into_bytes()),
    ]);
    assert_eq!(repo.tree(), "bundle.js\nlatin.c\n");
    assert_eq!(repo.search("served"), ["variable served latin.c:1"]);
    assert!(repo.search("minified")[0].starts_with("text "));
}

#[test]
fn a_bad_archive_is_refused_and_the_last_index_kept() {
    let repo = Repo::of(&[("a.py", "def first(): pass")]);
    let good = tarball(&[("a.py", "def second(): pass")]);
    let mut altered = good.clone();
    altered[540] ^= 1;
    let mut long_name = header("././@LongLink", EntryType::GNULongName, 2 << 20).as_bytes().to_vec();
    long_name.resize(3 << 20, b'a');
    let cases = [
        (b"<html>".to_vec(), "index_archive_invalid", "archive is not valid"),
        (good[..good.len() - 4].to_vec(), "index_archive_invalid", "archive is not valid"),
        (altered, "index_archive_invalid", "checksum"),
        (tarball(&[("a", "1"), ("a", "2")]), "index_archive_invalid", "a twice"),
        (gzip(&long_name), "index_archive_invalid", "a header is over 1 MiB"),
        (gzip(header("top/huge", EntryType::Regular, 3 << 30).as_bytes()), "index_too_large", "2 GiB unpacked"),
    ];
    for (archive, code, cause) in cases {
        let error = repo.build(&archive, "c2").err().unwrap();
        assert!(error.code() == code && error.to_string().contains(cause), "{cause}: {error}");
        assert_eq!(repo.search("first"), ["function first a.py:1"]);
    }
}

#[test]
fn too_many_files_are_refused() {
    let thousand = gzip(&header("top/link", EntryType::Symlink, 0).as_bytes().repeat(1000));
    let error = Repo::empty().build(&thousand.repeat(201), "c1").err().unwrap();
    assert_eq!(error.to_string(), "the repository is too large to index: more than 200000 files");
}

#[test]
fn a_file_a_path_and_a_name_may_be_as_long_as_stated() {
    let [path, longer_path] = [498, 499].map(|length| "é".repeat(length) + ".c");
    let [name, longer_name] = [200, 201].map(|length| "n".repeat(length));
    let repo = Repo::of(&[
        ("large.txt".to_owned(), "1234567\n".repeat(1 << 17)),
        ("a/".repeat(63) + "deep.txt", "deep".to_owned()),
        (path.clone(), format!("int {name};\nint {longer_name};\n")),
        (longer_path, "int lost;".to_owned()),
    ]);
    assert_eq!(repo.index.current().unwrap().summary().skipped, 1);
    assert_eq!(repo.call("get_file_excerpt", json!({ "file": "large.txt" }))["totalLines"], 1 << 17);
    assert_eq!(repo.search(&name), [format!("variable {name} {path}:1")]);
}
