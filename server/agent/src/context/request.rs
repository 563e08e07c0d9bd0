//! The user's message as the model gets it: the text, where the user is, and what they attached.

use std::path::Path;

use pinion_model::{Content, Message};
use pinion_protocol::{Attachment, EditorContext, Item, ItemBody, Level, Lines, PromptParams, UserItem};
use pinion_workspace::text::lines;
use pinion_workspace::truncate;

use super::pool;
use crate::conversation::Body;
use crate::knowledge::{self, map, mentions};
use crate::turn::Scope;
use crate::{Error, Result, fence};

pub(crate) const MAX_IMAGE_BASE64_BYTES: usize = 7 << 20;
pub(crate) const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// A user message being put together.
#[derive(Default)]
pub(crate) struct Draft {
    /// What the user sees as their message.
    pub shown: String,
    /// Paragraphs for the model.
    pub sections: Vec<String>,
    pub images: Vec<Content>,
    /// A label for each thing that goes with the text.
    pub labels: Vec<String>,
}

impl Draft {
    pub fn from_prompt(scope: &Scope, prompt: PromptParams) -> Draft {
        let mut draft = Draft { shown: prompt.text.clone(), ..Draft::default() };
        let mut focus = knowledge::focus_of(scope, &prompt);
        if let Some(context) = prompt.context {
            draft.add_editor_context(scope, context);
        }
        for attachment in prompt.attachments.into_iter().flatten() {
            if let Err(error) = draft.attach(scope, attachment) {
                scope.turn.conversation.notice(Level::Warning, format!("Not sent: {error}"), &[]);
            }
        }
        mentions::attach(scope, &prompt.text, &mut draft, &mut focus);
        map::prepare(scope, &prompt.text, focus);
        draft.sections.push(prompt.text);
        draft
    }

    /// Adds a labelled block of text, cut to the size of a tool's result.
    pub fn quote(&mut self, scope: &Scope, label: String, text: &str, language: &str) {
        let text = scope.mask(&truncate::head_and_tail(text, scope.output_limit()));
        self.sections.push(format!("{label}:\n{}", fence::wrap(&text, language)));
        self.labels.push(label);
    }

    pub fn attach(&mut self, scope: &Scope, attachment: Attachment) -> Result<()> {
        match attachment {
            Attachment::File { file, lines } => {
                let path = scope.readable(&file)?;
                let name = scope.display(&path);
                let text = scope.view.text(&path).map_err(|error| Error::Usage(format!("{name} {error}.")))?;
                match lines {
                    Some(lines) => self.quote(scope, label(&name, lines), &excerpt(&text, lines), language(&path)),
                    None => self.quote(scope, name, &text, language(&path)),
                }
                if let Ok(entry) = scope.view.entry(&path) {
                    scope.saw(&path, &entry)?;
                }
            }
            Attachment::Text { label, text } => self.quote(scope, label, &text, ""),
            Attachment::Image { .. } if !scope.model.vision => {
                return Err(Error::Usage(format!("{} can't see images. Choose a model that can.", scope.model.name)));
            }
            Attachment::Image { media_type, data } => {
                if data.len() > MAX_IMAGE_BASE64_BYTES || !IMAGE_TYPES.contains(&media_type.as_str()) {
                    return Err(Error::Usage("an image must be a PNG, JPEG, GIF or WebP of 5 MB at most.".into()));
                }
                self.images.push(Content::Image { media_type, data });
                self.labels.push("Image".into());
            }
        }
        Ok(())
    }

    /// A denied file may well be the active one, so it is passed over without a warning.
    fn add_editor_context(&mut self, scope: &Scope, context: EditorContext) {
        let Some(path) = context.file.and_then(|file| scope.readable(&file).ok()) else { return };
        let name = scope.display(&path);
        let cursor = context.line.map(|line| format!(", with the cursor on line {}", u64::from(line) + 1));
        self.sections.push(format!("The user has {name} open{}.", cursor.unwrap_or_default()));
        match context.selection.filter(|selection| !selection.text.trim().is_empty()) {
            Some(selection) => self.quote(scope, label(&name, selection.lines), &selection.text, language(&path)),
            None => {
                // A model with no tools can't look for itself.
                if let Some(text) = scope.view.text(&path).ok().filter(|_| !scope.model.tools) {
                    let reach = u32::try_from(scope.config.context.file_context_lines / 2).unwrap_or(u32::MAX);
                    let line = context.line.unwrap_or(0);
                    let around = Lines { first: line.saturating_sub(reach), last: line.saturating_add(reach) };
                    return self.quote(scope, name, &excerpt(&text, around), language(&path));
                }
                self.labels.push(name);
            }
        }
    }

    pub fn record(self, scope: &Scope) -> Result<()> {
        let mut content = self.images;
        content.push(Content::text(self.sections.join("\n\n")));
        let conversation = &scope.turn.conversation;
        let body = ItemBody::User(UserItem { text: self.shown, attachments: self.labels });
        let item = Item { id: conversation.new_item_id(), body };
        let message = Message::User { content };
        let (tokens, limit) = (message.estimated_tokens(), pool::limit(&scope.config, &scope.model));
        if tokens > limit {
            // In the history it would sink every later request too.
            conversation.post(item);
            return Err(Error::Failed(format!(
                "The message takes about {tokens} tokens, but a request to {} can hold {limit}. Send less, or save \
                 the text in a file and name that.",
                scope.model.name
            )));
        }
        conversation.record(Body::Request { message, item })
    }
}

/// `path:12` or `path:12-20`, counting from 1.
pub(crate) fn label(name: &str, lines: Lines) -> String {
    let (first, last) = (u64::from(lines.first) + 1, u64::from(lines.last) + 1);
    if last > first { format!("{name}:{first}-{last}") } else { format!("{name}:{first}") }
}

pub(crate) fn excerpt(text: &str, range: Lines) -> String {
    let count = range.last.saturating_sub(range.first) as usize + 1;
    lines::split(text).skip(range.first as usize).take(count).flat_map(|line| [line.body, "\n"]).collect()
}

/// The name for a code fence.
pub(crate) fn language(path: &Path) -> &'static str {
    pinion_workspace::syntax::Language::of(path).map_or("", |language| language.name)
}
