//! Gets from nothing to the quantised model file, once, however many processes ask at the same
//! time.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::download::{download, is_intact, length};
use crate::hub::Hub;
use crate::progress::{Progress, size};
use crate::spec::{Source, Spec};
use crate::{quantise, weights};

/// Returns the path of the prepared model.
pub async fn prepare(spec: &Spec, hub: &Hub, dir: &Path, progress: &Progress) -> Result<PathBuf> {
    let prepared = dir.join(format!("{}.gguf", spec.name));
    if prepared.exists() {
        return Ok(prepared);
    }
    let _lock = lock(spec, dir, progress)
        .with_context(|| format!("cannot keep the model in {}", dir.display()))?;
    if prepared.exists() {
        return Ok(prepared);
    }
    let scratch = dir.join(format!("{}.download", spec.name));
    fs::create_dir_all(&scratch)?;
    let unfinished = scratch.join("unfinished.gguf");
    let _ = fs::remove_file(&unfinished);

    let paths = gather(spec, hub, &scratch, progress).await?;
    let (tokenizer, shards) = paths.split_first().context("the model has no files")?;
    progress.say(&format!("Quantising {}, once", spec.name));
    let tensors = quantise::quantise(shards, progress)?;
    weights::write(&unfinished, fs::read_to_string(tokenizer)?, &tensors)
        .with_context(|| format!("cannot write {}", unfinished.display()))?;
    fs::rename(&unfinished, &prepared)?;
    if let Err(error) = fs::remove_dir_all(&scratch) {
        progress.say(&format!(
            "{} is no longer needed, but could not be deleted: {error}",
            scratch.display()
        ));
    }
    Ok(prepared)
}

/// The system releases the lock when its holder ends, so a crash leaves nothing stale.
fn lock(spec: &Spec, dir: &Path, progress: &Progress) -> Result<File> {
    fs::create_dir_all(dir)?;
    let file = File::options().create(true).truncate(false).write(true).open(dir.join(".lock"))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            progress.say(&format!("Waiting for another process that is preparing {}", spec.name));
            file.lock()?;
        }
        outcome => outcome?,
    }
    Ok(file)
}

/// Finds or downloads each of the spec's sources, and returns their paths in order.
async fn gather(
    spec: &Spec,
    hub: &Hub,
    scratch: &Path,
    progress: &Progress,
) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    let mut wanted: Vec<(&Source, PathBuf)> = Vec::new();
    for source in spec.sources() {
        let cached = hub.cached(spec.repository, source.name);
        let path = cached
            .into_iter()
            .find(|path| is_intact(source, path, progress))
            .unwrap_or_else(|| {
                wanted.push((source, scratch.join(source.name)));
                scratch.join(source.name)
            });
        paths.push(path);
    }

    let missing: u64 =
        wanted.iter().map(|(source, path)| source.size.saturating_sub(length(path))).sum();
    ensure!(
        missing == 0 || !hub.offline,
        "{} is not on this machine and HF_HUB_OFFLINE is set; unset it to download {}",
        spec.name,
        size(missing)
    );
    check_space(scratch, missing + spec.prepared_size)?;
    if missing > 0 {
        progress.say(&format!(
            "Downloading {} from {}, once: {} to fetch, of which {} is kept",
            spec.name,
            hub.host(),
            size(missing),
            size(spec.prepared_size)
        ));
    }
    for (source, path) in wanted {
        download(hub, spec.repository, source, &path, progress).await?;
    }
    Ok(paths)
}

fn check_space(dir: &Path, needed: u64) -> Result<()> {
    // Some network file systems cannot say; a failed write is reported all the same.
    let free = fs4::available_space(dir).unwrap_or(u64::MAX);
    ensure!(
        free >= needed,
        "the built-in model needs {} free in {}, which has {}; make room, or set PINION_HOME to a larger disk",
        size(needed),
        dir.display(),
        size(free)
    );
    Ok(())
}
