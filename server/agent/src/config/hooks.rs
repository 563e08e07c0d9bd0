//! The entries of `hooks`, in Pinion's form and in Claude Code's nested one.
//!
//! An invalid entry is kept with its problem: a guard that can't run must block what it would have guarded.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hooks {
    hooks: Vec<Hook>,
    unknown_events: Vec<String>,
    written: Map<String, Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookEvent {
    PreToolUse,
    PostToolUse,
    UserPromptSubmit,
    Stop,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hook {
    pub event: HookEvent,
    /// Where it stands in the config, such as `hooks.PreToolUse[1]`.
    pub name: String,
    /// A regular expression over tool names. `None` matches every tool, and so does a matcher that can't be read.
    pub matcher: Option<String>,
    /// It was written in Claude Code's form, so it expects that program's tool and argument names.
    pub claude_form: bool,
    /// What to run, or what is wrong with the entry.
    pub command: Result<HookCommand, String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct HookCommand {
    pub text: String,
    pub timeout: Duration,
}

impl HookEvent {
    pub const ALL: [Self; 4] = [Self::PreToolUse, Self::PostToolUse, Self::UserPromptSubmit, Self::Stop];

    pub fn name(self) -> &'static str {
        match self {
            Self::PreToolUse => "PreToolUse",
            Self::PostToolUse => "PostToolUse",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::Stop => "Stop",
        }
    }
}

impl Hooks {
    /// Every hook, valid or not, in the order written.
    pub fn all(&self) -> &[Hook] {
        &self.hooks
    }

    pub fn on(&self, event: HookEvent) -> impl Iterator<Item = &Hook> {
        self.hooks.iter().filter(move |hook| hook.event == event)
    }

    /// Keys that name no event of Pinion's.
    pub fn unknown_events(&self) -> &[String] {
        &self.unknown_events
    }

    fn read(written: Map<String, Value>) -> Self {
        let mut this = Self::default();
        for (key, entries) in &written {
            let is_near =
                |event: &HookEvent| strsim::osa_distance(&key.to_lowercase(), &event.name().to_lowercase()) <= 2;
            let Some(event) = HookEvent::ALL.into_iter().find(is_near) else {
                this.unknown_events.push(key.clone());
                continue;
            };
            let first = this.hooks.len();
            let entries = entries.as_array().map_or(std::slice::from_ref(entries), Vec::as_slice);
            for (index, entry) in entries.iter().enumerate() {
                this.read_entry(event, format!("hooks.{key}[{index}]"), entry);
            }
            if key != event.name() {
                for hook in &mut this.hooks[first..] {
                    hook.command = Err(format!("`{key}` is no event; write `{}`", event.name()));
                }
            }
        }
        Self { written, ..this }
    }

    fn read_entry(&mut self, event: HookEvent, name: String, entry: &Value) {
        let matcher = read_matcher(&entry["matcher"]);
        let mut add = |name, claude_form, command: Result<HookCommand, String>| {
            let command = matcher.clone().and(command);
            self.hooks.push(Hook { event, name, matcher: matcher.clone().unwrap_or_default(), claude_form, command });
        };
        match &entry["hooks"] {
            Value::Null => add(name, false, read_command(entry, 1.0)),
            // Claude Code counts in seconds.
            Value::Array(nested) => {
                for (index, entry) in nested.iter().enumerate() {
                    add(format!("{name}.hooks[{index}]"), true, read_command(entry, 1000.0));
                }
            }
            _ => add(name, true, Err("`hooks` must be a list".into())),
        }
    }
}

fn read_matcher(matcher: &Value) -> Result<Option<String>, String> {
    let is_plain = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_-|".contains(c));
    match matcher {
        Value::Null => Ok(None),
        Value::String(text) if text.is_empty() || text == "*" => Ok(None),
        Value::String(text) if is_plain(text) || regex::Regex::new(text).is_ok() => Ok(Some(text.clone())),
        _ => Err("`matcher` must be a regular expression in a string".into()),
    }
}

fn read_command(entry: &Value, milliseconds_per_unit: f64) -> Result<HookCommand, String> {
    if !entry["type"].is_null() && entry["type"] != "command" {
        return Err("only hooks of type `command` can run".into());
    }
    let text = entry["command"].as_str().filter(|text| !text.trim().is_empty());
    let text = text.ok_or("it needs a `command`, as a string")?.to_owned();
    let timeout = match &entry["timeout"] {
        Value::Null => DEFAULT_TIMEOUT,
        value => {
            let amount = value.as_f64().filter(|amount| *amount > 0.0).ok_or("`timeout` must be a number above 0")?;
            Duration::from_millis(u64::from((amount * milliseconds_per_unit) as u32))
        }
    };
    Ok(HookCommand { text, timeout })
}

impl<'de> Deserialize<'de> for Hooks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Object(written) => Ok(Self::read(written)),
            _ => Err(de::Error::custom("expected an object with a list for each event, such as `PreToolUse`")),
        }
    }
}

impl Serialize for Hooks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.written.serialize(serializer)
    }
}

impl JsonSchema for Hooks {
    fn schema_name() -> Cow<'static, str> {
        "Hooks".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let entry = json_schema!({
            "type": "object",
            "properties": {
                "matcher": { "type": "string", "description": "A regular expression over tool names." },
                "command": { "type": "string", "description": "The shell command. Exit 2 blocks the action." },
                "timeout": { "type": "number", "description": "How long it may run.", "default": 60000 },
                "hooks": { "type": "array", "description": "Commands in Claude Code's form, timed in seconds." }
            }
        });
        json_schema!({
            "type": "object",
            "propertyNames": { "enum": HookEvent::ALL.map(HookEvent::name) },
            "additionalProperties": { "type": "array", "items": entry }
        })
    }
}
