//! Shrinks published safetensors to about a third, reading a band of rows at a time to keep memory
//! low.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use candle_core::quantized::{GgmlDType, QTensor, ggml_file};
use candle_core::{DType, Device, Tensor};
use rayon::prelude::*;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::download::length;
use crate::progress::Progress;

/// Rows that one thread converts at a time.
const BAND: usize = 64;

/// Tensors keep their published names and row order. The shards have passed their checksums.
pub fn quantise(shards: &[PathBuf], progress: &Progress) -> Result<Vec<(String, QTensor)>> {
    let total = shards.iter().map(|shard| length(shard)).sum();
    let mut done = 0;
    let mut tensors = Vec::new();
    for shard in shards {
        let (data_start, header) =
            read_header(shard).with_context(|| format!("cannot read {}", shard.display()))?;
        for name in header.offset_keys() {
            let info = header.info(&name).context("a listed tensor is missing")?;
            let tensor = quantise_tensor(shard, data_start, info, precision(&name, &info.shape))
                .with_context(|| format!("cannot quantise {name}"))?;
            tensors.push((name, tensor));
            done += (info.data_offsets.1 - info.data_offsets.0) as u64;
            progress.advance("Quantising", done, total);
        }
    }
    Ok(tensors)
}

/// The embedding also scores the output, and keys and values are small; all three suffer most from
/// four bits.
fn precision(name: &str, shape: &[usize]) -> GgmlDType {
    let delicate = ["embed_tokens", "k_proj", "v_proj"].iter().any(|part| name.contains(part));
    match shape {
        [_, columns] if !delicate && columns.is_multiple_of(GgmlDType::Q4K.block_size()) => {
            GgmlDType::Q4K
        }
        [_, _] => GgmlDType::Q8_0,
        _ => GgmlDType::F32,
    }
}

fn quantise_tensor(
    shard: &Path,
    data_start: u64,
    info: &TensorInfo,
    precision: GgmlDType,
) -> Result<QTensor> {
    ensure!(info.dtype == safetensors::Dtype::BF16, "expected BF16 values, found {}", info.dtype);
    let columns = *info.shape.last().context("the tensor has no dimensions")?;
    let row_bytes = columns * DType::BF16.size_in_bytes();
    let (start, end) = info.data_offsets;
    let offsets: Vec<usize> = (start..end).step_by(BAND * row_bytes).collect();
    let quantise_band = |offset: usize| -> Result<Vec<u8>> {
        let bytes =
            read_at(shard, data_start + offset as u64, (end - offset).min(BAND * row_bytes))?;
        let rows = Tensor::from_raw_buffer(
            &bytes,
            DType::BF16,
            &[bytes.len() / row_bytes, columns],
            &Device::Cpu,
        )?;
        Ok(QTensor::quantize(&rows, precision)?.data()?.into_owned())
    };
    let blocks = offsets.into_par_iter().map(quantise_band).collect::<Result<Vec<_>>>()?.concat();
    Ok(ggml_file::qtensor_from_ggml(precision, &blocks, info.shape.clone(), &Device::Cpu)?)
}

/// Returns where the tensors' data starts, and its index.
fn read_header(shard: &Path) -> Result<(u64, Metadata)> {
    let mut file = File::open(shard)?;
    let mut size = [0; 8];
    file.read_exact(&mut size)?;
    let size = u64::from_le_bytes(size);
    Ok((8 + size, serde_json::from_reader(io::BufReader::new(file.take(size)))?))
}

fn read_at(path: &Path, offset: u64, count: usize) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = vec![0; count];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
