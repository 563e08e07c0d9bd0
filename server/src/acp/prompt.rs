//! A prompt's content blocks as the core's message.

use pinion_agent::{Error, Result};
use pinion_protocol::{Attachment, Lines, PromptParams};
use url::Url;

use super::acp::{ContentBlock, EmbeddedResourceResource};

pub fn from_blocks(conversation: &str, blocks: Vec<ContentBlock>) -> Result<PromptParams> {
    let mut text = String::new();
    let mut attachments = Vec::new();
    let unreadable = || {
        Error::usage(
            "Pinion takes text, images and files of text. Send the prompt without the rest.",
        )
    };
    for block in blocks {
        let words = match block {
            ContentBlock::Text(part) => part.text,
            ContentBlock::Image(image) => {
                attachments
                    .push(Attachment::Image { media_type: image.mime_type, data: image.data });
                continue;
            }
            ContentBlock::ResourceLink(link) => match file(&link.uri) {
                Some((file, lines)) => {
                    attachments.push(Attachment::File { file, lines });
                    link.name
                }
                None => name(&link.uri),
            },
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(part) => {
                    attachments.push(Attachment::Text { label: name(&part.uri), text: part.text });
                    name(&part.uri)
                }
                EmbeddedResourceResource::BlobResourceContents(part) => {
                    let media_type = part
                        .mime_type
                        .filter(|it| it.starts_with("image/"))
                        .ok_or_else(unreadable)?;
                    attachments.push(Attachment::Image { media_type, data: part.blob });
                    continue;
                }
                _ => return Err(unreadable()),
            },
            _ => return Err(unreadable()),
        };
        if text.ends_with(|last: char| !last.is_whitespace())
            && words.starts_with(|first: char| !first.is_whitespace())
        {
            text.push(' ');
        }
        text.push_str(&words);
    }
    Ok(PromptParams {
        conversation: conversation.into(),
        text,
        attachments: Some(attachments),
        ..Default::default()
    })
}

fn path(url: &Url) -> Option<std::path::PathBuf> {
    url.to_file_path().ok().filter(|_| url.scheme() == "file")
}

fn name(uri: &str) -> String {
    Url::parse(uri)
        .ok()
        .as_ref()
        .and_then(path)
        .map_or_else(|| uri.into(), |path| path.to_string_lossy().into())
}

/// The file that a link names, with the lines of a fragment such as `#L3:9`. Nothing for a folder
/// or a web page.
fn file(uri: &str) -> Option<(String, Option<Lines>)> {
    let url = Url::parse(uri).ok()?;
    let path = path(&url).filter(|path| !path.is_dir())?;
    let lines = url.fragment().and_then(|range| {
        let (first, last) = range.split_once([':', '-']).unwrap_or((range, range));
        let index =
            |number: &str| number.trim_start_matches('L').parse::<u32>().ok()?.checked_sub(1);
        Some(Lines { first: index(first)?, last: index(last)? })
            .filter(|lines| lines.first <= lines.last)
    });
    Some((path.to_string_lossy().into(), lines))
}
