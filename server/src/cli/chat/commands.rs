//! Sending what was typed, and the slash commands that only the terminal has.

use std::sync::Arc;

use pinion_agent::{Conversation, Error, Input, Result, TurnOptions};
use pinion_protocol::{PromptParams, ReviewKind, TaskType};

use super::dialog::{Choice, Dialog, DialogKind, choice};
use super::menu::local_commands;
use super::text::*;
use super::{Chat, JobOutcome};
use crate::exit::Exit;

const LISTED_CONVERSATIONS: usize = 9;

const KEYS: [(&str, &str); 8] = [
    ("Alt+Enter", "New line; so is \\ then Enter"),
    ("@, Tab", "Mention a file, a folder or a symbol"),
    ("Up, Down", "Earlier messages"),
    ("Shift+Tab", "Next mode: ask, edits, plan"),
    ("Ctrl+G", "Write the message in $EDITOR"),
    ("Ctrl+B", "Move the command to the background, or skip the check"),
    ("Esc", "Stop the turn"),
    ("Ctrl+C", "Stop the turn; again to leave"),
];

impl Chat {
    pub(super) async fn send(&mut self, text: String) -> Result<()> {
        let (name, argument) =
            text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        let is_local = local_commands().any(|command| command.text == name);
        if is_local {
            // The user asked for what comes next, so it need not wait for a pause in their typing.
            self.typed_at = None;
        }
        if name.starts_with('/') {
            self.transcript.command(text.trim());
        }
        let is_busy = self.conversation.status().busy;
        match name {
            "/quit" | "/exit" => self.exit = Some(Exit::Done),
            "/help" => self.help(),
            "/new" | "/resume" | "/retry" if is_busy => {
                return Err(Error::usage("A turn is running. Esc stops it."));
            }
            "/new" => {
                self.switch_to(self.engine.begin_conversation())?;
                self.transcript.say("This is a new conversation.", DIM);
            }
            "/resume" => self.offer_conversations(argument.trim()).await?,
            "/retry" => drop(self.engine.start_turn(
                &self.conversation,
                Input::Resume,
                self.turn_options(),
            )?),
            "/review" => {
                let review = self
                    .conversation
                    .review()
                    .ok_or_else(|| Error::usage("There are no edits to review."))?;
                self.reviewing = Some(review.kind);
            }
            _ => {
                let prompt = PromptParams {
                    conversation: self.conversation.id().into(),
                    text,
                    ..Default::default()
                };
                if !prompt.text.trim_start().starts_with('/') {
                    return self.engine.prompt_with(prompt, self.turn_options()).await;
                }
                // A command may wait on the network or the disk, and Ctrl+C must still be heard.
                let engine = self.engine.clone();
                let options = self.turn_options();
                self.jobs.spawn(async move {
                    JobOutcome::Command(engine.prompt_with(prompt, options).await)
                });
            }
        }
        Ok(())
    }

    /// The conversation holds the model, so that /model can change it.
    fn turn_options(&self) -> TurnOptions {
        TurnOptions { model: None, ..self.flags.turn_options(TaskType::Generate) }
    }

    fn help(&mut self) {
        let commands = self
            .engine
            .slash_commands()
            .chain(local_commands())
            .map(|command| (command.text, command.detail))
            .collect();
        let keys = KEYS.iter().map(|(key, detail)| (key.to_string(), detail.to_string())).collect();
        let tables: [Vec<(String, String)>; 2] = [commands, keys];
        for table in tables {
            let width = self.transcript.width;
            let rows = table
                .iter()
                .map(|(name, detail)| (line(name, ACCENT).pad(9).and("  ", PLAIN), detail));
            self.transcript.print(
                rows.flat_map(|(name, detail)| hanging(&name, detail, PLAIN, width)).collect(),
            );
        }
    }

    async fn offer_conversations(&mut self, query: &str) -> Result<()> {
        if self.resume(query).await.is_ok() {
            return Ok(());
        }
        let found = self.engine.list_conversations(query, Some(LISTED_CONVERSATIONS + 1));
        let others = found.iter().filter(|summary| summary.id != self.conversation.id());
        let choices: Vec<Choice> = (others.zip(1..=LISTED_CONVERSATIONS))
            .map(|(summary, number)| Choice {
                detail: summary.updated.split('T').next().unwrap_or_default().into(),
                ..choice(number, &summary.id, &summary.title)
            })
            .collect();
        if choices.is_empty() {
            return Err(Error::usage("No other conversation was found in this workspace."));
        }
        self.next_dialog = Some(Dialog::new(
            DialogKind::Resume,
            "Go on with which conversation?",
            Vec::new(),
            choices,
        ));
        Ok(())
    }

    pub(super) async fn resume(&mut self, id: &str) -> Result<()> {
        let conversation = self.engine.conversation(id).await?;
        self.switch_to(conversation)
    }

    /// The mode goes with the user: rights that an earlier run had are never inherited.
    fn switch_to(&mut self, conversation: Arc<Conversation>) -> Result<()> {
        conversation.configure(Some(self.conversation.status().mode), self.flags.model.clone())?;
        self.conversation = conversation;
        self.show_conversation();
        Ok(())
    }

    pub(super) fn show_conversation(&mut self) {
        let (snapshot, events) = self.conversation.watch();
        self.transcript.replay(&snapshot);
        self.events = events;
        self.reviewing =
            snapshot.review.map(|review| review.kind).filter(|kind| *kind == ReviewKind::Pending);
    }
}
