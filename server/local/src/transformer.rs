//! SmolLM3's forward pass: a Llama-style decoder with grouped queries, tied embeddings and some
//! unrotated layers.

use candle_core::quantized::QMatMul;
use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::rope;
use rayon::prelude::*;

use crate::spec::Shape;
use crate::weights::Weights;

pub struct Transformer {
    shape: Shape,
    embedding: QMatMul,
    layers: Vec<Layer>,
    norm: Tensor,
    /// The tokens whose keys and values the layers hold.
    seen: Vec<u32>,
}

impl Transformer {
    pub fn load(weights: &Weights, shape: Shape) -> anyhow::Result<Self> {
        let (embedding, layers) = rayon::join(
            || load_matrix(weights, "embed_tokens"),
            || {
                (0..shape.layers)
                    .into_par_iter()
                    .map(|index| Layer::load(weights, index, shape))
                    .collect::<anyhow::Result<_>>()
            },
        );
        Ok(Self {
            shape,
            embedding: embedding?,
            layers: layers?,
            norm: weights.vector("norm")?,
            seen: Vec::new(),
        })
    }

    pub fn seen(&self) -> &[u32] {
        &self.seen
    }

    /// Forgets all but the first `count` tokens.
    pub fn rewind(&mut self, count: usize) {
        self.seen.truncate(count);
    }

    /// Reads `tokens` after those already seen, and returns a row of state for each.
    pub fn read(&mut self, tokens: &[u32]) -> Result<Tensor> {
        let positions = Positions::new(self.seen.len(), tokens.len(), self.shape)?;
        let mut state = self.embedding.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        for layer in &self.layers {
            state = (layer.attend(&state, &positions)? + state)?;
            state = (layer.feed_forward(&state)? + state)?;
        }
        self.seen.extend_from_slice(tokens);
        Ok(state)
    }

    /// For each row of state, how well every token would follow it.
    pub fn logits(&self, state: &Tensor) -> Result<Vec<Vec<f32>>> {
        self.embedding.forward(&rms_norm(state, &self.norm, self.shape.norm_epsilon)?)?.to_vec2()
    }
}

/// candle rearranges a matrix on its first use, on one thread. Using it here spreads that over all
/// of them.
fn load_matrix(weights: &Weights, name: &str) -> anyhow::Result<QMatMul> {
    let tensor = weights.matrix(name)?;
    let (_, columns) = tensor.shape().dims2()?;
    let matrix = QMatMul::from_qtensor(tensor)?;
    matrix.forward(&Tensor::ones((1, columns), DType::F32, &Device::Cpu)?)?;
    Ok(matrix)
}

/// Where a batch of tokens sits in the text, in the forms that attention needs.
struct Positions {
    start: usize,
    count: usize,
    cos: Tensor,
    sin: Tensor,
    /// Hides later tokens from earlier ones.
    mask: Tensor,
}

impl Positions {
    fn new(start: usize, count: usize, shape: Shape) -> Result<Self> {
        let end = start + count;
        let pairs = shape.head_size / 2;
        let table = |wave: fn(f64) -> f64| {
            let angle = |position, pair| {
                position as f64 / shape.rope_theta.powf(pair as f64 / pairs as f64)
            };
            let values = (start..end).flat_map(|position| {
                (0..pairs).map(move |pair| wave(angle(position, pair)) as f32)
            });
            Tensor::from_vec(values.collect(), (count, pairs), &Device::Cpu)
        };
        let mask = (start..end)
            .flat_map(|own| (0..end).map(move |other| if other > own { f32::MIN } else { 0.0 }));
        let mask = Tensor::from_vec(mask.collect(), (count, end), &Device::Cpu)?;
        Ok(Self { start, count, cos: table(f64::cos)?, sin: table(f64::sin)?, mask })
    }
}

struct Layer {
    shape: Shape,
    rotates: bool,
    attention_norm: Tensor,
    query: QMatMul,
    key: QMatMul,
    value: QMatMul,
    output: QMatMul,
    feed_forward_norm: Tensor,
    gate: QMatMul,
    up: QMatMul,
    down: QMatMul,
    /// Sized for the whole window; the system backs a page only once it is written.
    keys: Tensor,
    values: Tensor,
}

impl Layer {
    fn load(weights: &Weights, index: usize, shape: Shape) -> anyhow::Result<Self> {
        let attention_norm = weights.vector(&format!("layers.{index}.input_layernorm"))?;
        let feed_forward_norm =
            weights.vector(&format!("layers.{index}.post_attention_layernorm"))?;
        let matrix = |name| load_matrix(weights, &format!("layers.{index}.{name}"));
        let cache = || {
            Tensor::zeros(
                (shape.key_value_heads, shape.window, shape.head_size),
                DType::F32,
                &Device::Cpu,
            )
        };
        Ok(Self {
            shape,
            rotates: !(index + 1).is_multiple_of(shape.unrotated_every),
            attention_norm,
            query: matrix("self_attn.q_proj")?,
            key: matrix("self_attn.k_proj")?,
            value: matrix("self_attn.v_proj")?,
            output: matrix("self_attn.o_proj")?,
            feed_forward_norm,
            gate: matrix("mlp.gate_proj")?,
            up: matrix("mlp.up_proj")?,
            down: matrix("mlp.down_proj")?,
            keys: cache()?,
            values: cache()?,
        })
    }

    fn attend(&self, state: &Tensor, positions: &Positions) -> Result<Tensor> {
        let Shape { heads, key_value_heads, head_size, norm_epsilon, .. } = self.shape;
        let Positions { start, count, .. } = *positions;
        let end = start + count;
        let state = rms_norm(state, &self.attention_norm, norm_epsilon)?;
        let by_head = |projection: &QMatMul| {
            projection
                .forward(&state)?
                .reshape((count, (), head_size))?
                .transpose(0, 1)?
                .contiguous()
        };
        let rotate = |heads: Tensor| match self.rotates {
            true => rope(&heads.unsqueeze(0)?, &positions.cos, &positions.sin)?.squeeze(0),
            false => Ok(heads),
        };
        self.keys.slice_set(&rotate(by_head(&self.key)?)?, 1, start)?;
        self.values.slice_set(&by_head(&self.value)?, 1, start)?;

        // Query heads that share a key head become rows of one matrix, so the cache is never
        // copied.
        let queries = (rotate(by_head(&self.query)?)? / (head_size as f64).sqrt())?;
        let queries = queries.reshape((key_value_heads, (), head_size))?;
        let scores = queries.matmul(&self.keys.narrow(1, 0, end)?.t()?)?;
        let scores = scores.reshape((heads, count, end))?.broadcast_add(&positions.mask)?;
        let attention = softmax_last_dim(&scores)?.reshape((key_value_heads, (), end))?;
        let mixed = attention
            .matmul(&self.values.narrow(1, 0, end)?)?
            .reshape((heads, count, head_size))?;
        self.output.forward(&mixed.transpose(0, 1)?.reshape((count, heads * head_size))?)
    }

    fn feed_forward(&self, state: &Tensor) -> Result<Tensor> {
        let state = rms_norm(state, &self.feed_forward_norm, self.shape.norm_epsilon)?;
        self.down.forward(&(self.gate.forward(&state)?.silu()? * self.up.forward(&state)?)?)
    }
}
