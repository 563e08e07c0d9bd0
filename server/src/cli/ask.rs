//! The plain questions of the set-up commands. They go to stderr, so that stdout holds only
//! results.

use std::io::{self, IsTerminal, Read, Write};

use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::terminal;
use pinion_agent::{Error, Result};

use super::{Exit, output};
use crate::wording::harmless;

const LONGEST_PIPED_KEY: u64 = 16 << 10;

pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The answer, or `default` for an empty one.
pub fn line(question: &str, default: &str) -> Result<String> {
    show(&if default.is_empty() {
        format!("{question}: ")
    } else {
        format!("{question} [{default}]: ")
    });
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer).map_err(unreadable)? == 0 {
        return Err(Error::Usage("The input ended before the question was answered.".into()));
    }
    Ok(if answer.trim().is_empty() { default } else { answer.trim() }.to_owned())
}

pub fn agrees(question: &str) -> Result<bool> {
    Ok(line(&format!("{question} (y/n)"), "y")?.to_lowercase().starts_with('y'))
}

/// Lists names with their details. The answer is a name's number, or any name.
pub fn pick(question: &str, choices: &[(String, String)], default: &str) -> Result<String> {
    let width = choices.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(60);
    for (number, (name, detail)) in (1..).zip(choices) {
        output::progress(&format!("{number:>4}  {name:width$}  {detail}"));
    }
    loop {
        let answer = line(question, default)?;
        let Ok(number) = answer.parse::<usize>() else { return Ok(answer) };
        match number.checked_sub(1).and_then(|index| choices.get(index)) {
            Some((name, _)) => return Ok(name.clone()),
            None => {
                output::progress(&format!("Give a number from 1 to {}, or a name.", choices.len()))
            }
        }
    }
}

/// Reads a key without showing it, or else from the pipe.
pub fn secret(question: &str) -> Result<String> {
    if !io::stdin().is_terminal() {
        let mut bytes = Vec::new();
        io::stdin().take(LONGEST_PIPED_KEY).read_to_end(&mut bytes).map_err(unreadable)?;
        // Windows PowerShell saves text as UTF-16.
        let wide = bytes
            .strip_prefix(b"\xFF\xFE")
            .map(|wide| wide.iter().copied().filter(|&byte| byte != 0).collect());
        return Ok(String::from_utf8_lossy(&wide.unwrap_or(bytes)).trim().to_owned());
    }
    terminal::enable_raw_mode().map_err(unreadable)?;
    show(&format!("{question}: "));
    let typed = read_hidden();
    terminal::disable_raw_mode().map_err(unreadable)?;
    show("\n");
    match typed.map_err(unreadable)? {
        Some(key) => Ok(key),
        // Raw mode turns Ctrl-C into a key press.
        None => std::process::exit(Exit::Interrupted as i32),
    }
}

fn read_hidden() -> io::Result<Option<String>> {
    let mut typed = String::new();
    loop {
        let Event::Key(key) = event::read()? else { continue };
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            _ if key.kind == KeyEventKind::Release => {}
            (KeyCode::Enter, _) | (KeyCode::Char('j' | 'd'), true) => return Ok(Some(typed)),
            (KeyCode::Char('c'), true) => return Ok(None),
            (KeyCode::Char('u'), true) => typed.clear(),
            (KeyCode::Backspace, _) => drop(typed.pop()),
            (KeyCode::Char(character), false) => typed.push(character),
            _ => {}
        }
    }
}

fn show(text: &str) {
    io::stderr().write_all(harmless(text).as_bytes()).ok();
}

fn unreadable(error: io::Error) -> Error {
    Error::Failed(format!("The answer can't be read: {error}."))
}
