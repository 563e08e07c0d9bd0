//! Finds lines again after a formatter has been over them.
//!
//! Two texts are compared by their words and signs. Spaces outside a string, line breaks, the kind
//! of quotation mark, and a comma or semicolon that ends a line or a list are layout.

use std::ops::Range;

use crate::text::lines::changes;

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a [u8],
    line: usize,
}

pub(super) struct Reformatting<'a> {
    base: &'a [&'a [u8]],
    user: &'a [&'a [u8]],
    base_tokens: Vec<Token<'a>>,
    user_tokens: Vec<Token<'a>>,
    /// For each token of the base, which of the user's it has become.
    partners: Vec<Option<usize>>,
    /// The base's lines that have the same tokens as before, laid out in another way.
    reformatted: Vec<usize>,
}

/// A change, as it goes into the user's text.
pub(super) struct Carried {
    pub place: Range<usize>,
    pub text: Vec<u8>,
}

impl<'a> Reformatting<'a> {
    pub fn between(base: &'a [&'a [u8]], user: &'a [&'a [u8]]) -> Reformatting<'a> {
        let (base_tokens, user_tokens) = (tokens(base), tokens(user));
        let [old, new] = [&base_tokens, &user_tokens]
            .map(|tokens| tokens.iter().map(|token| token.text).collect::<Vec<_>>());
        let mut partners = Vec::with_capacity(old.len());
        let mut next = 0;
        for (removed, added) in changes(&old, &new) {
            partners.extend((next..added.start).map(Some));
            partners.resize(removed.end, None);
            next = added.end;
        }
        partners.extend((next..new.len()).map(Some));
        let mut found = Reformatting {
            base,
            user,
            base_tokens,
            user_tokens,
            partners,
            reformatted: Vec::new(),
        };
        let is_reformatted = |line: &usize| {
            found.place_of(&(*line..line + 1)).is_some_and(|place| {
                user[place].concat().trim_ascii_end() != base[*line].trim_ascii_end()
            })
        };
        found.reformatted = (0..base.len()).filter(is_reformatted).collect();
        found
    }

    /// Puts `new` in the place of these lines of the base. Gives nothing if the user has done more
    /// to them than a formatter would.
    pub fn carry(&self, old: &Range<usize>, new: &[u8]) -> Option<Carried> {
        // A formatter goes over the whole file. What touched only these lines was typing.
        self.reformatted.iter().find(|line| !old.contains(line))?;
        let place = if old.is_empty() { self.gap_at(old.start)? } else { self.place_of(old)? };
        if self.user[place.clone()].iter().any(|line| ends_in_space(line)) {
            return None;
        }
        let concerned =
            if old.is_empty() { old.start.saturating_sub(1)..old.end + 1 } else { old.clone() };
        if concerned.take_while(|line| *line < self.base.len()).any(|line| self.may_be_typing(line))
        {
            return None;
        }
        let mut text = Vec::new();
        for line in new.split_inclusive(|byte| *byte == b'\n') {
            let indent = if line.trim_ascii().is_empty() { &[][..] } else { indent_of(line) };
            text.extend(self.reindent(indent, old.start));
            text.extend_from_slice(&line[indent.len()..]);
        }
        Some(Carried { place, text })
    }

    /// Indentation and semicolons can carry meaning, so a change to them is layout only if the rest
    /// of the file had it too.
    fn may_be_typing(&self, line: usize) -> bool {
        let Some(place) = self.place_of(&(line..line + 1)) else { return false };
        let has_semicolon = |line: &[u8]| line.trim_ascii_end().ends_with(b";");
        if has_semicolon(self.base[line])
            && !has_semicolon(self.user[place.end - 1])
            && self.user.iter().any(|other| has_semicolon(other))
        {
            return true;
        }
        let (was, is) = (indent_of(self.base[line]), indent_of(self.user[place.start]));
        let stayed_at_either = |other: usize| {
            let indent = indent_of(self.base[other]);
            (indent == was || indent == is)
                && (self.place_of(&(other..other + 1)))
                    .is_some_and(|place| indent_of(self.user[place.start]) == indent)
        };
        was != is && (0..self.base.len()).any(stayed_at_either)
    }

    /// The user's lines that hold the tokens of these lines, and no others.
    fn place_of(&self, lines: &Range<usize>) -> Option<Range<usize>> {
        let own = &self.partners[self.first_token(lines.start)..self.first_token(lines.end)];
        let (first, last) = ((*own.first()?)?, (*own.last()?)?);
        let is_whole = own.iter().all(Option::is_some) && last - first + 1 == own.len();
        (is_whole && self.starts_line(first) && self.starts_line(last + 1))
            .then(|| self.user_tokens[first].line..self.user_tokens[last].line + 1)
    }

    /// The place in the user's text of what is put before this line.
    fn gap_at(&self, line: usize) -> Option<Range<usize>> {
        let next = self.first_token(line);
        let previous = next.checked_sub(1)?;
        let partner = self.partners[previous]?;
        let follower = self.partners.get(next).copied().unwrap_or(Some(self.user_tokens.len()))?;
        if follower != partner + 1 || !self.starts_line(follower) {
            return None;
        }
        let blank_lines = line - self.base_tokens[previous].line - 1;
        let limit = self.user_tokens.get(follower).map_or(self.user.len(), |token| token.line);
        let at = limit.min(self.user_tokens[partner].line + 1 + blank_lines);
        Some(at..at)
    }

    /// What the formatter made of this indentation, going by the nearest line that had it, or had
    /// the most of it.
    fn reindent(&self, indent: &[u8], near: usize) -> Vec<u8> {
        for length in (1..=indent.len()).rev() {
            let (known, rest) = indent.split_at(length);
            let alike = (0..self.base.len()).filter(|line| indent_of(self.base[*line]) == known);
            let placed = alike.filter_map(|line| Some((line, self.place_of(&(line..line + 1))?)));
            if let Some((_, place)) = placed.min_by_key(|(line, _)| line.abs_diff(near)) {
                return [indent_of(self.user[place.start]), rest].concat();
            }
        }
        indent.to_vec()
    }

    fn first_token(&self, line: usize) -> usize {
        self.base_tokens.partition_point(|token| token.line < line)
    }

    /// Whether a line of the user's begins with this token, or the text ends before it.
    fn starts_line(&self, token: usize) -> bool {
        let tokens = &self.user_tokens;
        token == 0 || tokens.get(token).is_none_or(|own| own.line != tokens[token - 1].line)
    }
}

