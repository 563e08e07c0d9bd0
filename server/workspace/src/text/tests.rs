//! Edits as bytes in, bytes out.

use std::path::Path;

use encoding_rs::{EUC_JP, GBK, ISO_2022_JP, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

use super::*;

fn raw<'a>(path: &'a Path, bytes: &'a [u8]) -> RawFile<'a> {
    RawFile { path, bytes, configured: None }
}

fn edit(before: &[u8], old: &str, new: &str) -> Result<Vec<u8>, EditError> {
    replace(raw(Path::new("a.py"), before), old, new, false).map(|edited| edited.bytes)
}

fn patched(before: &str, chunks: &str) -> Result<String, patch::PatchError> {
    let sections =
        patch::parse(&format!("*** Begin Patch\n*** Update File: a\n{chunks}\n*** End Patch"))?;
    let patch::Action::Update { chunks, .. } = &sections[0].action else { panic!("{sections:?}") };
    Ok(String::from_utf8(patch::apply(raw(Path::new("a"), before.as_bytes()), chunks)?).unwrap())
}

#[test]
fn edits_fit_their_place() {
    let python = "class A:\n    def f(x):\n        if x:\n            return 1\n        return 0\n";
    let grown = python.replace("return 1", "x += 1\n            return x");
    let cases = [
        ("\u{feff}a\r\nb\r\nc", "a\nb", "x\ny\nz", "\u{feff}x\r\ny\r\nz\r\nc"),
        ("a\r\nb\nc\rd\n", "a\nb\nc\nd", "A\nb\nC\nC\nD", "A\r\nb\nC\rC\nD\n"),
        ("a\r\nb\r\n", "\nb", "\nx\nb", "a\r\nx\r\nb\r\n"),
        ("a\rb\n\nc", "b\n", "", "a\r\r\nc"),
        ("a\nb", "b\n", "c\nd\n", "a\nc\nd"),
        ("a  \nb\t\nc\n", "a\nb\nc", "a\n$1 $& ${x}\nc", "a  \n$1 $& ${x}\nc\n"),
        (python, "if x:\n    return 1", "if x:\n    x += 1\n    return x", &grown),
        (python, "if x:\n\treturn 1\n", "if x:\n\tx += 1\n\treturn x\n", &grown),
        (python, "if x:\nreturn 1", "if x:\nx += 1\nreturn x", &grown),
        (python, "return 1", "x += 1\nreturn x", &grown),
        (python, "return 1", "x += 1\n            return x", &grown),
        (
            python,
            "return 0",
            "return 0\n\ndef g():\n    pass",
            &format!("{python}\ndef g():\n    pass\n"),
        ),
        (
            "f {\n\tg {\n\t\th\n\t}\n}\n",
            "g {\n  h\n}",
            "g {\n  i {\n    h\n  }\n}",
            "f {\n\tg {\n\t\ti {\n\t\t\th\n\t\t}\n\t}\n}\n",
        ),
        ("f {\n\tg\n}\n", "}", "}\nh {\n    i\n}", "f {\n\tg\n}\nh {\n\ti\n}\n"),
        ("f {\n  g\n}\n", "}", "}\nh {\n\ti\n}", "f {\n  g\n}\nh {\n  i\n}\n"),
        ("f {\n\tg\n}\n", "\tg", "  g", "f {\n  g\n}\n"),
        (
            "a:\n  b:\n    c\n",
            "    b:\n        c",
            "    b:\n        c\nd:\n    e",
            "a:\n  b:\n    c\nd:\n  e\n",
        ),
    ];
    for (before, old, new, after) in cases {
        let edited =
            edit(before.as_bytes(), old, new).map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(edited.as_deref(), Ok(after), "{old:?} -> {new:?}");
    }
}

#[test]
fn a_makefile_keeps_its_tabs() {
    let edited = replace(
        raw(Path::new("Makefile"), b"A = a \\\n    b\nall:\n"),
        "all:",
        "all:\n\tcc",
        false,
    )
    .unwrap();
    assert_eq!(edited.bytes, b"A = a \\\n    b\nall:\n\tcc\n");
}

#[test]
fn every_place_in_a_long_line_is_replaced() {
    let edited =
        replace(raw(Path::new("a"), ("a;".repeat(5000) + "\r\n").as_bytes()), ";", ";\n", true)
            .unwrap();
    assert_eq!(edited.bytes, ("a;\r\n".repeat(5000) + "\r\n").as_bytes());
}

#[test]
fn refusals_say_what_to_do() {
    let long: String = (0..20).map(|n| format!("line {n}\n")).collect();
    let cases: [(&[u8], &str, &str, &str); 11] = [
        (b"x\na\nx\n", "x", "y", "at lines 1, 3"),
        (b"a\na\na\n", "a\na", "b", "at lines 1, 2"),
        (
            b"one\ntwo\nlet total = 1;\nfour\n",
            "let totals = 2;",
            "",
            "2|two\n3|let total = 1;\n4|four",
        ),
        (b"caf\xe9\nx\n", "x", "😀", "windows-1252, which can't hold '😀'"),
        (b"caf\xe9s\nx\n", "x", "中文", "can't hold"),
        (b"\xef\xbb\xbf\xc3\xa9 \xff\nx\n", "x", "\u{fffd}", "not valid UTF-8"),
        (b"\0\x01\x02x", "x", "y", "binary"),
        (b"x", "", "y", "empty"),
        ("total\u{a0}= 1".as_bytes(), "total = 1", "", "U+00A0"),
        ("cafe\u{301}".as_bytes(), "café", "", "U+0301"),
        (long.as_bytes(), &long, "line 0\n// ... rest of the file unchanged\n", "drops 19 lines"),
    ];
    for (before, old, new, message) in cases {
        let error = edit(before, old, new).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    for comment in
        ["# ...", "<!-- existing content -->", "/* … */", "// (other methods stay the same)"]
    {
        assert!(
            overwrite(raw(Path::new("a"), long.as_bytes()), &format!("line 0\n{comment}\n"))
                .is_err(),
            "{comment}"
        );
    }
    assert!(overwrite(raw(Path::new("a"), long.as_bytes()), "# A shorter file\nline 0\n").is_ok());
}

#[test]
fn whole_lines_and_whole_files_take_the_files_style() {
    let (path, before) = (Path::new("a.ts"), b"class A {\r\n\tf() {\r\n\t\ta\r\n\t}\r\n}");
    let after = b"class A {\r\n\tf() {\r\n\t\tb\r\n\t}\r\n}";
    for new in [
        "f() {\n  b\n}\n",
        "    f() {\n        b\n    }",
        "f() {\n\t\tb\n\t}",
        "\tf() {\n\t\tb\n\t}",
    ] {
        assert_eq!(replace_lines(raw(path, before), 1..4, new).unwrap(), after, "{new:?}");
    }
    assert_eq!(
        overwrite(raw(path, before), "class A {\n  f() {\n    b\n  }\n}").unwrap().bytes,
        after
    );
    assert_eq!(rewrite(raw(Path::new("a"), b""), "a\r\nb\n").unwrap(), b"a\r\nb\n");
}

#[test]
fn whole_lines_do_not_double_the_neighbours_that_they_repeat() {
    let class = "use a;\n\nclass A {\n  /// Doc.\n  f() {\n    a\n  }\n\n  g() {\n  }\n}\n";
    let nested = "class A {\n  f() {\n    if (a) {\n      b\n    }\n  }\n}\n";
    let cases = [
        (class, 4..7, "/// Doc.\nf() {\n  b\n}", class.replace("    a", "    b")),
        (class, 4..7, "  f() {\n    b\n  }\n  g() {\n  }", class.replace("    a", "    b")),
        (class, 4..7, &class.replace("    a", "    b"), class.replace("    a", "    b")),
        (class, 5..6, "  f() {\n    b\n  }", class.replace("    a", "    b")),
        (
            "class A {\n  f() {\n    a\n  }\n}\n",
            1..4,
            "f() {\n  if (a) {\n    b\n  }\n}",
            nested.into(),
        ),
        ("x\nx\nx\n", 1..2, "x\ny\nx", "x\nx\ny\nx\n".into()),
        ("a\nb\nc\n", 1..2, "c", "a\nc\nc\n".into()),
        ("f {\n}\ng {\n}\n", 0..2, "h {\ng {\n}", "h {\ng {\n}\ng {\n}\n".into()),
    ];
    for (before, range, new, after) in cases {
        let bytes = replace_lines(raw(Path::new("a"), before.as_bytes()), range, new).unwrap();
        assert_eq!(String::from_utf8(bytes).unwrap(), after, "{new:?}");
    }
}

#[test]
fn patches_apply_top_to_bottom() {
    let twice = "fn a() {\n    1\n}\nfn b() {\n    1\n}\n";
    let cases = [
        (twice, "@@ fn b() {\n-    1\n+    2\n }", "fn a() {\n    1\n}\nfn b() {\n    2\n}\n"),
        (twice, "@@\n-1\n+2\n@@\n-1\n+3", "fn a() {\n    2\n}\nfn b() {\n    3\n}\n"),
        (twice, "@@ fn a\n@@ fn b\n+    0", "fn a() {\n    1\n}\nfn b() {\n    0\n    1\n}\n"),
        ("a\r\nb\r\na", "-a\n+c\n*** End of File", "a\r\nb\r\nc"),
        ("a\r\nb", "@@\n+c\n", "a\r\nb\r\nc"),
        ("“a” – b \n\nc\n", " \"a\" - b\n\n-c\n+d", "“a” – b \n\nd\n"),
        ("", "+a", "a\n"),
    ];
    for (before, chunks, after) in cases {
        assert_eq!(patched(before, chunks).as_deref(), Ok(after), "{chunks}");
    }
    for (chunks, message) in [
        ("-    1\n+2", "lines 2, 5"),
        ("-fn c() {", "1|fn a"),
        ("é", "Line 3"),
        ("@@", "no changed"),
    ] {
        let error = patched(twice, chunks).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let wrapped = patch::parse(
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a b\n+x\n*** End Patch\nEOF\n",
    );
    assert_eq!(
        wrapped.unwrap(),
        [patch::Section { path: "a b".into(), action: patch::Action::Add("x\n".into()) }]
    );
}

#[test]
fn random_edits_leave_every_other_byte() {
    let (western, japanese) =
        ("Le café coûte 5 €, déjà payé à Noël", "これは設定ファイルです。表示を変更します");
    let kinds: [(Charset, &[u8], &str); 12] = [
        (Charset::Utf8, b"", "é😀中 text"),
        (Charset::Utf8, b"\xef\xbb\xbf", western),
        (Charset::Utf16 { big_endian: false }, b"\xff\xfe", "é😀中 text"),
        (Charset::Utf16 { big_endian: false }, b"\xff\xfe", japanese),
        (Charset::Utf16 { big_endian: true }, b"\xfe\xff", western),
        (Charset::Utf32 { big_endian: false }, b"\xff\xfe\0\0", "é😀中 text"),
        (Charset::Legacy(WINDOWS_1252), b"", western),
        (Charset::Legacy(WINDOWS_1251), b"", "Это файл настроек, не изменяйте его"),
        (Charset::Legacy(GBK), b"", "这是一个配置文件，请不要修改其中的注释。"),
        (Charset::Legacy(SHIFT_JIS), b"", japanese),
        (Charset::Legacy(EUC_JP), b"", japanese),
        (Charset::Legacy(ISO_2022_JP), b"", japanese),
    ];
    for seed in 0..600 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (charset, mark, words) = kinds[seed as usize % kinds.len()];
        let count = random.usize(3..8);
        let mut ends: Vec<_> =
            (0..count).map(|_| random.choice(["\n", "\r\n", "\r"]).unwrap()).collect();
        ends[0] = if random.bool() { "\n" } else { "\r\n" };
        ends[count - 1] = if random.bool() { "" } else { ends[count - 1] };
        let mut bodies: Vec<_> = (0..count).map(|n| format!("key{n} = {words};")).collect();
        let file = |bodies: &[String]| {
            let text: String =
                bodies.iter().zip(&ends).flat_map(|(body, end)| [body.as_str(), end]).collect();
            [mark, &charset.encode(&text).unwrap()].concat()
        };
        let before = file(&bodies);
        let start = random.usize(..count);
        let (end, changed) = (random.usize(start..count) + 1, start);
        let old = bodies[start..end].join("\n");
        let cut =
            |random: &mut fastrand::Rng| words.floor_char_boundary(random.usize(..words.len()));
        bodies[changed] = format!(
            "key{changed} = {}$1{};",
            &words[..cut(&mut random)],
            &words[cut(&mut random)..]
        );
        let after = file(&bodies);

        assert_eq!(
            edit(&before, &old, &bodies[start..end].join("\n")).as_ref(),
            Ok(&after),
            "seed {seed}"
        );
        let whole = bodies.join("\n") + if ends[count - 1].is_empty() { "" } else { "\n" };
        assert_eq!(rewrite(raw(Path::new("a"), &before), &whole), Ok(after), "seed {seed}");
    }
}

#[test]
fn random_text_is_rewritten_exactly_and_never_panics() {
    let pieces = ["a", "b", " ", "\t", "é", "😀", "\n", "\r\n", "\r", "{", "-", "+"];
    for seed in 0..4000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = |most| {
            (0..random.usize(..most)).map(|_| random.choice(pieces).unwrap()).collect::<String>()
        };
        let (before, old, new) = (text(24), text(4), text(12));
        let rewritten =
            String::from_utf8(rewrite(raw(Path::new("a"), before.as_bytes()), &new).unwrap())
                .unwrap();
        assert_eq!(lines::with_lf(&rewritten), lines::with_lf(&new), "seed {seed}");
        if let Ok(edited) = replace(raw(Path::new("a"), before.as_bytes()), &old, &old, true) {
            assert_eq!(edited.bytes, before.as_bytes(), "seed {seed}");
        }
        replace(raw(Path::new("a"), before.as_bytes()), &old, &new, true).ok();
        replace_lines(raw(Path::new("a"), before.as_bytes()), 1..3, &new).ok();
        patched(&before, &format!("-{old}\n+{new}")).ok();
    }
}
