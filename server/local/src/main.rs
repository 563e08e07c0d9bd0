//! Pinion's built-in model: a small language model that runs on the CPU and answers on loopback.
//!
//! `prepare` downloads the published files that `spec` names (`hub`, `download`), and turns them
//! into one quantised file (`quantise`, `weights`).
//!
//! `server` answers chat requests. `request` checks one and has the `Vocabulary` turn its
//! `Message`s into the tokens of a `Job`. `generate` then samples the reply from the `Transformer`,
//! and the server streams it.
//!
//! This binary knows nothing of the rest of Pinion, which starts it, reads its address from
//! standard output and then speaks `openai-chat` to it as to any other server.

mod download;
mod generate;
mod hub;
mod message;
mod prepare;
mod progress;
mod quantise;
mod request;
mod server;
mod spec;
#[cfg(test)]
mod tests;
mod transformer;
mod vocabulary;
mod weights;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use etcetera::BaseStrategy;
use serde_json::json;

use crate::hub::Hub;
use crate::progress::{Progress, print_json};
use crate::server::Server;
use crate::spec::Spec;

/// Pinion's built-in model. Pinion starts it when it is needed.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Where the model is kept [default: `models` in Pinion's cache folder]
    #[arg(long, global = true)]
    dir: Option<PathBuf>,
}

#[derive(Clone, Copy, Subcommand)]
enum Command {
    /// Download and quantise the model, unless that has been done
    Prepare,
    /// Answer chat requests on loopback until stdin closes, reporting in JSON lines on stdout
    Serve,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    choose_thread_count();
    let Err(error) = run(cli.command, cli.dir) else { return ExitCode::SUCCESS };
    match cli.command {
        Command::Prepare => Progress::terminal().say(&format!("error: {error:#}")),
        Command::Serve => print_json(&json!({ "type": "error", "message": format!("{error:#}") })),
    }
    ExitCode::FAILURE
}

#[tokio::main(flavor = "current_thread")]
async fn run(command: Command, dir: Option<PathBuf>) -> Result<()> {
    let dir = dir.map_or_else(default_dir, Ok)?;
    let hub = Hub::from_environment(|name| std::env::var(name).ok());
    let spec = Spec::smollm3();
    match command {
        Command::Prepare => {
            let progress = Progress::terminal();
            let path = prepare::prepare(&spec, &hub, &dir, &progress).await?;
            progress.say(&format!("The built-in model is ready: {}", path.display()));
            Ok(())
        }
        Command::Serve => serve(&spec, &hub, &dir).await,
    }
}

async fn serve(spec: &Spec, hub: &Hub, dir: &Path) -> Result<()> {
    // The pipe closes however the parent ends, on every platform. An unfinished download resumes
    // next time.
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(0);
    });
    let progress = Progress::json();
    let path = prepare::prepare(spec, hub, dir, &progress).await?;
    progress.say(&format!("Loading {}", spec.name));
    let server = Server::load(spec, &path).await?;
    print_json(&json!({ "type": "ready", "url": server.url(), "token": server.token() }));
    server.run().await
}

fn default_dir() -> Result<PathBuf> {
    let cache = match std::env::var_os("PINION_HOME").filter(|home| !home.is_empty()) {
        Some(home) => PathBuf::from(home).join("cache"),
        None => etcetera::choose_base_strategy()
            .context("no home folder; pass --dir")?
            .cache_dir()
            .join("pinion"),
    };
    Ok(cache.join("models"))
}

/// candle counts the host's physical cores. That is one on a two-CPU virtual machine, and far too many in a
/// container with a CPU quota, where its spinning workers would starve each other.
fn choose_thread_count() {
    if std::env::var_os("RAYON_NUM_THREADS").is_none() {
        let allowed = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = candle_core::utils::get_num_threads().max(2).min(allowed);
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::set_var("RAYON_NUM_THREADS", threads.to_string()) };
    }
}
