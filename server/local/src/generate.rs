//! Draws a reply from the model, reusing what it has read before and guessing ahead where it
//! copies.

use anyhow::{Context, Result};

use crate::transformer::Transformer;
use crate::vocabulary::Vocabulary;

/// Prompt tokens read between two looks at whether anyone still listens.
const READ_BATCH: usize = 32;
/// Sampling passes over tokens less likely than this share of the likeliest; in code they are
/// mostly mistakes.
const LEAST_LIKELIHOOD: f32 = 0.05;

pub struct Job {
    pub prompt: Vec<u32>,
    /// With the prompt, this fits the window.
    pub max_tokens: usize,
    pub temperature: f32,
    pub seed: u64,
}

pub trait Listener {
    fn hear(&mut self, text: String);
    fn has_left(&self) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    Complete,
    OutOfTokens,
    Abandoned,
}

pub struct Outcome {
    pub finish: Finish,
    /// Prompt tokens that did not have to be read again.
    pub reused: usize,
    pub written: usize,
}

pub fn generate(
    model: &mut Transformer,
    vocabulary: &Vocabulary,
    job: &Job,
    listener: &mut impl Listener,
) -> Result<Outcome> {
    let (&last, earlier) = job.prompt.split_last().context("the prompt is empty")?;
    let mut outcome = Outcome { finish: Finish::Abandoned, reused: 0, written: 0 };
    if listener.has_left() {
        return Ok(outcome);
    }
    outcome.reused =
        model.seen().iter().zip(earlier).take_while(|(seen, token)| seen == token).count();
    model.rewind(outcome.reused);
    for batch in earlier[outcome.reused..].chunks(READ_BATCH) {
        model.read(batch)?;
        if listener.has_left() {
            return Ok(outcome);
        }
    }

    let mut random = fastrand::Rng::with_seed(job.seed);
    let mut decoder = vocabulary.decoder();
    let mut next = last;
    'reply: while !listener.has_left() {
        let start = model.seen().len();
        let mut batch = vec![next];
        batch.extend(guess(&[model.seen(), &[next]].concat()));
        batch.truncate(job.max_tokens - outcome.written);
        let state = model.read(&batch)?;
        for (index, logits) in model.logits(&state)?.iter().enumerate() {
            next = choose(logits, job.temperature, &mut random);
            if vocabulary.ends_reply(next) {
                outcome.finish = Finish::Complete;
                break 'reply;
            }
            listener.hear(decoder.push(next)?);
            outcome.written += 1;
            if outcome.written == job.max_tokens {
                outcome.finish = Finish::OutOfTokens;
                break 'reply;
            }
            if batch.get(index + 1) != Some(&next) {
                model.rewind(start + index + 1);
                break;
            }
        }
    }
    listener.hear(decoder.finish()?);
    Ok(outcome)
}

/// What followed the last time that the text ended as it does now.
///
/// A fix mostly copies its prompt, and a pass over four tokens costs little more than a pass over
/// one, because fetching the weights takes most of the time. The model checks each guess, so the
/// reply stays the same.
fn guess(text: &[u32]) -> Vec<u32> {
    const SURE_MATCH: usize = 8;
    let matched = |end: usize| {
        let pairs = text[..end].iter().rev().zip(text.iter().rev());
        pairs.take(2 * SURE_MATCH).take_while(|(earlier, latest)| earlier == latest).count()
    };
    let Some((length, end)) = (1..text.len()).map(|end| (matched(end), end)).max() else {
        return Vec::new();
    };
    // With the token before them these make batches of four and eight, which suit candle's kernels.
    let count = match length {
        ..2 => 0,
        2..SURE_MATCH => 3,
        _ => 7,
    };
    text[end..].iter().take(count).copied().collect()
}

fn choose(logits: &[f32], temperature: f32, random: &mut fastrand::Rng) -> u32 {
    let scored = || (0..).zip(logits.iter().copied());
    let (likeliest, top) = scored().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
    if temperature <= 0.0 {
        return likeliest;
    }
    let weighted = scored().map(|(token, logit)| (token, ((logit - top) / temperature).exp()));
    let candidates: Vec<_> = weighted.filter(|&(_, weight)| weight >= LEAST_LIKELIHOOD).collect();
    let mut point = random.f32() * candidates.iter().map(|(_, weight)| weight).sum::<f32>();
    let chosen = candidates.into_iter().find(|(_, weight)| {
        point -= weight;
        point < 0.0
    });
    chosen.map_or(likeliest, |(token, _)| token)
}
