//! The core of one Pinion process: a workspace, its config and models, and its conversations.

use std::sync::Arc;
use std::time::Duration;

use pinion_exec::sandbox;
use pinion_protocol::{
    ActionParams, ConversationSummary, EventNotification, Level, PromptParams, Remedy, SandboxStatus, Task,
    WorkspaceStatus,
};
use pinion_workspace::documents::Documents;
use pinion_workspace::paths::Roots;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::conversation::{Catalogue, Storage};
use crate::notifier::Notifier;
use crate::plugins::Plugins;
use crate::tasks::Queue;
use crate::{Conversation, Error, Input, Result, TurnOptions, Workspace};
use pinion_config::home::Home;
use pinion_config::models::Models;
use pinion_config::permission::Rules;
use pinion_config::{ConfigStore, Layer, Overrides};

/// How long running turns get to record their end when Pinion exits.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(3);

/// What a front end that draws every conversation hears.
#[derive(Clone, Debug)]
pub enum Notification {
    Event(Box<EventNotification>),
    Task(Box<Task>),
    WorkspaceChanged,
}

pub struct Engine {
    pub home: Home,
    pub config: ConfigStore,
    pub models: Models,
    pub workspace: Arc<Workspace>,
    pub(crate) conversations: Catalogue,
    pub(crate) rules: Rules,
    pub(crate) tasks: Queue,
    pub(crate) plugins: Plugins,
    pub(crate) notifier: Arc<Notifier<Notification>>,
    /// The root of the tree of cancellation.
    pub(crate) closing: CancellationToken,
    pub(crate) turns: TaskTracker,
}

impl Engine {
    /// Reads the config, and does nothing else that takes time. Needs a multi-threaded Tokio runtime.
    pub fn open(roots: Roots, documents: Documents, overrides: Overrides) -> Result<Arc<Engine>> {
        Engine::open_with(roots, documents, overrides, Models::new)
    }

    pub(crate) fn open_with(
        roots: Roots,
        documents: Documents,
        overrides: Overrides,
        models: impl FnOnce(&Home) -> Models,
    ) -> Result<Arc<Engine>> {
        let home = Home::locate().map_err(Error::usage)?;
        let root = roots.primary();
        let config = ConfigStore::load(&home, &root, overrides).map_err(Error::usage)?;
        let notifier = Arc::new(Notifier::default());
        let engine = Arc::new(Engine {
            config,
            models: models(&home),
            workspace: Arc::new(Workspace::new(home.clone(), roots, documents)),
            conversations: Catalogue::new(home.workspace_dir(&root).join("conversations"), notifier.clone()),
            rules: Rules::saved(&home, &root),
            tasks: Queue::new(home.workspace_dir(&root).join("tasks")),
            plugins: Plugins::default(),
            notifier,
            closing: CancellationToken::new(),
            turns: TaskTracker::new(),
            home,
        });
        engine.workspace.recover();
        engine.follow_typing();
        Ok(engine)
    }

    pub fn subscribe(&self) -> UnboundedReceiver<Notification> {
        self.notifier.subscribe()
    }

    pub fn begin_conversation(&self) -> Arc<Conversation> {
        let conversation = self.conversations.begin(Storage::Listed);
        self.show_defaults(&conversation);
        conversation
    }

    /// Opens a conversation, with its review, taking in what other processes have added to it.
    pub async fn conversation(&self, id: &str) -> Result<Arc<Conversation>> {
        let conversation = self.conversations.get(id)?;
        if !conversation.status().busy {
            self.show_defaults(&conversation);
            self.desk(&conversation).await?;
        }
        Ok(conversation)
    }

    /// The newest conversations, or those that hold `query`.
    pub fn list_conversations(&self, query: &str, limit: Option<usize>) -> Vec<ConversationSummary> {
        tokio::task::block_in_place(|| self.conversations.list(query, limit))
    }

    /// Runs a slash command, joins the running turn, or starts one. Returns without waiting for the model.
    pub async fn prompt(self: &Arc<Self>, prompt: PromptParams) -> Result<()> {
        self.prompt_with(prompt, TurnOptions::default()).await
    }

    /// As [`Engine::prompt`], with the options of the turn that it may start.
    pub async fn prompt_with(self: &Arc<Self>, prompt: PromptParams, options: TurnOptions) -> Result<()> {
        let conversation = self.conversations.get(&prompt.conversation)?;
        if prompt.text.trim().is_empty() && prompt.attachments.as_ref().is_none_or(Vec::is_empty) {
            return Err(Error::Usage("The message is empty. Say what Pinion should do.".into()));
        }
        let Some(prompt) = self.run_slash_command(&conversation, prompt).await? else { return Ok(()) };
        if let Some(item) = prompt.replaces {
            conversation.rewind_before(item)?;
        }
        match conversation.steer(prompt)? {
            Some(prompt) => self.start_turn(&conversation, Input::Prompt(prompt), options).map(drop),
            None => Ok(()),
        }
    }

    /// Starts an action on code. Returns without waiting for the model.
    pub fn act(self: &Arc<Self>, action: ActionParams) -> Result<Arc<Conversation>> {
        let conversation = match &action.conversation {
            Some(id) => self.conversations.get(id)?,
            None => self.begin_conversation(),
        };
        let options = TurnOptions::for_action(action.action);
        self.start_turn(&conversation, Input::Action(action), options)?;
        Ok(conversation)
    }

    pub fn inspect(&self) -> WorkspaceStatus {
        let config = self.config.current();
        let sandbox = if config.sandbox.enabled {
            let level = sandbox::Level::current();
            SandboxStatus { level: level.name().into(), detail: level.description().into() }
        } else {
            SandboxStatus { level: "off".into(), detail: "Commands run with all of your rights.".into() }
        };
        WorkspaceStatus {
            untrusted_keys: self.config.trust().ignored,
            sandbox,
            config_file: self.config.path(Layer::User).to_string_lossy().into_owned(),
            mcp_servers: self.mcp_statuses(),
        }
    }

    pub fn trust(&self) -> Result<()> {
        self.config.set_trusted(true).map_err(Error::usage)?;
        self.notifier.send(&Notification::WorkspaceChanged);
        Ok(())
    }

    /// Stops every turn, and ends every process that Pinion started.
    pub async fn shutdown(&self) {
        self.closing.cancel();
        self.turns.close();
        tokio::time::timeout(SHUTDOWN_PATIENCE, self.turns.wait()).await.ok();
        self.workspace.runner.shutdown().await;
    }

    /// Shows config warnings that the user has not seen.
    pub(crate) fn pass_on_warnings(&self, conversation: &Conversation) {
        let about_trust = self.config.trust().notice();
        for warning in self.config.take_warnings() {
            let remedy = if about_trust.as_ref() == Some(&warning) { Remedy::Trust } else { Remedy::OpenConfig };
            conversation.notice(Level::Warning, warning, &[remedy]);
        }
    }

    fn show_defaults(&self, conversation: &Conversation) {
        let mode = conversation.read(|transcript| transcript.settings.mode).unwrap_or(self.config.current().approve);
        conversation.update_status(|status| status.mode = mode);
    }
}
