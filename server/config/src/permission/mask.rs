//! Takes secrets out of text on its way to the model.
//!
//! The user's own programs may read denied files, so what they print is checked against those
//! files' contents.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use pinion_exec::shell::is_secret_name;
use regex::Regex;

use super::{Grant, Policy, secrets};

pub const MASK: &str = "[masked]";

const MAX_FILE_BYTES: u64 = 256 * 1024;
/// A shorter value or line is too likely to be in other text by chance.
const MIN_SECRET: usize = 4;
const MIN_VALUE: usize = 8;
const COMMON_VALUES: [&str; 21] = [
    "true",
    "false",
    "null",
    "none",
    "test",
    "testing",
    "local",
    "development",
    "production",
    "staging",
    "localhost",
    "password",
    "secret",
    "postgres",
    "postgresql",
    "disabled",
    "enabled",
    "required",
    "root",
    "admin",
    "default",
];

struct Secret {
    text: String,
    /// It is short, so it counts only as a line of its own, or after grep's `path:`.
    only_as_line: bool,
}

impl Policy {
    /// Masks the values in `.env` files, and private keys.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask_output(text, &Grant::default())
    }

    /// Also masks the lines of the other denied files that a call with this grant may have read.
    pub fn mask_output<'a>(&self, text: &'a str, grant: &Grant) -> Cow<'a, str> {
        if text.len() < MIN_SECRET {
            return text.into();
        }
        let mut found: Vec<Secret> =
            grant.masked.iter().flat_map(|path| secrets_in(path, true)).collect();
        let nearby = self.secret_files(grant.may_read_secrets);
        found.extend(nearby.iter().flat_map(|path| secrets_in(path, !secrets::is_env_file(path))));
        hide(text, &found)
    }

    /// Masks what a denied file held before a program changed or removed it, which no later look at
    /// the disk finds.
    pub fn mask_former<'a>(&self, text: &'a str, path: &Path, bytes: &[u8]) -> Cow<'a, str> {
        if bytes.len() as u64 > MAX_FILE_BYTES || self.files.secrecy(path).is_none() {
            return text.into();
        }
        hide(text, &secrets_of(bytes, !secrets::is_env_file(path)))
    }
}

fn hide<'a>(text: &'a str, found: &[Secret]) -> Cow<'a, str> {
    let Ok(matcher) = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(found.iter().map(|it| &it.text))
    else {
        return MASK.into();
    };
    let mut masked = String::new();
    let mut copied = 0;
    for hit in matcher.find_iter(text) {
        let before = text[..hit.start()].trim_end_matches([' ', '\t']);
        let after = &text[hit.end()..];
        let is_whole_line = (before.is_empty() || before.ends_with(['\n', ':']))
            && (after.is_empty() || after.starts_with(['\n', '\r']));
        if is_whole_line || !found[hit.pattern().as_usize()].only_as_line {
            masked.extend([&text[copied..hit.start()], MASK]);
            copied = hit.end();
        }
    }
    let text: Cow<'_, str> =
        if copied == 0 { text.into() } else { (masked + &text[copied..]).into() };
    if text.contains("PRIVATE KEY-----") { mask_private_keys(&text).into() } else { text }
}

fn secrets_in(path: &Path, whole_lines: bool) -> Vec<Secret> {
    let is_small = path
        .metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES);
    let bytes = if is_small { std::fs::read(path).unwrap_or_default() } else { Vec::new() };
    secrets_of(&bytes, whole_lines)
}

fn secrets_of(bytes: &[u8], whole_lines: bool) -> Vec<Secret> {
    let Some(decoded) = pinion_workspace::text::decode(bytes) else { return Vec::new() };
    let mut found = Vec::new();
    let mut short_lines = Vec::new();
    for line in decoded.text().lines().map(str::trim) {
        if whole_lines && line.len() >= MIN_VALUE {
            found.push(line.to_owned());
        } else if whole_lines && line.len() >= MIN_SECRET && !COMMON_VALUES.contains(&line) {
            short_lines.push(Secret { text: line.to_owned(), only_as_line: true });
        }
        // A line with no name may be the middle of a value that spans several.
        let Some((name, value)) =
            line.split_once(['=', ':']).filter(|(_, value)| !value.trim_matches('=').is_empty())
        else {
            if !line.starts_with('#') && line.len() >= 2 * MIN_VALUE {
                found.push(line.trim_end_matches(['"', '\'']).to_owned());
            }
            continue;
        };
        let value = unquoted(value.trim());
        if is_worth_masking(name, value) {
            found.push(value.to_owned());
            found.extend(
                value.split("\\n").filter(|piece| piece.len() >= 2 * MIN_VALUE).map(str::to_owned),
            );
            let password =
                url::Url::parse(value).ok().and_then(|url| url.password().map(str::to_owned));
            found.extend(password.filter(|password| is_worth_masking("PASSWORD", password)));
        }
    }
    found.retain(|text| text.len() >= MIN_SECRET);
    found.into_iter().map(|text| Secret { text, only_as_line: false }).chain(short_lines).collect()
}

fn unquoted(value: &str) -> &str {
    match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => {
            value[1..].rsplit_once(quote).map_or(&value[1..], |(inside, _)| inside)
        }
        _ => value.split(" #").next().unwrap_or(value).trim_end(),
    }
}

/// Masking `true`, `3000` or `http://localhost:3000` would hide nothing and garble much.
fn is_worth_masking(name: &str, value: &str) -> bool {
    let is_local = |url: url::Url| {
        url.password().is_none()
            && url.query().is_none()
            && matches!(url.host_str(), Some("localhost" | "127.0.0.1"))
    };
    if COMMON_VALUES.contains(&value.to_lowercase().as_str())
        || value == "127.0.0.1"
        || url::Url::parse(value).is_ok_and(is_local)
    {
        return false;
    }
    let is_number = value.chars().all(|c| c.is_ascii_digit());
    let is_word = value.chars().all(|c| c.is_ascii_lowercase());
    match is_secret_name(name) {
        true if is_number => value.len() >= 6,
        true => value.len() >= MIN_SECRET,
        false if is_number || is_word => value.len() >= 12,
        false => {
            value.len() >= MIN_VALUE
                || (value.len() >= 6 && value.contains(|c: char| c.is_ascii_digit()))
        }
    }
}

/// A key is recognised by its PEM header, whatever its file is called.
fn mask_private_keys(text: &str) -> String {
    static BLOCK: LazyLock<Option<[Regex; 2]>> = LazyLock::new(|| {
        let block = Regex::new(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END|\z)").ok()?;
        Some([block, Regex::new(r"[A-Za-z0-9+/]{40,}=*").ok()?])
    });
    let Some([block, base64]) = &*BLOCK else { return MASK.into() };
    block
        .replace_all(text, |key: &regex::Captures<'_>| {
            base64.replace_all(&key[0], MASK).into_owned()
        })
        .into_owned()
}
