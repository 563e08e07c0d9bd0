//! A prompt as the user sent it, made into a message: its editor context, attachments and mentions.

use pinion_protocol::{Attachment, EditorContext, Level, PromptParams};
use pinion_workspace::rank::{Attention, Focus};

use super::user_message::UserMessageBuilder;
use super::{PromptContext, mentions};

/// Also gives the files that the message points at.
pub(crate) fn build(context: PromptContext, prompt: PromptParams) -> (UserMessageBuilder, Focus) {
    let mut message =
        UserMessageBuilder { shown: prompt.text.clone(), ..UserMessageBuilder::default() };
    let mut focus = focus_of(context, &prompt);
    if let Some(editor) = prompt.context {
        message.add_editor_context(context, editor);
    }
    for attachment in prompt.attachments.into_iter().flatten() {
        if let Err(error) = message.attach(context, attachment) {
            context.conversation.notice(Level::Warning, format!("Not sent: {error}"), &[]);
        }
    }
    mentions::attach(context, &prompt.text, &mut message, &mut focus);

    message.sections.push(prompt.text);
    (message, focus)
}

/// The file that the user is in, and those that they attached.
fn focus_of(context: PromptContext, prompt: &PromptParams) -> Focus {
    let mut files = Vec::new();
    if let Some(EditorContext { file: Some(file), selection, .. }) = &prompt.context {
        files.push((
            file,
            if selection.is_some() { Attention::Selected } else { Attention::Active },
        ));
    }
    for attachment in prompt.attachments.iter().flatten() {
        if let Attachment::File { file, .. } = attachment {
            files.push((file, Attention::Mentioned));
        }
    }
    files
        .into_iter()
        .filter_map(|(file, attention)| Some((context.readable(file).ok()?, attention)))
        .collect()
}
