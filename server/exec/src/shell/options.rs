//! Splits arguments into flags and operands, as `getopt` does. Sets of flags are written as
//! `"-o --output"`.

use std::rc::Rc;

use super::arg::Arg;

pub struct Flag {
    /// With its dashes. `-abc` gives three flags.
    pub name: String,
    pub value: Option<Arg>,
    /// The word that it came from, which all the flags of `-abc` share.
    pub word: Rc<str>,
}

#[derive(Default)]
pub struct Options {
    pub flags: Vec<Flag>,
    pub operands: Vec<Arg>,
}

pub fn is_listed(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// GNU programs and git take any unambiguous start of a long flag.
fn abbreviates(name: &str, list: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|listed| listed == name || (name.starts_with("--") && listed.starts_with(name)))
}

impl Options {
    /// `valued` lists the flags that take a value.
    pub fn parse(args: &[Arg], valued: &str) -> Self {
        Self::read(args, valued, false)
    }

    /// Flags end at the first operand, as they do for a program that runs another.
    pub fn parse_leading(args: &[Arg], valued: &str) -> Self {
        Self::read(args, valued, true)
    }

    fn read(args: &[Arg], valued: &str, stops_at_operand: bool) -> Self {
        let mut options = Self::default();
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let Some(word) = arg.known().filter(|word| word.starts_with('-') && *word != "-")
            else {
                options.operands.push(arg.clone());
                if stops_at_operand { break } else { continue }
            };
            if word == "--" {
                break;
            }
            let shared: Rc<str> = word.into();
            let mut add = |name: &str, value| {
                options.flags.push(Flag { name: name.into(), value, word: shared.clone() })
            };
            if word.starts_with("--") {
                match word.split_once('=') {
                    Some((name, value)) => add(name, Some(Arg::Known(value.into()))),
                    None if is_listed(word, valued) => add(word, args.next().cloned()),
                    None => add(word, None),
                }
                continue;
            }
            for (at, letter) in word.char_indices().skip(1) {
                let (name, rest) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
                if is_listed(&name, valued) {
                    add(
                        &name,
                        if rest.is_empty() {
                            args.next().cloned()
                        } else {
                            Some(Arg::Known(rest.into()))
                        },
                    );
                    break;
                }
                add(&name, None);
            }
        }
        options.operands.extend(args.cloned());
        options
    }

    /// Counts abbreviations, so use it for the flags that make a command do more.
    pub fn find(&self, list: &str) -> Option<&Flag> {
        self.flags.iter().find(|flag| abbreviates(&flag.name, list))
    }

    pub fn has(&self, list: &str) -> bool {
        self.find(list).is_some()
    }

    /// Counts whole names only, so use it for the flags that make a command do less.
    pub fn has_exactly(&self, list: &str) -> bool {
        self.flags.iter().any(|flag| is_listed(&flag.name, list))
    }

    pub fn has_only(&self, list: &str) -> bool {
        self.flags.iter().all(|flag| is_listed(&flag.name, list))
    }

    pub fn values<'a>(&'a self, list: &'a str) -> impl Iterator<Item = &'a Arg> {
        self.flags
            .iter()
            .filter(|flag| abbreviates(&flag.name, list))
            .filter_map(|flag| flag.value.as_ref())
    }

    /// A value that can't be known may split into further flags.
    pub fn unknown_value(&self) -> Option<&Arg> {
        self.flags
            .iter()
            .filter_map(|flag| flag.value.as_ref())
            .find(|value| value.known().is_none())
    }
}
