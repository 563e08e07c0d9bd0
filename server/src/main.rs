//! The `pinion` binary: one folder for each front end, all over the same core. The files beside
//! this one hold what front ends share, so that only `cli`, which starts the others, knows another.

mod acp;
mod cli;
mod diff_rows;
mod exit;
mod http;
mod interrupts;
mod lsp;
mod wording;

use tracing_subscriber::EnvFilter;

/// With musl's own allocator a job takes twice the CPU time. This one serves tree-sitter's C code
/// too.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The work is waiting on models and processes; searches and indexing have threads of their own.
const ASYNC_THREADS: usize = 2;

fn main() {
    pinion_exec::process::helper_main();
    if let Ok(filter) = EnvFilter::try_from_env("PINION_LOG") {
        // Reporting that stderr is closed, on stderr, would panic.
        tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(std::io::stderr)
            .log_internal_errors(false)
            .init();
    }
    let exit = match tokio::runtime::Builder::new_multi_thread()
        .worker_threads(ASYNC_THREADS)
        .enable_all()
        .build()
    {
        Ok(runtime) => {
            let exit = runtime.block_on(cli::run());
            // Background work such as indexing must never hold up the exit.
            runtime.shutdown_background();
            exit
        }
        Err(error) => {
            cli::fail(&pinion_agent::Error::Failed(format!("Can't start threads: {error}.")))
        }
    };
    std::process::exit(exit as i32);
}
