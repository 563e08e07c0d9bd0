//! Searches over real folders, with buffers and a proposal on top.

use std::fs;

use super::*;
use crate::documents::Documents;
use crate::entry::Overlay;
use crate::paths::Roots;

/// Runs `search` over these files, with `typed.txt` unsaved, `new/made.txt` proposed and `gone.txt` proposed away.
fn check(files: &[(&str, &[u8])], search: impl FnOnce(Scope) -> String) -> String {
    let folder = tempfile::tempdir().unwrap();
    let roots = Roots::new(vec![folder.path().into()]);
    let root = roots.primary();
    let layered: [(&str, &[u8]); 3] = [("typed.txt", b"layer disk"), ("gone.txt", b"layer"), ("secret.txt", b"layer")];
    for (name, bytes) in files.iter().chain(&layered) {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), bytes).unwrap();
    }
    let documents = Documents::new();
    documents.open(&root.join("typed.txt"), "layer typed", 1);
    let made = Entry::Absent.with_bytes(*b"layer made");
    let overlay = Overlay::from([(root.join("gone.txt"), Entry::Absent), (root.join("new/made.txt"), made)]);
    let view = View::new(roots, documents, overlay.into());
    let may_show = |path: &Path| !path.ends_with("secret.txt");
    search(Scope { view: &view, starts: &[root], may_show: &may_show, cancel: &CancellationToken::new() })
}

#[test]
fn every_search_sees_all_layers_and_obeys_ignore_files() {
    let files: [(&str, &[u8]); 4] =
        [(".gitignore", b"out/"), ("out/a.txt", b"layer"), (".pinionignore", b"b.txt"), ("b.txt", b"layer")];
    assert_eq!(
        check(&files, |it| grep(it, "layer", None).unwrap()),
        "new/made.txt:1:layer made\ntyped.txt:1:layer typed"
    );
    assert_eq!(check(&files, |it| glob(it, &Glob::new("*.txt").unwrap())), "new/made.txt\ntyped.txt");
    assert_eq!(check(&files, |it| glob(it, &Glob::new("./*.txt").unwrap())), "typed.txt");
    assert_eq!(
        check(&files, |it| list_dir(it, &it.starts[0]).unwrap()),
        "new/\n.gitignore\n.pinionignore\ntyped.txt\n[2 more, hidden by ignore files]"
    );
    let similar = |name| check(&[], |it| format!("{:?}", similar_names(it, &it.starts[0].join(name))));
    assert!(similar("mdae.txt").contains("made.txt"));
    assert_eq!(similar("secrets.txt"), "[]");
}

#[test]
fn grep_reads_every_encoding_and_line_end() {
    let far = [&b"x\r\n".repeat(50_000), "café\n".as_bytes()].concat();
    let files: [(&str, &[u8]); 6] = [
        ("a", "\u{feff}café\r\n".as_bytes()),
        ("b", b"x\rcaf\xe9\r"),
        ("c", b"\xff\xfe\n\0c\0a\0f\0\xe9\0"),
        ("d", b"\0c\0a\0f\0\xe9\0\n"),
        ("e", &far),
        ("f", "\0\x01\ncafé\n".as_bytes()),
    ];
    assert_eq!(
        check(&files, |it| grep(it, "^café$", None).unwrap()),
        "a:1:café\nb:2:café\nc:2:café\nd:1:café\ne:50001:café"
    );
}

#[test]
fn grep_bounds_its_answer_and_shares_it_between_files() {
    let (many, long) = (b"hit\n".repeat(5000), format!("{0}hit{0}", "é".repeat(90_000)));
    let found = check(&[("a", &many), ("b", long.as_bytes())], |it| grep(it, "hit", None).unwrap());
    assert!(found.contains("\nb:1:…é") && found.contains("éhité") && found.len() < 4000, "{found}");
    assert!(found.ends_with("[200 of 5001 matching lines in 2 files. Narrow the pattern, path or glob.]"));
}

#[test]
fn bad_patterns_are_explained() {
    for pattern in ["", "f(", "a\nb", "(?<=a)b", &"(".repeat(4000), "(a{1000}){1000}"] {
        assert!(check(&[], |it| grep(it, pattern, None).unwrap_err().to_string()).len() < 700);
    }
    for pattern in ["a[", "{a", &"{".repeat(2000)] {
        assert!(Glob::new(pattern).is_err());
    }
}
