//! Getting one reply: fitting the request, streaming it to the user, and recovering by compaction or fallback.

use std::sync::Arc;

use pinion_model::{ErrorKind, Message, Model, ModelError, Progress, Reply, Request, Stop};
use pinion_protocol::{Level, Remedy, ReplyState, Usage};

use super::circles::Circles;
use super::live_reply::LiveReply;
use super::{Scope, Turn};
use crate::context::pool::{self, Gauge};
use crate::context::{briefing, compaction, digest, system};
use crate::conversation::{Body, Setup};
use crate::{Error, Result, fence};

/// Each overflow that a provider reports shrinks the request by more than half.
const MAX_OVERFLOWS: u32 = 3;
/// The tokens left for messages, however small a request the provider has called too large.
const MIN_ROOM: u64 = 1_000;

/// A turn's line to its model.
pub(super) struct Asker {
    pub model: Model,
    pub circles: Circles,
    gauge: Gauge,
    has_fallen_back: bool,
}

impl Asker {
    pub async fn choose(turn: &Turn) -> Result<Asker> {
        let chosen = turn.conversation.read(|transcript| transcript.settings.model.clone());
        let task_type = serde_json::to_value(turn.options.task_type).unwrap_or_default();
        let config = turn.engine.config.current();
        let choosing =
            turn.engine.models.choose(&config, turn.options.model.as_deref().or(chosen.as_deref()), task_type.as_str());
        let model = turn.cancel.run_until_cancelled(choosing).await.ok_or_else(super::stopped)?;
        let model = model.map_err(|error| turn.fail_with(error))?;
        Ok(Asker { model, circles: Circles::default(), gauge: Gauge::default(), has_fallen_back: false })
    }

    /// Names a model and its price the first time that it is used.
    pub fn introduce(&self, scope: &Scope) {
        let (info, conversation) = (self.model.info(), &scope.turn.conversation);
        if info.prices.is_none() && scope.config.max_cost_usd.is_some() {
            let text = format!(
                "The price of {} is unknown, so the cost limit can't be kept. Add its prices to the config.",
                info.name
            );
            conversation.notice(Level::Warning, text, &[Remedy::OpenConfig]);
        }
        let folder = scope.turn.engine.home.cache_dir().join("introduced");
        let marker = folder.join(digest(info.qualified_id()));
        if !marker.exists() {
            let text = format!("Using {}: {}", info.qualified_id(), pinion_config::models::summary(info).detail);
            conversation.notice(Level::Info, text, &[]);
            std::fs::create_dir_all(folder).and_then(|()| std::fs::write(marker, "")).ok();
        }
    }

