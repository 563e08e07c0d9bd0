use super::*;

fn file(bytes: impl AsRef<[u8]>) -> Entry {
    Entry::Absent.with_bytes(bytes.as_ref())
}

#[test]
fn hunks_give_editor_lines_and_decoded_text() {
    let utf16 =
        |text: &str| file(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    let found = hunks(&utf16("\u{feff}a\r\nb\rc\n"), &utf16("\u{feff}é\r\na\r\nb\r"), None);
    let found: Vec<_> = found
        .iter()
        .map(|h| (h.old_lines.clone(), h.new_lines.clone(), &*h.old_text, &*h.new_text))
        .collect();
    assert_eq!(found, [(0..0, 0..1, "", "é\r\n"), (2..3, 3..3, "c\n", "")]);
}

#[cfg(unix)]
#[test]
fn git_applies_our_patches() {
    use std::path::Path;
    use std::process::Command;

    use crate::disk::read_entry;
    use crate::entry::FileChange;
    use crate::paths::Roots;
    use crate::store::Store;
    use crate::transaction::apply_changes;

    let numbers = |skip: &[u32]| {
        (0..40).filter(|n| !skip.contains(n)).map(|n| format!("{n}\n")).collect::<String>()
    };
    let text = [
        ("far apart", file(numbers(&[9])), file(numbers(&[0, 4, 20, 39]))),
        ("new/é \"q\"\t.txt", Entry::Absent, file("no end")),
        ("empty", Entry::Absent, file("")),
        ("emptied", file("a\n"), file("")),
        ("gone", file("a\r\nb\r\n"), Entry::Absent),
        ("marked", file("\u{feff}a\r\nb"), file("\u{feff}a\r\nb\r\nc")),
        ("mode", file("x\n"), Entry::File { bytes: b"x\n"[..].into(), mode: 0o755 }),
        ("link", file("x\n"), Entry::Link("mode".into())),
    ];
    let raw = [
        ("legacy", file(b"caf\xe9\na\n"), file(b"caf\xe9\nb\n")),
        ("binary", file(b"\0\0\x01\n\x02"), file(b"\0\0\x01\n\x03\0")),
    ];
    for (cases, exact) in [(&text[..], false), (&raw[..], true)] {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().join("root");
        let change = |(name, before, after): (&str, Entry, Entry)| FileChange {
            path: root.join(name),
            before,
            after,
        };
        let changes: Vec<_> = cases.iter().cloned().map(change).collect();
        let start: Vec<_> =
            cases.iter().map(|case| change((case.0, Entry::Absent, case.1.clone()))).collect();
        apply_changes(&Store::open(dir.path().join("store")).unwrap(), &start).unwrap();
        let name = |path: &Path| path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let diff = if exact {
            patch(&changes, &name)
        } else {
            unified(&changes, &Roots::new(vec![root.clone()])).into_bytes()
        };
        std::fs::write(dir.path().join("patch"), diff).unwrap();
        let output = Command::new("sh")
            .args(["-c", "umask 022; git init -q . && git -c core.autocrlf=false apply ../patch"])
            .current_dir(&root)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        for change in changes {
            assert_eq!(read_entry(&change.path).unwrap(), change.after, "{:?}", change.path);
        }
    }
}
