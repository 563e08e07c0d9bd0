//! The secrets in a file: a `.env` file, a tool's config, or any other that is denied.

use std::collections::HashSet;
use std::path::Path;

use pinion_workspace::text::{self, lines};

use super::format::{Format, is_vault};
use super::mask::Secrets;
use super::matcher::{Kind, Secret};
use super::patterns;
use super::rating::{Name, Rating, has_random_run, is_placeholder, is_readable, rate};
use super::settings::Found;

/// A shorter word may be the id of a commit, or of an account.
const MIN_UNNAMED_SECRET: usize = 16;
const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')];

impl Secrets {
    /// The secrets of one `.env` file, and those that are known by their form.
    pub fn of_env_file(text: &str) -> Secrets {
        Secrets::default().with(env_secrets(text))
    }
}

/// The values to mask in all text.
pub(super) fn values_of(path: &Path, format: Format, bytes: &[u8]) -> Vec<Secret> {
    let decoded = text::decode(bytes);
    if format == Format::Env {
        // A stray control character must not make the values public.
        let text = match decoded {
            Some(decoded) => decoded.into_text(),
            None => String::from_utf8_lossy(bytes).replace('\0', ""),
        };
        let mut secrets = env_secrets(&text);
        if bytes.contains(&0) {
            secrets.extend(as_printed_in_utf16(&secrets));
        }
        return secrets;
    }
    let Some(decoded) = decoded else { return Vec::new() };
    let text = decoded.text();
    let mut found = Found::default();
    if matches!(format, Format::Config | Format::Settings) && is_vault(path) {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+".contains(c));
        for word in words.filter(|word| has_random_run(word, MIN_UNNAMED_SECRET)) {
            found.add_value(word);
        }
    }
    if matches!(format, Format::Settings | Format::Source) {
        // A private key takes several lines.
        let by_form = patterns::find(text).into_iter().map(|range| &text[range]);
        by_form.filter(|value| looks_random(value)).for_each(|value| found.add(value, Kind::Whole));
        for line in lines::split(text).map(|line| line.body) {
            let is_string = |value: &str| {
                ['"', '\''].iter().any(|it| line.contains(&format!("{it}{value}{it}")))
            };
            found.add_inner_secrets(line, looks_random, |value| {
                looks_random(value) && (format == Format::Settings || is_string(value))
            });
        }
        return found.0;
    }
    for range in patterns::find(text) {
        found.add(&text[range], Kind::Whole);
    }
    for line in lines::split(text).map(|line| line.body) {
        // A denied file may be source, where `token = next_token` sets no secret.
        found.add_inner_secrets(
            line,
            |_| true,
            |value| format == Format::Config || has_random_run(value, 6),
        );
        if path.ends_with(".pgpass") {
            found.add_setting("password", line.splitn(5, ':').nth(4).unwrap_or_default());
        }
    }
    if path.ends_with(".netrc") || path.ends_with("_netrc") {
        let words: Vec<&str> = text.split_whitespace().collect();
        for pair in words.windows(2).filter(|pair| pair[0] == "password") {
            found.add_setting("password", pair[1]);
        }
    }
    found.0
}

/// False for `bookshelf`, `test1234` and `b64decode(`, which the project's code may use too.
fn looks_random(value: &str) -> bool {
    value.len() >= 8
        && !is_readable(value)
        && !value.contains(' ')
        && !value.ends_with('(')
        && !is_placeholder(value.trim_end_matches(|c: char| c.is_ascii_digit()))
}

/// `cat` prints a UTF-16 file with a NUL after each letter, which command output has as a space.
fn as_printed_in_utf16(secrets: &[Secret]) -> Vec<Secret> {
    let mut spaced = Vec::new();
    for secret in secrets.iter().filter(|secret| !matches!(secret.kind, Kind::Labelled { .. })) {
        let letters: Vec<String> = secret.text.chars().map(String::from).collect();
        spaced.push(Secret { text: letters.join(" "), kind: Kind::Whole });
    }
    spaced
}

