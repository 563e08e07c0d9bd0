//! What a server returns, as text and images for the model.

use pinion_model::Content;
use pinion_workspace::truncate;
use serde_json::Value;

use crate::tools::{IMAGE_TYPES, MAX_IMAGE_BASE64_BYTES, Output};

const MAX_IMAGES: usize = 4;

/// The wire's shape is fixed by the specification, where the SDK's types change with each version.
pub(super) fn to_json(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Takes content blocks, or the contents of a resource.
pub(super) fn render<'a>(blocks: impl Iterator<Item = &'a Value>, sees_images: bool) -> Output {
    let mut parts = Vec::new();
    let mut images = Vec::new();
    for block in blocks {
        let block = block.get("resource").unwrap_or(block);
        let field = |name: &str| block[name].as_str();
        let media_type = field("mimeType").unwrap_or("unknown type");
        parts.push(match (field("text"), field("data").or(field("blob"))) {
            (Some(text), _) => text.to_owned(),
            (None, Some(data)) => {
                let fits = data.len() <= MAX_IMAGE_BASE64_BYTES && images.len() < MAX_IMAGES;
                let is_shown =
                    sees_images && fits && IMAGE_TYPES.contains(&media_type) && is_base64(data);
                if is_shown {
                    images
                        .push(Content::Image { media_type: media_type.into(), data: data.into() });
                }
                let size = truncate::size(data.len() as u64 / 4 * 3);
                let uri = field("uri").unwrap_or("Binary content");
                format!(
                    "[{uri}: {media_type}, {size}, {}]",
                    if is_shown { "attached" } else { "not shown" }
                )
            }
            (None, None) => link(block),
        });
    }
    Output { text: parts.join("\n"), images, ..Output::default() }
}

/// A provider would refuse the whole conversation from here on.
fn is_base64(data: &str) -> bool {
    use base64::Engine;
    base64::engine::general_purpose::STANDARD.decode(data).is_ok_and(|bytes| !bytes.is_empty())
}

/// One line for a resource, a template or a link to a resource.
pub(super) fn link(resource: &Value) -> String {
    let fields = ["uri", "uriTemplate", "name", "mimeType", "description"]
        .map(|name| resource[name].as_str());
    format!("Resource: {}", fields.into_iter().flatten().collect::<Vec<_>>().join(" | "))
}
