//! Reads a list that a server sends in pages, which need never end.

use rmcp::model::PaginatedRequestParams;
use rmcp::{ErrorData, ServiceError};
use serde::Serialize;
use serde_json::{Value, json};

use super::content::to_json;

const MAX_PAGES: usize = 1_000;
const MAX_ENTRIES: usize = 20_000;
const MAX_BYTES: usize = 16 << 20;

/// The entries under `field` of every page.
pub(super) async fn read_all<Page, Reading>(
    field: &str,
    read: impl Fn(Option<PaginatedRequestParams>) -> Reading,
) -> Result<Vec<Value>, ServiceError>
where
    Page: Serialize,
    Reading: Future<Output = Result<Page, ServiceError>>,
{
    let mut entries = Vec::new();
    let mut bytes = 0;
    let mut params = json!({});
    for _ in 0..MAX_PAGES {
        let mut page = to_json(&read(serde_json::from_value(params).ok()).await?);
        bytes += page.to_string().len();
        if let Value::Array(more) = page[field].take() {
            entries.extend(more);
        }
        if bytes > MAX_BYTES || entries.len() > MAX_ENTRIES {
            break;
        }
        let Value::String(cursor) = page["nextCursor"].take() else { return Ok(entries) };
        params = json!({ "cursor": cursor });
    }
    let reason = format!(
        "its list of {field} is longer than {MAX_PAGES} pages, {MAX_ENTRIES} entries or {} MB",
        MAX_BYTES >> 20
    );
    Err(ServiceError::McpError(ErrorData::internal_error(reason, None)))
}
