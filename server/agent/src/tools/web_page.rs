//! A downloaded page as text: decoded, and HTML turned into Markdown.

use encoding_rs::Encoding;
use htmd::HtmlToMarkdown;
use htmd::node::Node;

const UNSEEN: [&str; 7] = ["script", "style", "noscript", "svg", "template", "iframe", "link"];
/// Parsing takes time by the square of the nesting, which only the number of tags bounds
/// beforehand.
const MAX_TAGS: usize = 100_000;
/// The converter recurses.
const MAX_DEPTH: usize = 150;

/// Nothing if it is binary.
pub(super) fn to_text(bytes: &[u8], content_type: &str) -> Option<String> {
    let label = content_type.split_once("charset=").and_then(|(_, rest)| rest.split(';').next());
    let text = match label
        .and_then(|label| Encoding::for_label(label.trim_matches(['"', ' ']).as_bytes()))
    {
        Some(encoding) => {
            Some(encoding.decode(bytes).0.into_owned()).filter(|text| !text.contains('\0'))?
        }
        None if content_type.contains("pdf") => return None,
        None => pinion_workspace::text::decode(bytes)?.into_text(),
    };
    let is_html = content_type.contains("html")
        || (content_type.is_empty() && text.trim_start().starts_with('<'));
    Some(if is_html { markdown(&text) } else { text })
}

fn markdown(html: &str) -> String {
    let end = html.match_indices('<').nth(MAX_TAGS).map_or(html.len(), |(at, _)| at);
    let converter = HtmlToMarkdown::builder().skip_tags(UNSEEN.into()).build();
    let Ok(tree) = converter.html_to_tree(&html[..end]) else { return html.to_owned() };
    let text = if fits(&tree.root(), MAX_DEPTH) { converter.convert(&tree).ok() } else { None };
    let text = text.unwrap_or_else(|| without_tags(&html[..end]));
    if end < html.len() {
        format!("{text}\n[The page is cut after {MAX_TAGS} tags.]")
    } else {
        text
    }
}

fn fits(node: &Node<'_>, depth: usize) -> bool {
    depth > 0 && node.children().iter().all(|child| fits(&child, depth - 1))
}

fn without_tags(html: &str) -> String {
    let is_code = |part: &&str| part.starts_with("script") || part.starts_with("style");
    let texts = html
        .split('<')
        .filter(|part| !is_code(part))
        .map(|part| part.split_once('>').map_or(part, |(_, text)| text));
    texts.map(str::trim).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