    /// Gets and records the next reply.
    pub async fn ask(&mut self, scope: &mut Scope) -> Result<Reply> {
        let mut overflows = 0;
        loop {
            let (setup, estimate) = self.fit(scope, overflows > 0).await?;
            let error = match self.stream(scope, &setup, estimate).await? {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let turn = scope.turn.clone();
            match error.kind {
                ErrorKind::Overflow if overflows < MAX_OVERFLOWS => {
                    overflows += 1;
                    let least = (setup.estimated_tokens() + MIN_ROOM) * 5 / 4;
                    self.gauge.overflowed(estimate.max(least), pool::limit(&scope.config, &scope.model));
                    self.compact(scope, overflows > 1).await?;
                }
                ErrorKind::ToolsUnsupported if scope.model.tools => {
                    Arc::make_mut(&mut scope.model).tools = false;
                    let text = format!("{} can't call tools, so it can only chat and rewrite code.", scope.model.name);
                    turn.conversation.notice(Level::Warning, text, &[]);
                }
                _ => {
                    let may_fall_back =
                        error.deserves_fallback() && !std::mem::replace(&mut self.has_fallen_back, true);
                    let fallback = if may_fall_back {
                        turn.engine.models.fallback(&scope.config, &self.model).await
                    } else {
                        None
                    };
                    let Some(fallback) = fallback else { return Err(turn.fail_with(error)) };
                    let text = format!("{error} Going on with {}.", fallback.info().qualified_id());
                    turn.conversation.notice(Level::Warning, text, &[]);
                    scope.model = Arc::new(fallback.info().clone());
                    self.model = fallback;
                }
            }
        }
    }

    pub async fn compact(&mut self, scope: &Scope, always_summarise: bool) -> Result<()> {
        let limit = self.gauge.estimate_within(pool::limit(&scope.config, &scope.model));
        let room = limit.saturating_sub(system::setup(scope)?.estimated_tokens());
        compaction::compact(scope, &self.model, room, always_summarise).await
    }

    /// Brings the conversation within the limit, and gives the request's set-up and estimated size.
    async fn fit(&mut self, scope: &Scope, was_just_compacted: bool) -> Result<(Arc<Setup>, u64)> {
        let measure = || -> Result<_> {
            briefing::send(scope)?;
            let setup = system::setup(scope)?;
            let estimate = setup.estimated_tokens() + scope.turn.conversation.read(|transcript| transcript.tokens);
            Ok((setup, estimate))
        };
        let limit = pool::limit(&scope.config, &scope.model);
        let (mut setup, mut estimate) = measure()?;
        let can_shrink = scope.turn.conversation.read(|transcript| transcript.messages.len() > 2);
        if can_shrink && !was_just_compacted && self.gauge.tokens(estimate) > limit {
            if !self.circles.may_compact() {
                return Err(Error::Failed(
                    "The conversation was compacted again and again with no progress: what the model keeps reading \
                     doesn't fit its context. Ask for a smaller step, or use a model with a larger window."
                        .into(),
                ));
            }
            self.compact(scope, false).await?;
            (setup, estimate) = measure()?;
        }
        let window = scope.model.context_window;
        if estimate > window {
            return Err(Error::Failed(format!(
                "The request takes about {estimate} tokens, but the window of {} is {window}. Send less, or use a \
                 model with a larger window.",
                scope.model.name
            )));
        }
        scope.turn.conversation.update_status(|status| {
            status.model = Some(scope.model.qualified_id());
            status.context_tokens = u32::try_from(self.gauge.tokens(estimate)).unwrap_or(u32::MAX);
            status.context_limit = u32::try_from(limit).unwrap_or(u32::MAX);
        });
        Ok((setup, estimate))
    }

    async fn stream(&mut self, scope: &Scope, setup: &Setup, estimate: u64) -> Result<Result<Reply, ModelError>> {
        let turn = &scope.turn;
        let conversation = &turn.conversation;
        let messages = conversation.read(|transcript| transcript.messages.clone());
        let request = Request {
            system: &setup.system,
            tools: &setup.tools,
            messages: &messages,
            max_output_tokens: turn.options.max_output_tokens,
            cache_key: Some(conversation.id()),
        };
        let mut live = LiveReply::new(conversation);
        let (hang_up, ends_at_block) = (turn.cancel.child_token(), scope.ends_at_first_block());
        let mut block = None;
        turn.keep_pace().await;
        let mut on_progress = |progress: Progress| {
            if let Progress::Retrying { delay, is_rate_limit: true, .. } = &progress {
                turn.options.pace.hold_for(*delay);
            }
            live.show(progress);
            if ends_at_block && block.is_none() {
                block = live.text().filter(|text| text.ends_with('\n') && fence::only_block(text).is_some());
                block.as_ref().inspect(|_| hang_up.cancel());
            }
        };
        let outcome = self.model.stream(&request, &mut on_progress, &hang_up).await;
        let outcome = match block.map(Message::assistant) {
            Some(Message::Assistant(message)) => Ok(Reply { message, stop: Stop::Complete, usage: None }),
            _ => outcome,
        };
        conversation.update_status(|status| status.activity = None);
        let reply = match outcome {
            Ok(reply) => reply,
            Err(error) => return live.abandon(error.kind == ErrorKind::Cancelled).map(|()| Err(error)),
        };
        let usage = turn.charge(&self.model, &request, &reply);
        drop(messages);
        if let Some(reported) = reply.usage {
            self.gauge.correct(estimate, reported.input_tokens);
        }
        {
            let mut tally = turn.tally.lock();
            tally.steps += 1;
            tally.last_reply = reply.message.text();
        }
        let state = if reply.stop == Stop::Complete { ReplyState::Complete } else { ReplyState::CutShort };
        let item = live.into_item_id();
        conversation.record(Body::Reply { message: Message::Assistant(reply.message.clone()), item, state, usage })?;
        Ok(Ok(reply))
    }
}

impl Turn {
    /// Counts one model call against the turn. Where the provider reports no usage, it is estimated.
    pub fn charge(&self, model: &Model, request: &Request, reply: &Reply) -> Usage {
        let counts = reply.usage.unwrap_or_else(|| pinion_model::Usage {
            input_tokens: request.estimated_tokens(),
            output_tokens: Message::Assistant(reply.message.clone()).estimated_tokens(),
            ..Default::default()
        });
        let usage = Usage {
            input_tokens: counts.input_tokens,
            cached_tokens: counts.cache_read_tokens,
            output_tokens: counts.output_tokens,
            cost_usd: model.cost(&counts),
        };
        self.tally.lock().usage += usage;
        self.options.spend.add(usage.cost_usd.unwrap_or(0.0));
        usage
    }

    fn fail_with(&self, error: ModelError) -> Error {
        let needs_set_up = matches!(error.kind, ErrorKind::Auth | ErrorKind::Config | ErrorKind::Quota);
        self.tally.lock().remedies =
            needs_set_up.then_some(Remedy::SetUpModel).into_iter().chain([Remedy::Retry]).collect();
        error.into()
    }
}
