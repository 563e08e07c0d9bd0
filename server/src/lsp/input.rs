//! Guards the input stream: tower-lsp stops for good at the first frame that it can't decode.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Request, Response};

/// How long requests that came before the end get to be answered.
pub const LAST_ANSWERS: Duration = Duration::from_millis(300);
const MAX_FRAME_BYTES: u64 = 128 << 20;
const MAX_HEADER_BYTES: u64 = 8 << 10;
const PIPE_BYTES: usize = 256 << 10;

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Orderly,
    ExitWithoutShutdown,
}

/// Passes on only messages that tower-lsp can decode, and says when the input has ended. A message
/// that `takes` accepts goes no further.
pub fn guarded(
    input: impl Read + Send + 'static,
    takes: impl Fn(&Value) -> bool + Send + 'static,
) -> (DuplexStream, oneshot::Receiver<Ending>) {
    let ((mut writer, reader), (ended, has_ended)) =
        (tokio::io::duplex(PIPE_BYTES), oneshot::channel());
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        let mut ending = Ending::Orderly;
        let mut was_shut_down = false;
        while let Some(body) = read_frame(&mut input) {
            let Some(message) = mend(&body) else {
                tracing::warn!("a message that is not JSON-RPC was passed over");
                continue;
            };
            if takes(&message) {
                continue;
            }
            was_shut_down |= message["method"] == "shutdown";
            if message["method"] == "exit" {
                ending = if was_shut_down { Ending::Orderly } else { Ending::ExitWithoutShutdown };
                break;
            }
            let body = message.to_string();
            let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
            if runtime.block_on(writer.write_all(frame.as_bytes())).is_err() {
                break;
            }
        }
        ended.send(ending).ok();
    });
    (reader, has_ended)
}

/// The next frame's body. Anything before a `Content-Length` header is skipped, which finds the
/// stream again.
fn read_frame(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        input
            .take(MAX_HEADER_BYTES)
            .read_until(b'\n', &mut line)
            .ok()
            .filter(|count| *count > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, value)) = line.rsplit_once("content-length:") {
            length = value.trim().parse::<u64>().ok().filter(|length| *length <= MAX_FRAME_BYTES);
        } else if let Some(length) = length.filter(|_| line.trim().is_empty()) {
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body).ok()?;
            return Some(body);
        }
    }
}

/// The message in a form that tower-lsp takes. A broken request becomes one that is answered with
/// an error.
fn mend(body: &[u8]) -> Option<Value> {
    // Dropping a change over bad UTF-8 or half a surrogate pair would leave the document out of
    // step for good.
    let text = String::from_utf8_lossy(body);
    let parsed = serde_json::from_str(&text)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(&text)));
    let Value::Object(mut message) = parsed.ok()? else { return None };
    message.insert("jsonrpc".into(), "2.0".into());
    match message.get("method").and_then(Value::as_str) {
        Some("shutdown") => drop(message.shift_remove("params")),
        Some(_) if message.get("params").is_none_or(Value::is_null) => {
            drop(message.insert("params".into(), json!({})))
        }
        _ => {}
    }
    let message = Value::Object(message);
    let envelope = json!({ "jsonrpc": "2.0", "id": message["id"], "method": message["method"] });
    let is_sound = match message.get("method") {
        Some(_) => serde_json::from_value::<Request>(envelope).is_ok(),
        None => serde_json::from_value::<Response>(message.clone()).is_ok(),
    };
    let has_id = message["id"].is_i64() || message["id"].is_string();
    if is_sound {
        Some(message)
    } else {
        has_id.then(|| json!({ "jsonrpc": "2.0", "id": message["id"], "method": "invalid" }))
    }
}

/// U+FFFD is as long in UTF-16 as the surrogate that it replaces, so positions stay right.
fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| {
        text.strip_prefix("\\u").and_then(|rest| u16::from_str_radix(rest.get(..4)?, 16).ok())
    };
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(start) = rest.find('\\') {
        mended += &rest[..start];
        rest = &rest[start..];
        let (kept, skipped) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (&rest[..12], 12),
            (Some(0xD800..=0xDFFF), _) => ("\\ufffd", 6),
            _ => rest.get(..2).map_or(("\\", 1), |escape| (escape, 2)),
        };
        mended += kept;
        rest = &rest[skipped..];
    }
    mended + rest
}