/// The secrets in the text of a `.env` file.
///
/// Shells, Docker, Node and Python each read `TOKEN=a$b#c` differently, and a program may print the
/// line itself. So each value counts both as parsed and as written. The parser gets one line at a
/// time: otherwise one stray quote would hide the rest, and `$a$a` could grow without bound.
fn env_secrets(text: &str) -> Vec<Secret> {
    let mut settings: Vec<(String, String)> = Vec::new();
    // The name and the closing quote of a value that goes on over several lines.
    let mut open: Option<(&str, char)> = None;
    for line in lines::split(text::without_mark(text)) {
        // A secret that is commented out may still work.
        let line = line.body.trim_start_matches(['#', ' ', '\t']).trim_end();
        let written = split_setting(line);
        if let Some((name, quote)) = open {
            let (inside, rest) = line.split_once(quote).unwrap_or((line, ""));
            if inside.len() < line.len() || !rest.is_empty() {
                open = None;
            }
            if written.is_none() && inside.len() >= 8 {
                settings.push((name.into(), inside.into()));
            }
        }
        let Some((name, value)) = written else {
            let words = line.split_whitespace().filter(|word| has_random_run(word, 12));
            let unquoted = words.map(|word| word.trim_matches(['"', '\'', '`', ',']));
            settings.extend(unquoted.map(|word| (String::new(), word.into())));
            continue;
        };
        settings.extend(dotenvy::from_read_iter(line.as_bytes()).flatten().filter(
            // The parser fills `$HOME` in from Pinion's own environment.
            |(_, parsed)| !value.contains('$') || parsed.len() <= value.len(),
        ));
        let (readings, unclosed) = as_written(value);
        settings.extend(readings.into_iter().map(|reading| (name.into(), reading.into())));
        if let Some(quote) = unclosed {
            open = Some((name, quote));
        }
    }

    // With `DB_USER=shop` and `DB_PASSWORD=shop`, `shop` is a word of the project.
    let is_plain = |(name, value): &&(String, String)| {
        Name::of(name) == Name::Plain && rate(Name::Plain, value) == Rating::Ordinary
    };
    let plain: HashSet<&str> = settings.iter().filter(is_plain).map(|it| it.1.as_str()).collect();
    let mut found = Found::default();
    for (name, value) in &settings {
        if Name::of(name) != Name::Plain && plain.contains(value.as_str()) {
            continue;
        }
        for line in value.split(['\n', '\r']).flat_map(|line| line.split("\\n")) {
            if line.len() == value.len() || line.len() >= 8 {
                found.add_setting(name, line.trim());
            }
        }
        if value.contains("\\n") && !value.contains("-----") {
            found.add_setting(name, value);
        }
    }
    found.0
}

/// The name and the rest of `NAME=…`, `export NAME = …`, `$env:NAME=…` or `NAME: …`.
fn split_setting(line: &str) -> Option<(&str, &str)> {
    let line = line.strip_prefix("$env:").unwrap_or(line);
    let (label, value) = line.split_once(['=', ':'])?;
    let name = label.split_whitespace().next_back()?.trim_matches(['"', '\'']);
    // Base64 ends in `=`, and a URL has a colon.
    let is_padding = value.trim_matches(['=', '"', '\'']).is_empty() && !is_readable(name);
    let is_url = value.starts_with("//") && line[label.len()..].starts_with(':');
    if is_padding || is_url { None } else { Some((name, value.trim())) }
}

/// What a value may be to a program that takes it literally, and the quote that it leaves open.
fn as_written(value: &str) -> (Vec<&str>, Option<char>) {
    for (opening, closing) in QUOTES {
        let Some(rest) = value.strip_prefix(opening) else { continue };
        let mut closings = rest.match_indices(closing).map(|(at, _)| at);
        return match closings.find(|at| !rest[..*at].ends_with('\\')) {
            Some(end) => (vec![&rest[..end]], None),
            None => (vec![rest.trim_end_matches(closing)], Some(closing)),
        };
    }
    let mut hashes = value.match_indices('#').map(|(at, _)| at);
    let comment = hashes.find(|at| value[..*at].ends_with(char::is_whitespace));
    let value = value[..comment.unwrap_or(value.len())].trim_end().trim_end_matches([';', ',']);
    if value.starts_with("# ") {
        return (Vec::new(), None);
    }
    let mut readings = vec![value];
    // Node ends a value at any `#`, and a list is printed one item at a time.
    let items = value.split(['#', ',', ' ', '\t']);
    readings.extend(items.filter(|item| item.len() < value.len() && has_random_run(item, 4)));
    (readings, None)
}
