//! `pinion proposal`: showing, deciding and trying what waits for review.

mod report;
mod shell;

use std::ffi::OsString;
use std::path::PathBuf;

use pinion_agent::{Result, workspace_around};
use pinion_protocol::Decision;
use pinion_workspace::paths::real_path;

use super::flags::{TurnFlags, current_folder};
use super::{Exit, output};

#[derive(clap::Args)]
pub struct Proposal {
    /// Print one JSON object; accept, reject and restore take it too
    #[arg(long, global = true)]
    json: bool,
    /// Only this conversation's changes; each of the commands below takes it too
    #[arg(long, value_name = "ID", global = true)]
    resume: Option<String>,
    /// Another folder that belongs to the workspace; may be repeated
    #[arg(long, value_name = "DIR", global = true)]
    add_dir: Vec<PathBuf>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the changes without asking, and leave a checkpoint that undoes them
    Accept(Paths),
    /// Drop the changes without asking
    Reject(Paths),
    /// Take back the latest rejection, so that its changes wait again
    Restore,
    /// Open your shell on the proposed files; what you change there is thrown away
    Shell {
        /// After `--`: one command and its arguments, to run in place of the shell
        #[arg(last = true)]
        command: Vec<OsString>,
    },
}

#[derive(clap::Args)]
struct Paths {
    /// Files or folders; by default, all that waits
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Proposal {
    /// Those of its flags that a turn has too. Clap copies them up to the chat's.
    pub fn flags(&self) -> TurnFlags {
        TurnFlags {
            json: self.json,
            resume: self.resume.clone(),
            add_dir: self.add_dir.clone(),
            ..TurnFlags::default()
        }
    }

    pub async fn execute(self) -> Result<Exit> {
        let folder = real_path(&current_folder()?);
        let root = workspace_around(&folder)?;
        if root != folder {
            output::progress(&format!("The workspace is {}.", root.display()));
        }
        let engine = self.flags().open_engine_at(root)?;
        let only = self.resume.as_deref();
        let (decision, paths) = match self.action {
            None => {
                let mut listing = engine.proposals(only).await?;
                for proposal in &mut listing.proposals {
                    proposal.diff =
                        output::masked_diff(&engine, std::mem::take(&mut proposal.diff));
                }
                return Ok(report::listing(&listing, self.json));
            }
            Some(Action::Shell { command }) => return shell::run(&engine, only, command).await,
            Some(Action::Restore) => {
                return Ok(report::restored(&engine.restore_rejected(only).await?, self.json));
            }
            Some(Action::Accept(Paths { paths })) => (Decision::Accept, paths),
            Some(Action::Reject(Paths { paths })) => (Decision::Reject, paths),
        };
        let decided = engine.decide_proposals(only, decision, &folder, &paths).await;
        engine.shutdown().await;
        report::decided(decided?, decision, self.json)
    }
}
