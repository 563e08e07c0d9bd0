//! Comments that give the agent an instruction, such as `// pinion: handle the empty list`.

use std::ops::Range;

use pinion_workspace::text::lines;

const KEYWORD: &str = "pinion:";
/// Each way to open a comment, and what closes it if the line's end does not. A longer one comes
/// before its own end.
const SYNTAXES: [(&str, &str); 18] = [
    ("<!--", "-->"),
    ("--[[", "]]"),
    ("{/*", "*/}"),
    ("/**", "*/"),
    ("/*", "*/"),
    ("(*", "*)"),
    ("{-", "-}"),
    ("{#", "#}"),
    ("<#", "#>"),
    ("//", ""),
    ("--", ""),
    ("#", ""),
    (";", ""),
    ("%", ""),
    ("!", ""),
    ("*", "*/"),
    ("\"", ""),
    ("'", ""),
];

#[derive(Debug, PartialEq, Eq)]
pub struct InstructionComment<'a> {
    pub instruction: &'a str,
    /// The bytes of the line that go when the comment is removed.
    bytes: Range<usize>,
}

impl<'a> InstructionComment<'a> {
    pub fn in_line(line: &'a str) -> Option<InstructionComment<'a>> {
        let at = line
            .as_bytes()
            .windows(KEYWORD.len())
            .position(|word| word.eq_ignore_ascii_case(KEYWORD.as_bytes()))?;
        let before = line[..at].trim_end();
        let after = &line[at + KEYWORD.len()..];
        let (opener, closer) = SYNTAXES.into_iter().find(|(opener, _)| before.ends_with(opener))?;
        let code = before.strip_suffix(opener)?;
        // `///`, `;;` and `##` open comments too.
        let code = if closer.is_empty() {
            code.trim_end_matches(|mark| opener.contains(mark))
        } else {
            code
        };
        let code = if opener == "!" { code.trim_end_matches('/') } else { code };
        let is_alone = code.trim().is_empty();
        let is_in_string = ['"', '`'].iter().any(|quote| code.matches(*quote).count() % 2 == 1)
            || code.ends_with('\'');
        // A quote opens a comment in Vim script and Basic, but only where it is not closed again.
        let is_string =
            matches!(opener, "\"" | "'") && (!is_alone || after.matches(opener).count() % 2 == 1);
        if is_in_string || is_string || after.starts_with(':') || (opener == "*" && !is_alone) {
            return None;
        }
        let closed = if closer.is_empty() { None } else { after.split_once(closer) };
        // Taking the first or the last line out of a longer comment would leave the rest of it
        // unbalanced.
        let is_part = !closer.is_empty() && closed.is_some() == (opener == "*");
        let (instruction, rest) = closed.unwrap_or((after, ""));
        let bytes = match (is_part, rest.trim().is_empty()) {
            (true, _) => at..at + KEYWORD.len() + instruction.len(),
            (false, true) => code.trim_end().len()..line.len(),
            (false, false) => code.len()..line.len() - rest.trim_start().len(),
        };
        let instruction = instruction.trim();
        (!instruction.is_empty()).then_some(InstructionComment { instruction, bytes })
    }

    pub(crate) fn fills(&self, line: &str) -> bool {
        self.bytes == (0..line.len())
    }
}

/// The text without the comment that gives this instruction. Of several, the one nearest to `line`
/// goes.
pub(crate) fn remove(text: &str, instruction: &str, line: usize) -> Option<String> {
    let comments = lines::split(text).enumerate().filter_map(|(index, row)| {
        let comment = InstructionComment::in_line(row.body)
            .filter(|comment| comment.instruction == instruction)?;
        Some((index, row, comment))
    });
    let (_, row, comment) = comments.min_by_key(|(index, ..)| index.abs_diff(line))?;
    let end =
        if comment.fills(row.body) { row.next_start() } else { row.start + comment.bytes.end };
    Some([&text[..row.start + comment.bytes.start], &text[end..]].concat())
}

/// How many comments give this instruction.
pub(crate) fn count(text: &str, instruction: &str) -> usize {
    let comments = lines::split(text).filter_map(|row| InstructionComment::in_line(row.body));
    comments.filter(|comment| comment.instruction == instruction).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_of_any_syntax_is_found_and_removed() {
        let cases = [
            ("  // pinion: do it", ""),
            ("/// Pinion: do it ", ""),
            ("//! pinion: do it", ""),
            ("#pinion:do it", ""),
            (";; pinion: do it", ""),
            ("-- pinion: do it", ""),
            ("% pinion: do it", ""),
            ("\" pinion: do it", ""),
            ("<!-- pinion: do it -->", ""),
            ("  {/* pinion: do it */}", ""),
            ("(* pinion: do it *)", ""),
            (" * pinion: do it", ""),
            ("let é = \"a\"; // pinion: do it", "let é = \"a\";\r\n"),
            ("f(/* pinion: do it */ x)", "f(x)\r\n"),
            ("/* pinion: do it", "/* \r\n"),
            (" * pinion: do it */", " * */\r\n"),
        ];
        for (line, left) in cases {
            assert_eq!(
                remove(&format!("a\r\n{line}\r\nb"), "do it", 0),
                Some(format!("a\r\n{left}b")),
                "{line}"
            );
        }
    }

    #[test]
    fn code_and_prose_give_no_instruction() {
        let lines = [
            "pinion: do it",
            "// pinion:",
            "// my opinion: do it",
            "// pinion::run()",
            "print(\"// pinion: do it\")",
            "print('# pinion: do it')",
            "  \"pinion: do it\",",
            "a * pinion: 2",
        ];
        for line in lines {
            assert_eq!(InstructionComment::in_line(line), None, "{line}");
        }
    }
}
