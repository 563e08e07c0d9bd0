//! Writes a reply as the events of each format.

use serde_json::{Value, json};

use crate::Format;
use crate::turn::{Ending, Reply};

/// A reply with everything decided that the formats share.
pub(crate) struct Script<'a> {
    pub reply: &'a Reply,
    /// Makes ids unique.
    pub tag: String,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

struct Call<'a> {
    id: String,
    name: &'a str,
    arguments: &'a str,
}

#[derive(Default)]
struct Events {
    all: Vec<String>,
    /// Where a reply that does not end well stops: before the last piece of its text or arguments.
    midpoint: usize,
}

impl Events {
    fn data(&mut self, data: Value) {
        self.all.push(format!("data: {data}\n\n"));
    }

    fn named(&mut self, kind: &str, mut fields: Value) {
        fields["type"] = kind.into();
        self.all.push(format!("event: {kind}\ndata: {fields}\n\n"));
    }

    fn line(&mut self, line: Value) {
        self.all.push(format!("{line}\n"));
    }

    /// Marks the next event as a piece of the reply.
    fn piece(&mut self) -> &mut Events {
        self.midpoint = self.all.len();
        self
    }
}

fn split(text: &str) -> (&str, &str) {
    text.split_at(text.floor_char_boundary(text.len() / 2))
}

fn halves(text: &str) -> impl Iterator<Item = &str> {
    <[&str; 2]>::from(split(text)).into_iter().filter(|half| !half.is_empty())
}

