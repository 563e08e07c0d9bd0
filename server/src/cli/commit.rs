//! `pinion commit`: a message for the staged changes, and the commit once the user agrees.

use pinion_agent::code_review::Repository;
use pinion_agent::{Engine, Error, Result};
use pinion_config::Overrides;
use pinion_workspace::documents::Documents;
use pinion_workspace::paths::Roots;

use super::{Exit, ask, flags, output};

#[derive(clap::Args)]
pub struct Commit {
    /// Commit without asking
    #[arg(short, long)]
    yes: bool,
    /// The model, as `pinion models` lists it
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// Trust the workspace's config for this run
    #[arg(long)]
    trust: bool,
}

impl Commit {
    pub async fn execute(self) -> Result<Exit> {
        let mut interrupts = output::interrupts()?;
        let folder = flags::current_folder()?;
        let repository = Repository::around(&folder)?;
        let overrides = Overrides { model: self.model, trust: self.trust, ..Overrides::default() };
        let engine = Engine::open(
            Roots::new(vec![repository.workspace_at(&folder)]),
            Documents::new(),
            overrides,
        )?;
        output::warnings(engine.config().take_warnings());
        let staged = repository.staged()?;
        let agreeing = async {
            let message = engine.commit_message(&Default::default()).await?;
            output::answer(&message);
            let answer = match self.yes {
                true => Answer::Yes,
                false => {
                    tokio::task::spawn_blocking(ask_the_user).await.map_err(Error::failed)??
                }
            };
            Ok::<_, Error>((message, answer))
        };
        let agreed = interrupts.race(agreeing).await;
        engine.shutdown().await;
        let Some((message, answer)) = agreed.transpose()? else { return Ok(Exit::Interrupted) };
        let (exit, why) = match answer {
            Answer::Nobody => {
                (Exit::NeedsApproval, "there was nobody to ask. To commit, run again with --yes")
            }
            Answer::No => (Exit::Done, "you declined"),
            _ if repository.staged()? != staged => {
                (Exit::Failed, "other changes were staged meanwhile. Run again")
            }
            Answer::Yes | Answer::Edit if commit(&message, answer == Answer::Edit)? => {
                return Ok(Exit::Done);
            }
            Answer::Yes | Answer::Edit => {
                (Exit::Failed, "git refused. Mend what it says, and use the message above")
            }
        };
        output::progress(&format!("Nothing was committed: {why}."));
        Ok(exit)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Yes,
    Edit,
    No,
    Nobody,
}

fn ask_the_user() -> Result<Answer> {
    if !ask::is_possible() {
        return Ok(Answer::Nobody);
    }
    // No default: an Enter that was typed while the model wrote must not commit.
    loop {
        match ask::line("\nCommit with this message? (y)es, (e)dit, (n)o", "")?
            .to_lowercase()
            .as_str()
        {
            "y" | "yes" => return Ok(Answer::Yes),
            "e" | "edit" => return Ok(Answer::Edit),
            "n" | "no" => return Ok(Answer::No),
            _ => {}
        }
    }
}

/// The user's own git, with their hooks, signing and editor. Gives whether it made the commit.
fn commit(message: &str, edits: bool) -> Result<bool> {
    let mut git = pinion_workspace::programs::command("git", ".".as_ref());
    git.arg("commit")
        .arg(format!("--message={message}"))
        .args(edits.then_some("--edit"))
        .stdout(std::io::stderr());
    let status =
        git.status().map_err(|error| Error::Failed(format!("git can't be run: {error}.")))?;
    Ok(status.success())
}
