//! Markdown code fences: putting text in one, and taking it out of one.

/// A fence that is longer than any run of backticks in `text`, so that the text can't end it.
pub fn wrap(text: &str, language: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}

/// The contents of a reply's code block, if it has exactly one and that one is closed.
pub(crate) fn only_block(reply: &str) -> Option<String> {
    let mut lines = reply.lines();
    let (indent, mark, length) = lines.by_ref().find_map(opening)?;
    let mut block = String::new();
    while let Some(line) = lines.next() {
        let trimmed = line.trim();
        let is_indented_code = line.len() - line.trim_start().len() > indent + 3;
        if trimmed.len() >= length
            && trimmed.chars().all(|character| character == mark)
            && !is_indented_code
        {
            return lines.find_map(opening).is_none().then_some(block);
        }
        let spaces = line.bytes().take(indent).take_while(|byte| *byte == b' ').count();
        block.push_str(&line[spaces..]);
        block.push('\n');
    }
    None
}

/// The language that a reply's first block names.
pub(crate) fn first_language(reply: &str) -> Option<&str> {
    let fence = reply.lines().find(|line| opening(line).is_some())?;
    fence.trim_start_matches([' ', '`', '~']).split_whitespace().next()
}

/// An opening fence's indentation, character and length.
fn opening(line: &str) -> Option<(usize, char, usize)> {
    let fence = line.trim_start_matches(' ');
    let mark = fence.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let info = fence.trim_start_matches(mark);
    let length = fence.len() - info.len();
    (length >= 3 && !info.contains('`')).then_some((line.len() - fence.len(), mark, length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_closed_block_counts() {
        let cases = [
            ("```ts\nlet a;\n```", Some("let a;\n")),
            ("Here:\r\n\r\n~~~\r\na\r\n~~~\r\nDone.", Some("a\n")),
            ("1. Use:\n   ```\n   a\n     b\n   ```", Some("a\n  b\n")),
            ("````\n```\ninner\n```\n````", Some("```\ninner\n```\n")),
            ("```ts\nlet a;", None),
            ("```\na\n```\nor\n```\nb\n```", None),
            ("Use ```a``` here.", None),
        ];
        for (reply, expected) in cases {
            assert_eq!(only_block(reply).as_deref(), expected, "{reply:?}");
        }
    }

    #[test]
    fn wrapped_text_comes_back_whole() {
        let text = "a\n```\nb ````` c\n";
        assert_eq!(only_block(&wrap(text, "md")).as_deref(), Some(text));
    }
}
