//! `pinion fix`: the editor's "Fix this", from the shell.

use pinion_agent::{Error, Input, Result};
use pinion_protocol::{ActionKind, ActionParams, Diagnostic, Lines, Severity, TaskType};

use super::Exit;
use super::flags::TurnFlags;
use super::run::run_turn;

#[derive(clap::Args)]
pub struct Fix {
    /// Where the problem is, as a compiler prints it: src/a.ts:12
    #[arg(value_name = "FILE:LINE")]
    place: String,
    /// What is wrong, such as the compiler's message
    message: Option<String>,
    #[command(flatten)]
    flags: TurnFlags,
}

impl Fix {
    pub async fn execute(self) -> Result<Exit> {
        let (file, line) = parse_place(&self.place).ok_or_else(|| {
            Error::Usage(format!(
                "{:?} is not FILE:LINE. Give a file and a line from 1, as in src/a.ts:12.",
                self.place
            ))
        })?;
        let problem = |message: &String| Diagnostic {
            file: file.into(),
            line,
            severity: Severity::Error,
            message: message.clone(),
            source: None,
        };
        let action = ActionParams {
            action: ActionKind::Fix,
            file: file.into(),
            lines: Lines { first: line, last: line },
            diagnostics: Some(self.message.iter().map(problem).collect()),
            selected: None,
            instruction: None,
            finding: None,
            conversation: None,
        };
        run_turn(&self.flags, async { Ok(Input::Action(action)) }, TaskType::Fix).await
    }
}

/// The file and the line from 0. A column after the line is passed over.
fn parse_place(place: &str) -> Option<(&str, u32)> {
    fn split(text: &str) -> Option<(&str, u32)> {
        text.rsplit_once(':').and_then(|(rest, number)| Some((rest, number.parse().ok()?)))
    }
    let (rest, last) = split(place.trim_end_matches(':'))?;
    let (file, line) = split(rest).unwrap_or((rest, last));
    Some((file, line.checked_sub(1)?)).filter(|_| !file.is_empty())
}

#[cfg(test)]
mod tests {
    use super::parse_place;

    #[test]
    fn places_parse_as_compilers_print_them() {
        assert_eq!(parse_place("a.ts:12"), Some(("a.ts", 11)));
        assert_eq!(parse_place("a.ts:12:5:"), Some(("a.ts", 11)));
        assert_eq!(parse_place(r"C:\my code\a.ts:1"), Some((r"C:\my code\a.ts", 0)));
        for wrong in ["a.ts", "a.ts:0", ":3", "a.ts:x"] {
            assert_eq!(parse_place(wrong), None, "{wrong}");
        }
    }
}
