//! What an edit does to a file whose encoding is marked, configured or guessed.

use std::path::Path;

use encoding_rs::{
    BIG5, EUC_JP, EUC_KR, Encoding, GB18030, GBK, ISO_8859_2, KOI8_R, SHIFT_JIS, WINDOWS_1250,
    WINDOWS_1251, WINDOWS_1252,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Words that are too short for a sure guess, so that many guesses are wrong.
static WORDS: [(&Encoding, &[&str]); 11] = [
    (WINDOWS_1252, &["é", "café", "Größe", "niño", "5 €", "it’s", "ação", "déjà vu"]),
    (GBK, &["你好", "中文", "注释", "配置文件", "世界", "时间", "测试数据", "这是一个测试。"]),
    (GB18030, &["这是配置文件😀", "你好😀"]),
    (SHIFT_JIS, &["テスト", "こんにちは", "日本語", "設定ファイル", "表示する"]),
    (EUC_JP, &["テスト", "こんにちは", "設定ファイル"]),
    (EUC_KR, &["안녕하세요", "설정 파일", "한국어"]),
    (BIG5, &["設定檔案", "這是一個測試", "繁體中文"]),
    (WINDOWS_1251, &["я", "привет", "Настройки", "тест"]),
    (KOI8_R, &["я", "привет", "Настройки", "тест"]),
    (WINDOWS_1250, &["zażółć gęślą", "Příliš žluťoučký"]),
    (ISO_8859_2, &["zażółć gęślą", "Příliš žluťoučký"]),
];

fn raw(bytes: &[u8], configured: Option<Charset>) -> RawFile<'_> {
    RawFile { path: Path::new("a.py"), bytes, configured }
}

fn edit(before: &[u8], old: &str, new: &str) -> Result<Vec<u8>, EditError> {
    replace(raw(before, None), old, new, false).map(|edited| edited.bytes)
}

fn file(encoding: &'static Encoding, comment: &str, value: &str) -> Vec<u8> {
    encoding.encode(&format!("# {comment}\nx = {value}\n")).0.into_owned()
}

#[test]
fn bytes_that_would_not_survive_decoding_stay() {
    let cases: [(&[u8], &str, &str, &[u8]); 4] = [
        (b"\xef\xbb\xbfa \xff b\n", "a \u{fffd} b", "A \u{fffd} B", b"\xef\xbb\xbfA \xff B\n"),
        (b"\xc3\xa9 a \xff b\n", " b", " B", b"\xc3\xa9 a \xff B\n"),
        (b"\xff\xfea\0\0\xd8b\0\n", "b", "c", b"\xff\xfea\0\0\xd8c\0\n"),
        (b"\x1b$B$\"$$$&\x1b(J\n", "い", "x", b"\x1b$B$\"\x1b(Bx\x1b$B$&\x1b(J\n"),
    ];
    for (before, old, new, after) in cases {
        assert_eq!(edit(before, old, new).as_deref(), Ok(after), "{old}");
    }
}

#[test]
fn a_short_file_takes_any_text_in_its_configured_encoding() {
    for (encoding, words) in WORDS {
        for first in words {
            let before = file(encoding, first, "1");
            let before = raw(&before, Some(encoding.into()));
            assert_eq!(before.decode().unwrap().text(), format!("# {first}\nx = 1\n"));
            for second in words {
                let edited = replace(before, "x = 1", &format!("x = {second}"), false).unwrap();
                assert_eq!(edited.bytes, file(encoding, first, second), "{first} + {second}");
            }
        }
    }
}

#[test]
fn a_configured_encoding_gives_way_only_to_a_mark() {
    let cases: [(_, &[u8], _, _, &[u8]); 5] = [
        ("sjis", b"\x87\x90 a\n", "≒ a", "≒ b", b"\x87\x90 b\n"),
        ("latin1", b"x\n", "x", "é", b"\xe9\n"),
        ("utf-16be", b"\0x\0\n", "x", "é", b"\0\xe9\0\n"),
        ("utf-8", b"\xff x\n", "x", "é", b"\xff \xc3\xa9\n"),
        ("latin1", b"\xef\xbb\xbfx\n", "x", "é", b"\xef\xbb\xbf\xc3\xa9\n"),
    ];
    for (label, before, old, new, after) in cases {
        let edited = replace(raw(before, Charset::for_label(label)), old, new, false).unwrap();
        assert_eq!(edited.bytes, after, "{label}");
    }
}

