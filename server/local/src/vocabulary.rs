//! Lays a conversation out as the tokens that the model was trained on, and turns its tokens back
//! into text.

use std::collections::HashMap;

use anyhow::{Context, Error, Result};
use tokenizers::{AddedToken, AddedVocabulary, Tokenizer};

use crate::message::{Message, Role};

const SYSTEM_HEADER: &str = "## Metadata\n\nKnowledge Cutoff Date: June 2025\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n";
const DEFAULT_INSTRUCTIONS: &str = "You are a helpful AI assistant.";

pub struct Vocabulary {
    /// Knows no markers, so no text can be encoded as one.
    tokenizer: Tokenizer,
    markers: HashMap<u32, AddedToken>,
    turn_start: u32,
    turn_end: u32,
    thought_start: u32,
    thought_end: u32,
}

impl Vocabulary {
    pub fn parse(json: &str) -> Result<Self> {
        let mut tokenizer = Tokenizer::from_bytes(json).map_err(Error::from_boxed)?;
        let markers = tokenizer.get_added_tokens_decoder().into_iter().collect();
        let id = |marker| {
            tokenizer.token_to_id(marker).with_context(|| format!("the tokenizer has no {marker}"))
        };
        let turn_start = id("<|im_start|>")?;
        let turn_end = id("<|im_end|>")?;
        let thought_start = id("<think>")?;
        let thought_end = id("</think>")?;
        tokenizer.with_added_vocabulary(AddedVocabulary::new());
        Ok(Self { tokenizer, markers, turn_start, turn_end, thought_start, thought_end })
    }

    /// The conversation, up to where the model's next reply begins.
    pub fn prompt(&self, messages: &[Message]) -> Result<Vec<u32>> {
        let system = messages.iter().filter(|message| message.role == Role::System);
        let instructions =
            system.map(|message| message.text.trim()).collect::<Vec<_>>().join("\n\n");
        let instructions =
            if instructions.is_empty() { DEFAULT_INSTRUCTIONS } else { &instructions };
        // The model's own template leaves the system turn open when there are no tools.
        let mut tokens = vec![self.turn_start];
        tokens.extend(self.encode(&format!("system\n{SYSTEM_HEADER}{instructions}\n\n"))?);
        for message in messages {
            match message.role {
                Role::System => continue,
                Role::User => {
                    tokens.push(self.turn_start);
                    tokens.extend(self.encode(&format!("user\n{}", message.text))?);
                }
                Role::Assistant => {
                    tokens.extend(self.reply_opening()?);
                    tokens.extend(self.encode(message.text.trim_start_matches('\n'))?);
                }
            }
            tokens.push(self.turn_end);
            tokens.extend(self.encode("\n")?);
        }
        tokens.extend(self.reply_opening()?);
        Ok(tokens)
    }

    /// An empty thought keeps the model from reasoning at length, which would take minutes on a
    /// CPU.
    fn reply_opening(&self) -> Result<Vec<u32>> {
        let parts = [
            (self.turn_start, "assistant\n"),
            (self.thought_start, "\n\n"),
            (self.thought_end, "\n"),
        ];
        let mut tokens = Vec::new();
        for (marker, text) in parts {
            tokens.push(marker);
            tokens.extend(self.encode(text)?);
        }
        Ok(tokens)
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(Error::from_boxed)?.get_ids().to_vec())
    }

    pub fn ends_reply(&self, token: u32) -> bool {
        self.markers.get(&token).is_some_and(|marker| marker.special)
    }

    pub fn decoder(&self) -> Decoder<'_> {
        Decoder { vocabulary: self, held: Vec::new() }
    }
}

/// Turns tokens into text as they come, holding back a character whose bytes have not all arrived.
pub struct Decoder<'a> {
    vocabulary: &'a Vocabulary,
    held: Vec<u32>,
}

impl Decoder<'_> {
    pub fn push(&mut self, token: u32) -> Result<String> {
        if let Some(marker) = self.vocabulary.markers.get(&token) {
            return Ok(self.finish()? + &marker.content);
        }
        self.held.push(token);
        let text = self.held_text()?;
        if text.ends_with(char::REPLACEMENT_CHARACTER) {
            return Ok(String::new());
        }
        self.held.clear();
        Ok(text)
    }

    /// Gives up whatever is held back.
    pub fn finish(&mut self) -> Result<String> {
        let text = self.held_text();
        self.held.clear();
        text
    }

    fn held_text(&self) -> Result<String> {
        self.vocabulary.tokenizer.decode(&self.held, false).map_err(Error::from_boxed)
    }
}
