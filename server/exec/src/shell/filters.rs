//! `sed`, `awk` and `jq`, which only read unless their own script says otherwise.

use super::arg::Arg;
use super::call::{Call, UNKNOWN, WRITES_OR_RUNS};
use super::judge::Judge;
use super::judgement::Use;
use super::options::Options;
use super::readers::Operands;

/// Each is followed to the end of its statement, which can be the end of the script.
const MAX_AWK_PRINTS: usize = 200;

impl Judge {
    pub fn filter(&mut self, call: &mut Call<'_>) -> bool {
        let (valued, harmless, only_reads): (_, _, fn(&str) -> bool) = match call.name {
            "sed" => (
                "-e --expression",
                "-e --expression -n --quiet --silent -E -r --regexp-extended -s -u -z",
                sed_only_reads,
            ),
            "awk" | "gawk" | "mawk" => ("-F -v", "-F -v", awk_only_reads),
            "jq" => (
                "--indent",
                "-r -c -e -s -n -j -a -S -M -R --raw-output --compact-output --slurp --sort-keys --tab --indent",
                jq_only_reads,
            ),
            _ => return false,
        };
        self.found.reshapes_lines = true;
        let options = Options::parse(call.args, valued);
        if let Some(flag) =
            options.flags.iter().find(|flag| !super::options::is_listed(&flag.name, harmless))
        {
            call.mark_unsafe(&flag.word, WRITES_OR_RUNS);
        }
        self.check_flags(&options, "", call);
        let mut scripts: Vec<&Arg> = options.values("-e --expression").collect();
        let mut files = &options.operands[..];
        if let ([], [script, rest @ ..]) = (&scripts[..], files) {
            (scripts, files) = (vec![script], rest);
        }
        for script in scripts {
            match script.known() {
                Some(text) if only_reads(text) => {}
                Some(text) => call.mark_unsafe(text, WRITES_OR_RUNS),
                None => call.mark_unsafe(script.text(), UNKNOWN),
            }
        }
        // A file that is named like a flag would be taken for one.
        if let Some(names) = files.iter().find(|file| matches!(file, Arg::Names(..))) {
            call.mark_unsafe(names.text(), UNKNOWN);
        }
        self.operands(files, Operands::Read, call);
        if call.name == "sed" && options.has("-i -I --in-place") {
            self.found
                .uses
                .extend(files.iter().filter_map(|file| call.path(file)).map(Use::Change));
        }
        true
    }
}

fn sed_only_reads(script: &str) -> bool {
    let mut rest = Some(script);
    while let Some(text) = rest.filter(|text| !text.is_empty()) {
        rest = after_sed_token(text);
    }
    rest.is_some()
}

/// Skips one address or command. `None` for a command that is not known to be harmless, such as
/// `w`, `r` and `e`.
fn after_sed_token(text: &str) -> Option<&str> {
    let mut chars = text.chars();
    match chars.next()? {
        '/' => Some(after_regex(chars.as_str(), '/')?.trim_start_matches(['I', 'M'])),
        's' | 'y' => {
            let delimiter =
                chars.next().filter(|c| c.is_ascii_punctuation() && !"\\[]".contains(*c))?;
            let (_, flags) =
                split_at_delimiter(after_regex(chars.as_str(), delimiter)?, delimiter)?;
            let rest =
                flags.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM ".contains(c));
            (rest.is_empty() || rest.starts_with([';', '\n', '}'])).then_some(rest)
        }
        c if c.is_ascii_digit() || " \t\n;,$~+!{}=pPdDqQnNhHgGxlz".contains(c) => {
            Some(chars.as_str())
        }
        _ => None,
    }
}

/// Versions of sed disagree on a delimiter between brackets, so a pattern that ends inside them is
/// not followed.
fn after_regex(text: &str, delimiter: char) -> Option<&str> {
    let (pattern, rest) = split_at_delimiter(text, delimiter)?;
    let (mut unread, mut is_open) = (pattern, false);
    while let Some(c) = unread.chars().next() {
        unread = &unread[c.len_utf8()..];
        match (c, is_open) {
            ('\\', false) => unread = unread.get(unread.chars().next()?.len_utf8()..)?,
            ('[', false) => {
                is_open = true;
                unread = unread.strip_prefix('^').unwrap_or(unread);
                unread = unread.strip_prefix(']').unwrap_or(unread);
            }
            ('[', true) if unread.starts_with(':') => unread = unread.split_once(":]")?.1,
            ('[', true) if unread.starts_with(['.', '=']) => return None,
            (']', true) => is_open = false,
            _ => {}
        }
    }
    (!is_open).then_some(rest)
}

fn split_at_delimiter(text: &str, delimiter: char) -> Option<(&str, &str)> {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            _ if c == delimiter => return Some((&text[..at], chars.as_str())),
            _ => {}
        }
    }
    None
}

fn awk_only_reads(script: &str) -> bool {
    let reaches_out = ["system", "getline", "ARGV", "ENVIRON", "SYMTAB", "@"]
        .iter()
        .any(|word| script.contains(word));
    !reaches_out
        && script.matches("print").count() <= MAX_AWK_PRINTS
        && !script.match_indices("print").any(|(at, _)| redirects_print(&script[at..]))
}

fn redirects_print(statement: &str) -> bool {
    let mut rest = statement;
    while let Some(at) = rest.find(['"', '/', '#', '>', '|', ';', '}']) {
        let after = &rest[at + 1..];
        match rest.as_bytes()[at] {
            b';' | b'}' => return false,
            b'"' => rest = split_at_delimiter(after, '"').map_or(">", |(_, after)| after),
            // After a slash or a comment it is unclear what is inside a string.
            b'/' | b'#' => return after.contains(['>', '|']),
            _ => return true,
        }
    }
    false
}

fn jq_only_reads(filter: &str) -> bool {
    let mut words = filter.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.');
    !words.any(|word| {
        ["env", "ENV", "import", "include"].contains(&word.split('.').next().unwrap_or_default())
    })
}
