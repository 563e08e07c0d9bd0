//! The prepared model on disk: one GGUF file with a format version, the tokenizer and the quantised
//! tensors.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::{self, Content, Value};
use candle_core::{Device, Tensor};

const VERSION: u32 = 1;
const VERSION_KEY: &str = "pinion.version";
const TOKENIZER_KEY: &str = "tokenizer.huggingface.json";

pub fn write(path: &Path, tokenizer: String, tensors: &[(String, QTensor)]) -> Result<()> {
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let metadata =
        [(VERSION_KEY, &Value::U32(VERSION)), (TOKENIZER_KEY, &Value::String(tokenizer))];
    let mut writer = BufWriter::new(File::create(path)?);
    gguf_file::write(&mut writer, &metadata, &tensors)?;
    Ok(writer.into_inner()?.sync_all()?)
}

pub struct Weights {
    content: Content,
    path: PathBuf,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        let mut reader = BufReader::new(File::open(path)?);
        let weights = Self { content: Content::read(&mut reader)?, path: path.to_owned() };
        let version = weights.value(VERSION_KEY)?.to_u32()?;
        ensure!(
            version <= VERSION,
            "a newer Pinion wrote it (format {version}), so this one needs updating"
        );
        Ok(weights)
    }

    pub fn tokenizer(&self) -> Result<&str> {
        Ok(self.value(TOKENIZER_KEY)?.to_string()?)
    }

    /// Opens the file anew, so that several threads can load at once.
    pub fn matrix(&self, name: &str) -> Result<QTensor> {
        Ok(self.content.tensor(
            &mut File::open(&self.path)?,
            &format!("model.{name}.weight"),
            &Device::Cpu,
        )?)
    }

    pub fn vector(&self, name: &str) -> Result<Tensor> {
        Ok(self.matrix(name)?.dequantize(&Device::Cpu)?)
    }

    fn value(&self, key: &str) -> Result<&Value> {
        self.content.metadata.get(key).with_context(|| format!("it has no {key}"))
    }
}
