//! A model behind an HTTP API: sends a request until there is a whole reply or no more hope of one.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use reqwest::Method;

use crate::adapt::ServerQuirks;
use crate::draft::{Draft, Stage};
use crate::fault::{Cause, Fault};
use crate::provider::{Format, Provider};
use crate::receive::{Reader, Silence, receive};
use crate::wire::{self, Prompt};
use crate::{
    Assistant, Backend, ModelError, ModelInfo, OnProgress, Origin, Progress, Reply, Request,
    RetryPolicy, history,
};

/// After this many pauses a reply counts as cut short.
const MOST_CONTINUATIONS: u32 = 16;

/// How hard a model thinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Off,
    Low,
    Medium,
    High,
}

/// How a model is asked. What is not set is not sent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    pub temperature: Option<f64>,
    pub effort: Option<Effort>,
    /// The model is known to reason, so it is asked to show that.
    pub reasons: bool,
    pub patience: RetryPolicy,
}

/// The [`Backend`] for one model of a [`Provider`].
pub struct Api {
    provider: Arc<Provider>,
    settings: Settings,
    lessons: Mutex<ServerQuirks>,
}

impl Api {
    pub fn new(provider: Arc<Provider>, settings: Settings) -> Api {
        Api { provider, settings, lessons: Mutex::default() }
    }

    fn silence(&self, stalls: u32) -> Silence {
        if let Some(limit) = self.settings.patience.idle_timeout {
            return Silence { at_first: limit, within_reply: limit };
        }
        // A local server loads the model and reads the prompt in silence. Some formats hold a call
        // back until it is whole.
        let at_first = if self.provider.is_on_this_machine() { 600 } else { 300 };
        let within_reply = match self.provider.endpoint().format {
            Format::OpenaiChat | Format::Anthropic => 90,
            Format::OpenaiResponses | Format::Gemini => 240,
            Format::Ollama => 600,
        };
        // The silence may have been honest work, which a retry must be allowed to finish.
        let within_reply = Duration::from_secs(within_reply).saturating_mul(stalls + 1);
        Silence { at_first: Duration::from_secs(at_first), within_reply }
    }

    /// Some servers make room for a long prompt by dropping part of it, and say so only in their
    /// counts.
    fn check_prompt_was_read(
        &self,
        info: &ModelInfo,
        request: &Request<'_>,
        reply: Reply,
        on: OnProgress<'_>,
    ) -> Result<Reply, ModelError> {
        let Some(read) = reply.usage.map(|usage| usage.input_tokens).filter(|&read| read > 0)
        else {
            return Ok(reply);
        };
        // Z.ai answers an overflow with an empty reply.
        if reply.message.parts.is_empty() && read >= info.context_window {
            return Err(Fault::new(Cause::Overflow, "").into_error(&self.provider));
        }
        let fills_a_window = read >= 2_000
            && read.checked_next_power_of_two().is_some_and(|window| window - read < 16);
        let may_be_cut = self.provider.endpoint().format == Format::Ollama || fills_a_window;
        let sent = if may_be_cut { request.estimated_tokens() } else { 0 };
        if sent > 2_000 && read < sent / 2 {
            on(Progress::Warning(format!(
                "{} read only {read} of about {sent} tokens, so the prompt was probably truncated. Raise the server's \
                 context length, or set the model's `contextWindow` to what it really is.",
                info.qualified_id()
            )));
        }
        Ok(reply)
    }
}

#[async_trait]
impl Backend for Api {
    async fn reply(
        &self,
        info: &ModelInfo,
        request: &Request<'_>,
        on: OnProgress<'_>,
    ) -> Result<Reply, ModelError> {
        let (provider, endpoint) = (&*self.provider, self.provider.endpoint());
        let tools = if info.tools { request.tools } else { &[] };
        let messages = if tools.is_empty() {
            history::without_calls(request.messages)
        } else {
            Cow::Borrowed(request.messages)
        };
        let request = &Request { tools, messages: &messages, ..*request };
        let origin = Origin {
            provider: info.provider.clone(),
            model: info.id.clone(),
            format: endpoint.format.name().into(),
        };
        let mut lessons = self.lessons.lock().clone();
        let (mut retries, mut stalls) = (0, 0);
        let (mut draft, mut continuations) = (Draft::new(on), 0);
        loop {
            let continuation = draft.continuation.take();
            let encoded = {
                let may_replay = |reply: &Assistant| {
                    reply.origin.as_ref() == Some(&origin) && !lessons.is_spoiled(reply)
                };
                let turns =
                    history::turns(request.messages, info.vision && !lessons.is_blind, &may_replay);
                let (settings, dialect, continuation) =
                    (&self.settings, endpoint.dialect, continuation.as_deref());
                wire::encode(
                    provider,
                    &Prompt {
                        request,
                        info,
                        turns,
                        settings,
                        lessons: &lessons,
                        dialect,
                        continuation,
                    },
                )?
            };
            tracing::debug!(
                model = info.id,
                bytes = encoded.body.len(),
                retries,
                "asking the model"
            );
            let http = provider.request(Method::POST, encoded.url)?.body(encoded.body);
            let earlier = draft.usage.take().map_or(0, |usage| usage.output_tokens);
            let reader = Reader::new(wire::decoder(endpoint.format), draft);
            let fault = match receive(http, reader, self.silence(stalls)).await {
                Ok(mut whole) => {
                    if let Some(usage) = &mut whole.usage {
                        usage.output_tokens = usage.output_tokens.saturating_add(earlier);
                    }
                    if whole.continuation.is_some() && continuations < MOST_CONTINUATIONS {
                        (draft, continuations) =
                            (Draft { stage: Stage::Open, ..whole }, continuations + 1);
                        continue;
                    }
                    let reply = whole.finish(request, origin);
                    // Only a lesson that worked is kept.
                    *self.lessons.lock() = lessons;
                    return self.check_prompt_was_read(info, request, reply, on);
                }
                Err(fault) => fault,
            };
            let summary = fault.summary(provider);
            tracing::debug!(summary, "the attempt failed");
            let (delay, reason) = match lessons.learn(&fault, &encoded.fields, request.messages) {
                Some(change) => (Duration::ZERO, format!("{summary}. Asking again {change}")),
                None => match self.settings.patience.delay(&fault, retries) {
                    Some(delay) => (delay, summary),
                    None => return Err(fault.into_error(provider)),
                },
            };
            retries += 1;
            stalls += u32::from(fault.cause == Cause::Stalled);
            on(Progress::Retrying {
                attempt: retries,
                delay,
                reason,
                is_rate_limit: fault.cause == Cause::RateLimit,
            });
            tokio::time::sleep(delay).await;
            draft = Draft::new(on);
        }
    }
}
