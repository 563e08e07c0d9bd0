//! The numbers that a read puts before lines, and catching text that still has them.

use rustc_hash::FxHashSet;

use super::error::EditError;
use super::lines;
use crate::truncate;

/// A number on every line would add a tenth to each later request, so a whole file gets one on
/// every tenth.
pub const NUMBER_EVERY: usize = 10;

/// The number and the text of a line as a read shows it (`12|text`), or as `cat -n` does.
pub fn split(line: &str) -> Option<(usize, &str)> {
    let unpadded = line.trim_start_matches(' ');
    let rest = unpadded.trim_start_matches(|character: char| character.is_ascii_digit());
    let number = unpadded[..unpadded.len() - rest.len()].parse().ok()?;
    let separator = if unpadded.len() < line.len() { '\t' } else { '|' };
    Some((number, rest.strip_prefix(separator)?))
}

/// Refuses `new` if it has lines of `old` behind their numbers, or is numbered as a whole read is.
pub fn check(old: &str, new: &str) -> Result<(), EditError> {
    let old: Vec<&str> = lines::split(old).map(|line| line.body.trim()).collect();
    let known: FxHashSet<&str> = old.iter().copied().collect();
    let mut numbered = Vec::new();
    let mut total = 0;
    for line in lines::split(new) {
        total += 1;
        let Some((number, text)) = split(line.body) else { continue };
        if known.contains(line.body.trim()) {
            continue;
        }
        let original = number.checked_sub(1).and_then(|index| old.get(index));
        if !text.trim().is_empty() && original == Some(&text.trim()) {
            return Err(refusal(line.body));
        }
        numbered.push((number, total, line.body));
    }
    let counts_in_tens = numbered.iter().zip(1..).all(|(line, nth)| line.0 == nth * NUMBER_EVERY);
    match numbered[..] {
        // One number says little, unless it stands on its own line.
        [(number, place, line)] if counts_in_tens && number == place => Err(refusal(line)),
        [(.., line), _, ..] if counts_in_tens && numbered.len() * 4 < total => Err(refusal(line)),
        _ => Ok(()),
    }
}

/// Refuses `new` if most of it is copied, numbers and all, from `read`, which numbers every line.
pub fn check_copy(read: &str, new: &str) -> Result<(), EditError> {
    let shown: FxHashSet<&str> = lines::split(read).map(|line| line.body).collect();
    let copied: Vec<&str> = lines::split(new)
        .map(|line| line.body)
        .filter(|line| split(line).is_some() && shown.contains(line))
        .collect();
    match copied.first() {
        Some(line) if copied.len() * 2 > lines::split(new).count() => Err(refusal(line)),
        _ => Ok(()),
    }
}

fn refusal(line: &str) -> EditError {
    EditError::Numbered { line: truncate::shorten(line, 80).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_from_a_read_are_told_from_data() {
        let old: String = (1..=25).map(|n| format!("line {n}\n")).collect();
        let tenths = old.replace("line 10", "10|ten").replace("line 20", "20|");
        for new in ["1|line 1\n2|changed\n", "new\n     2\tline 2\n", &tenths] {
            assert!(check(&old, new).is_err(), "{new}");
        }
        assert!(check("", &tenths).is_err());
        let data = [
            ("1|ann\n2|bob\n", "1|ann\n2|cy\n3|di\n"),
            ("", "10|ann\n20|bob\n"),
            ("", "id|name\n10|ann\n"),
            ("a\n", "1\ta\n"),
        ];
        for (old, new) in data {
            assert_eq!(check(old, new), Ok(()), "{new}");
        }
        assert!(check("1|ann\n", "1|1|ann\n").is_err());
    }
}
