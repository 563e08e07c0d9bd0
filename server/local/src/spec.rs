//! Which model is built in: its published files and the dimensions of its network.

pub struct Spec {
    pub name: &'static str,
    pub repository: &'static str,
    pub tokenizer: Source,
    pub shards: Vec<Source>,
    /// An upper bound on the quantised file, for the free-space check.
    pub prepared_size: u64,
    pub shape: Shape,
}

/// A published file, pinned by its contents.
pub struct Source {
    pub name: &'static str,
    pub size: u64,
    pub sha256: String,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub layers: usize,
    pub heads: usize,
    pub key_value_heads: usize,
    pub head_size: usize,
    /// Every nth layer goes without rotary positions.
    pub unrotated_every: usize,
    pub rope_theta: f64,
    pub norm_epsilon: f32,
    /// Prompt and reply together, in tokens.
    pub window: usize,
}

impl Spec {
    pub fn smollm3() -> Self {
        let source = |name, size, sha256: &str| Source { name, size, sha256: sha256.to_owned() };
        Self {
            name: "SmolLM3-3B",
            repository: "HuggingFaceTB/SmolLM3-3B",
            tokenizer: source(
                "tokenizer.json",
                17_208_819,
                "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
            ),
            shards: vec![
                source(
                    "model-00001-of-00002.safetensors",
                    4_966_315_264,
                    "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
                ),
                source(
                    "model-00002-of-00002.safetensors",
                    1_183_919_744,
                    "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
                ),
            ],
            prepared_size: 1_950_000_000,
            shape: Shape {
                layers: 36,
                heads: 16,
                key_value_heads: 4,
                head_size: 128,
                unrotated_every: 4,
                rope_theta: 5_000_000.0,
                norm_epsilon: 1e-6,
                // The model was trained on more, but a CPU already takes minutes to read this much.
                window: 8192,
            },
        }
    }

    /// The tokenizer, then the shards.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        std::iter::once(&self.tokenizer).chain(&self.shards)
    }
}