#[test]
fn a_character_that_no_wrong_guess_can_spoil_needs_no_config() {
    let cases = [
        (WINDOWS_1252, "café".to_owned(), "ü"),
        (WINDOWS_1251, "Это файл настроек, не изменяйте его. ".repeat(3), "щука"),
        (GBK, "这是一个配置文件，请不要修改其中的注释。".repeat(2), "你好"),
    ];
    for (encoding, comment, added) in cases {
        let edited = edit(&file(encoding, &comment, "1"), "x = 1", &format!("x = {added}"));
        assert_eq!(edited, Ok(file(encoding, &comment, added)), "{added}");
    }
}

#[test]
fn terminal_colours_are_not_taken_for_japanese() {
    assert_eq!(decode(b"\x1b[31mred\x1b(B\x1b[m\n").unwrap().charset(), Charset::Utf8);
}

#[test]
fn utf8_with_a_stray_byte_gets_no_characters_in_another_encoding() {
    let before = ["déjà vu, ".repeat(40).as_bytes(), b"\xff\nx = 1\n"].concat();
    let error = edit(&before, "x = 1", "x = ü").unwrap_err().to_string();
    assert!(error.contains("files.encodings"), "{error}");
}

#[test]
fn utf8_with_a_stray_byte_gets_no_second_one() {
    for (stray, shown_as) in [(0xe9, "é"), (0x92, "’")] {
        let before = ["# déjà vu, caf".as_bytes(), &[stray], b"\nx = 1\n"].concat();
        assert!(decode(&before).unwrap().text().contains(&format!("caf{shown_as}")));
        let error = edit(&before, "x = 1", &format!("x = {shown_as}")).unwrap_err().to_string();
        assert!(error.contains("files.encodings"), "{error}");
    }
}

#[test]
fn garbled_utf8_that_the_model_copies_keeps_its_bytes() {
    let file = |value: &str| [b"# caf\xe9 ", format!("déjà vu\nx = {value}\n").as_bytes()].concat();
    assert_eq!(edit(&file("1"), "x = 1", "x = Ã©"), Ok(file("é")));
}

proptest! {
    #![proptest_config(Config {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_wrong_guess_never_damages_a_file(
        (encoding, words) in select(&WORDS[..]),
        picks in prop::collection::vec(any::<Index>(), 1..4),
        added in any::<Index>(),
    ) {
        let comment: Vec<&str> = picks.iter().map(|pick| *pick.get(words)).collect();
        let comment = comment.join(" ");
        let before = file(encoding, &comment, "1");
        let ascii_edit = Ok(file(encoding, &comment, "2"));
        prop_assert_eq!(&edit(&before, "x = 1", "x = 2"), &ascii_edit);

        // The model writes back what it was shown, however garbled that is.
        let shown = decode(&before).unwrap().into_text();
        prop_assert_eq!(&rewrite(raw(&before, None), &shown.replace("x = 1", "x = 2")), &ascii_edit);

        let added = added.get(words);
        match edit(&before, "x = 1", &format!("x = {added}")) {
            Ok(after) => prop_assert_eq!(after, file(encoding, &comment, added)),
            Err(error) => prop_assert!(error.to_string().contains("files.encodings"), "{error}"),
        }
    }

    #[test]
    fn an_ascii_edit_keeps_bytes_that_are_in_no_encoding(
        noise in prop::collection::vec(0x80..=0xff_u8, 1..40),
    ) {
        let file = |value: &[u8]| [b"# ", &noise[..], b"\nx = ", value, b"\n"].concat();
        prop_assert_eq!(edit(&file(b"1"), "x = 1", "x = 2"), Ok(file(b"2")));
    }
}
