//! A tool call as the user sees it, from its start to its result.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use pinion_protocol::{Access, Item, ItemBody, ToolItem, ToolState};
use pinion_workspace::truncate;

use super::Scope;
use crate::tools::{Output, Prepared, ToolError, ToolResult};
use pinion_config::permission::{Effect, Grant};

const TITLE_BYTES: usize = 2_000;
const OUTPUT_BYTES: usize = 4_000;
const DIFF_BYTES: usize = 16_000;

pub(super) struct Card {
    pub scope: Scope,
    pub id: u32,
    pub tool: ToolItem,
    /// Why a hook wants the user asked.
    pub doubt: Option<String>,
    pub diff: Arc<Mutex<Option<String>>>,
    pub grant: Grant,
    pub started: Instant,
    /// A digest of the files that a program changed, if it succeeded.
    pub written: Option<String>,
}

pub(super) struct Closed {
    pub item: Item,
    pub output: Output,
    pub state: ToolState,
    pub written: Option<String>,
}

impl Card {
    pub fn new(scope: &Scope, name: &str) -> Card {
        let id = scope.turn.conversation.new_item_id();
        Card {
            scope: scope.clone(),
            id,
            tool: tool_item(name),
            doubt: None,
            diff: Arc::default(),
            grant: Grant::default(),
            started: Instant::now(),
            written: None,
        }
    }

    /// Takes its title and its file from the call.
    pub fn describe(&mut self, prepared: &Prepared) {
        self.tool.title = truncate::shorten(&prepared.title, TITLE_BYTES).into();
        let file = prepared.effects.iter().find_map(Effect::file);
        self.tool.file = file.map(|path| self.scope.turn.workspace.file(path));
    }

    pub fn show(&mut self, state: ToolState) {
        self.tool.state = state;
        self.scope.turn.conversation.show(Item { id: self.id, body: ItemBody::Tool(self.tool.clone()) });
    }

    /// Masks and bounds the result.
    pub fn close(mut self, result: ToolResult) -> Closed {
        let (mut output, state) = match result {
            Ok(output) => (output, ToolState::Done),
            Err(ToolError { message, state }) => (message.into(), state),
        };
        // Tools cut their own output at the limit, with notes after it that should survive.
        let limit = self.scope.output_limit();
        let text = truncate::head_and_tail(
            &self.scope.hide_keys(self.scope.policy.mask_output(&output.text, &self.grant).into()),
            limit + limit / 8,
        )
        .into_owned();
        self.tool.state = state;
        self.tool.output = truncate::head_and_tail(&text, OUTPUT_BYTES).into();
        // The card is stored with the conversation, which never holds a key.
        let diff = self.diff.lock().take().map(|diff| self.scope.hide_keys(diff));
        self.tool.diff = diff.map(|diff| truncate::shorten(&diff, DIFF_BYTES).into());
        self.tool.duration_ms = u32::try_from(self.started.elapsed().as_millis()).unwrap_or(u32::MAX);
        tracing::info!(tool = self.tool.name, outcome = ?state, duration_ms = self.tool.duration_ms, "call ended");
        // Not every wire format has a flag for errors.
        output.text = if state == ToolState::Done { text } else { format!("Error: {text}") };
        Closed { item: Item { id: self.id, body: ItemBody::Tool(self.tool) }, output, state, written: self.written }
    }
}

pub(super) fn tool_item(name: &str) -> ToolItem {
    ToolItem {
        name: truncate::shorten(name, 100).into(),
        title: String::new(),
        access: Access::Read,
        state: ToolState::Running,
        output: String::new(),
        diff: None,
        file: None,
        duration_ms: 0,
    }
}