impl Script<'_> {
    pub fn signature(&self) -> String {
        format!("signature+{}/==", self.tag)
    }

    pub fn call_id(&self, index: usize) -> String {
        format!("call_{}x{index}", self.tag)
    }

    pub fn events(&self, format: Format) -> Vec<String> {
        let mut events = Events::default();
        match format {
            Format::OpenAiChat => self.chat(&mut events),
            Format::OpenAiResponses => self.responses(&mut events),
            Format::Anthropic => self.anthropic(&mut events),
            Format::Gemini => self.gemini(&mut events),
            Format::Ollama => self.ollama(&mut events),
        }
        if !matches!(self.reply.ending, Ending::Complete | Ending::TokenLimit) {
            events.all.truncate(events.midpoint);
        }
        if let Ending::Error { code, message } = &self.reply.ending {
            let error = json!({"code": code, "message": message});
            match format {
                Format::OpenAiChat => events.data(json!({"error": error})),
                Format::OpenAiResponses => {
                    events.named("response.failed", json!({"response": {"error": error}}))
                }
                Format::Anthropic => {
                    events.named("error", json!({"error": {"type": code, "message": message}}))
                }
                Format::Gemini => {
                    events.line(json!({"error": {"status": code, "message": message}}))
                }
                Format::Ollama => events.line(json!({"error": message})),
            }
        }
        events.all
    }

    fn hit_limit(&self) -> bool {
        self.reply.ending == Ending::TokenLimit
    }

    fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        self.reply.calls.iter().enumerate().map(|(index, (name, arguments))| {
            let is_cut = self.hit_limit() && index + 1 == self.reply.calls.len();
            Call {
                id: self.call_id(index),
                name,
                arguments: if is_cut { split(arguments).0 } else { arguments },
            }
        })
    }

    fn stop(
        &self,
        limit: &'static str,
        with_calls: &'static str,
        plain: &'static str,
    ) -> &'static str {
        match (self.hit_limit(), self.reply.calls.is_empty()) {
            (true, _) => limit,
            (false, false) => with_calls,
            (false, true) => plain,
        }
    }

    fn chat(&self, events: &mut Events) {
        let delta = |delta: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
        events.data(delta(json!({"role": "assistant", "content": ""})));
        for half in halves(&self.reply.reasoning) {
            events.piece().data(delta(json!({"reasoning_content": half})));
        }
        for half in halves(&self.reply.text) {
            events.piece().data(delta(json!({"content": half})));
        }
        for (index, call) in self.calls().enumerate() {
            let function = json!({"name": call.name, "arguments": ""});
            let start =
                json!({"index": index, "id": call.id, "type": "function", "function": function});
            events.data(delta(json!({"tool_calls": [start]})));
            for half in halves(call.arguments) {
                events.piece().data(delta(
                    json!({"tool_calls": [{"index": index, "function": {"arguments": half}}]}),
                ));
            }
        }
        let reason = self.stop("length", "tool_calls", "stop");
        events.data(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}));
        let usage =
            json!({"prompt_tokens": self.input_tokens, "completion_tokens": self.output_tokens});
        events.data(json!({"choices": [], "usage": usage}));
        events.all.push("data: [DONE]\n\n".to_owned());
    }

    fn responses(&self, events: &mut Events) {
        let id = format!("resp_{}", self.tag);
        events.named(
            "response.created",
            json!({"response": {"id": id, "status": "in_progress", "output": []}}),
        );
        let mut output = Vec::new();
        let mut item = |start: Value, kind: &str, text: &str, end: Value| {
            let index = output.len();
            events
                .named("response.output_item.added", json!({"output_index": index, "item": start}));
            for half in halves(text) {
                let fields = json!({"item_id": start["id"], "output_index": index, "delta": half});
                events.piece().named(&format!("response.{kind}.delta"), fields);
            }
            let mut whole = start;
            end.as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| whole[key] = value.clone());
            events
                .named("response.output_item.done", json!({"output_index": index, "item": whole}));
            output.push(whole);
        };
        let Reply { reasoning, text, .. } = self.reply;
        if !reasoning.is_empty() {
            let start = json!({"type": "reasoning", "id": format!("rs_{}", self.tag), "encrypted_content": "partial"});
            let summary = json!([{"type": "summary_text", "text": reasoning}]);
            let end = json!({"summary": summary, "encrypted_content": self.signature()});
            item(start, "reasoning_summary_text", reasoning, end);
        }
        if !text.is_empty() {
            let id = format!("msg_{}", self.tag);
            let start = json!({"type": "message", "id": id, "role": "assistant", "content": []});
            item(
                start,
                "output_text",
                text,
                json!({"content": [{"type": "output_text", "text": text}]}),
            );
        }
        for call in self.calls() {
            let id = format!("fc_{}", call.id);
            let start =
                json!({"type": "function_call", "id": id, "call_id": call.id, "name": call.name});
            item(
                start,
                "function_call_arguments",
                call.arguments,
                json!({"arguments": call.arguments}),
            );
        }
        let status = self.stop("incomplete", "completed", "completed");
        let details = self.hit_limit().then(|| json!({"reason": "max_output_tokens"}));
        let usage = json!({
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "total_tokens": self.input_tokens + self.output_tokens,
        });
        let response = json!({
            "id": id,
            "status": status,
            "incomplete_details": details,
            "output": output,
            "usage": usage,
        });
        events.named(&format!("response.{status}"), json!({"response": response}));
    }

    fn anthropic(&self, events: &mut Events) {
        let usage = json!({"input_tokens": self.input_tokens, "output_tokens": 1});
        events.named(
            "message_start",
            json!({"message": {"role": "assistant", "content": [], "usage": usage}}),
        );
        events.named("ping", json!({}));
        let deltas = |kind: &str, key: &str, text: &str| -> Vec<Value> {
            halves(text).map(|half| json!({"type": kind, key: half})).collect()
        };
        let mut blocks = Vec::new();
        if !self.reply.reasoning.is_empty() {
            let mut deltas = deltas("thinking_delta", "thinking", &self.reply.reasoning);
            deltas.push(json!({"type": "signature_delta", "signature": self.signature()}));
            blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), deltas));
        }
        if !self.reply.text.is_empty() {
            blocks.push((
                json!({"type": "text", "text": ""}),
                deltas("text_delta", "text", &self.reply.text),
            ));
        }
        for call in self.calls() {
            let block = json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}});
            blocks.push((block, deltas("input_json_delta", "partial_json", call.arguments)));
        }
        for (index, (block, deltas)) in blocks.into_iter().enumerate() {
            events.named("content_block_start", json!({"index": index, "content_block": block}));
            for delta in deltas {
                events
                    .piece()
                    .named("content_block_delta", json!({"index": index, "delta": delta}));
            }
            events.named("content_block_stop", json!({"index": index}));
        }
        let delta = json!({"stop_reason": self.stop("max_tokens", "tool_use", "end_turn")});
        events.named(
            "message_delta",
            json!({"delta": delta, "usage": {"output_tokens": self.output_tokens}}),
        );
        events.named("message_stop", json!({}));
    }

    fn gemini(&self, events: &mut Events) {
        let chunk =
            |part: Value| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
        let thinks = !self.reply.reasoning.is_empty();
        for half in halves(&self.reply.reasoning) {
            events.piece().data(chunk(json!({"text": half, "thought": true})));
        }
        for half in halves(&self.reply.text) {
            events.piece().data(chunk(json!({"text": half})));
        }
        for (index, call) in self.calls().enumerate() {
            let mut part =
                json!({"functionCall": {"name": call.name, "args": whole_arguments(&call)}});
            // Older models, which do not think, give no ids either.
            if thinks {
                part["functionCall"]["id"] = call.id.into();
            }
            if thinks && index == 0 {
                part["thoughtSignature"] = self.signature().into();
            }
            events.piece().data(chunk(part));
        }
        let usage = json!({"promptTokenCount": self.input_tokens, "candidatesTokenCount": self.output_tokens});
        let reason = self.stop("MAX_TOKENS", "STOP", "STOP");
        events.data(json!({"candidates": [{"finishReason": reason}], "usageMetadata": usage}));
    }

    fn ollama(&self, events: &mut Events) {
        let line = |message: Value| json!({"message": message, "done": false});
        for half in halves(&self.reply.reasoning) {
            events
                .piece()
                .line(line(json!({"role": "assistant", "content": "", "thinking": half})));
        }
        for half in halves(&self.reply.text) {
            events.piece().line(line(json!({"role": "assistant", "content": half})));
        }
        for (index, call) in self.calls().enumerate() {
            let function =
                json!({"index": index, "name": call.name, "arguments": whole_arguments(&call)});
            let calls = json!([{"id": call.id, "function": function}]);
            events
                .piece()
                .line(line(json!({"role": "assistant", "content": "", "tool_calls": calls})));
        }
        events.line(json!({
            "message": {"role": "assistant", "content": ""},
            "done": true,
            "done_reason": self.stop("length", "stop", "stop"),
            "prompt_eval_count": self.input_tokens,
            "eval_count": self.output_tokens,
        }));
    }
}

/// For the formats that send arguments as an object. Text that is not JSON stays a string.
fn whole_arguments(call: &Call) -> Value {
    serde_json::from_str(call.arguments).unwrap_or_else(|_| call.arguments.into())
}
