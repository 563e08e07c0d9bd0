//! The steps of a script.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use serde_json::Value;

use crate::Request;

/// Only a test that is already failing waits this long.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(120);

/// The answer to one request.
#[derive(Clone)]
pub struct Turn {
    pub(crate) answer: Answer,
    pub(crate) gate: Option<Gate>,
}

#[derive(Clone)]
pub(crate) enum Answer {
    Reply(Reply),
    Status { code: u16, body: String, headers: Vec<(String, String)> },
    Raw(Vec<Vec<u8>>),
    Computed(Arc<dyn Fn(&Request) -> Turn + Send + Sync>),
}

#[derive(Clone, Default)]
pub(crate) struct Reply {
    pub reasoning: String,
    pub text: String,
    /// Each tool's name, and the text of its arguments.
    pub calls: Vec<(String, String)>,
    pub usage: Option<(u64, u64)>,
    pub ending: Ending,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) enum Ending {
    #[default]
    Complete,
    TokenLimit,
    Dropped,
    Hang,
    /// Repeats the last piece, with this pause between pieces.
    Endless(Duration),
    Error {
        code: String,
        message: String,
    },
}

/// A reply of text.
pub fn say(text: impl Into<String>) -> Turn {
    Turn::new(Answer::Reply(Reply { text: text.into(), ..Reply::default() }))
}

/// A reply of one tool call.
pub fn call(name: &str, arguments: Value) -> Turn {
    call_with_text(name, &arguments.to_string())
}

/// A call whose arguments are exactly this text, which need not be JSON.
pub fn call_with_text(name: &str, arguments: &str) -> Turn {
    Turn::new(Answer::Reply(Reply {
        calls: vec![(name.to_owned(), arguments.to_owned())],
        ..Reply::default()
    }))
}

/// Several calls, and any [`say`] text, in one reply.
pub fn calls(parts: impl IntoIterator<Item = Turn>) -> Turn {
    let mut all = Reply::default();
    for mut part in parts {
        let part = part.reply();
        all.text.push_str(&part.text);
        all.calls.append(&mut part.calls);
    }
    Turn::new(Answer::Reply(all))
}

/// An HTTP status with this body: a string, or a `json!` value.
pub fn status(code: u16, body: impl ToString) -> Turn {
    Turn::new(Answer::Status { code, body: body.to_string(), headers: Vec::new() })
}

/// Drops the connection halfway through the last call's arguments, or else the text.
pub fn cut(turn: Turn) -> Turn {
    turn.ending(Ending::Dropped)
}

/// Ends at the token limit, halfway through the last call's arguments, or else after the text.
pub fn truncated(turn: Turn) -> Turn {
    turn.ending(Ending::TokenLimit)
}

/// Sends the first half, then stays silent until the client hangs up.
pub fn hang(turn: Turn) -> Turn {
    turn.ending(Ending::Hang)
}

/// Sends this text again and again, with a pause in between, until the client hangs up.
pub fn endless(text: &str, pause: Duration) -> Turn {
    // A reply that does not end well stops after the first half of its text.
    say(text.repeat(2)).ending(Ending::Endless(pause))
}

/// Sends the first half of a 200 stream, then this error in the format's own shape.
pub fn stream_error(turn: Turn, code: &str, message: &str) -> Turn {
    turn.ending(Ending::Error { code: code.to_owned(), message: message.to_owned() })
}

/// A 200 stream whose body is exactly these bytes, one write for each.
pub fn raw(chunks: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Turn {
    Turn::new(Answer::Raw(chunks.into_iter().map(|chunk| chunk.as_ref().to_vec()).collect()))
}

/// A turn decided when its request arrives. It may block: other requests are served meanwhile.
pub fn respond(decide: impl Fn(&Request) -> Turn + Send + Sync + 'static) -> Turn {
    Turn::new(Answer::Computed(Arc::new(decide)))
}

impl Turn {
    fn new(answer: Answer) -> Turn {
        Turn { answer, gate: None }
    }

    /// Reasons before replying. The reasoning is signed, and demanded back with the results of the
    /// reply's calls.
    pub fn thinking(mut self, reasoning: &str) -> Turn {
        self.reply().reasoning = reasoning.to_owned();
        self
    }

    /// Reports these token counts, in place of a quarter of the bytes.
    pub fn usage(mut self, input: u64, output: u64) -> Turn {
        self.reply().usage = Some((input, output));
        self
    }

    /// Adds a header to a [`status`] turn.
    pub fn header(mut self, name: &str, value: &str) -> Turn {
        let Answer::Status { headers, .. } = &mut self.answer else {
            panic!("only a status turn takes headers")
        };
        headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Answers only once the gate is open.
    pub fn after(self, gate: &Gate) -> Turn {
        Turn { gate: Some(gate.clone()), ..self }
    }

    fn ending(mut self, ending: Ending) -> Turn {
        self.reply().ending = ending;
        self
    }

    fn reply(&mut self) -> &mut Reply {
        let Answer::Reply(reply) = &mut self.answer else {
            panic!("expected a turn made by say, call or calls")
        };
        reply
    }
}

/// Holds turns back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn new() -> Gate {
        Gate::default()
    }

    pub fn open(&self) {
        *self.0.0.lock() = true;
        self.0.1.notify_all();
    }

    pub fn wait(&self) {
        self.0.1.wait_while_for(&mut self.0.0.lock(), |is_open| !*is_open, TIMEOUT);
    }
}