fn tokens<'a>(lines: &[&'a [u8]]) -> Vec<Token<'a>> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let mut tokens: Vec<Token> = Vec::new();
    for (line, bytes) in lines.iter().enumerate() {
        let bytes = bytes.trim_ascii_end();
        let bytes = bytes.strip_suffix(b";").unwrap_or(bytes);
        let mut quote = None;
        let mut is_escaped = false;
        for text in bytes.chunk_by(|a, b| is_word(a) && is_word(b)) {
            if matches!(text, b"\"" | b"'" | b"`") && !is_escaped {
                quote = if quote == Some(text) { None } else { quote.or(Some(text)) };
            }
            is_escaped = text == b"\\" && !is_escaped;
            if quote.is_none() && matches!(text, b")" | b"]" | b"}") {
                tokens.pop_if(|last| last.text == b",");
            }
            match text {
                [byte] if byte.is_ascii_whitespace() && quote.is_none() => {}
                b"'" => tokens.push(Token { text: b"\"", line }),
                _ => tokens.push(Token { text, line }),
            }
        }
    }
    tokens
}

fn indent_of(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

/// No formatter leaves a line so.
fn ends_in_space(line: &[u8]) -> bool {
    matches!(line.iter().rfind(|byte| !matches!(byte, b'\r' | b'\n')), Some(b' ' | b'\t'))
}
