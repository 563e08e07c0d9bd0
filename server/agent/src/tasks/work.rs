//! One task's run: its shadow, its turn, and its time limit.

use std::sync::Arc;
use std::time::Duration;

use pinion_exec::sandbox::git_folders;
use pinion_protocol::{
    Attachment, Event, Item, ItemBody, Level, Mode, PromptParams, TaskSpec, TaskState, TaskType,
    TurnResult, TurnStatus, VerificationState,
};
use pinion_workspace::entry::FileChange;
use pinion_workspace::shadow::{TaskShadow, TaskShadows};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::{BatchOptions, TaskQueue, graph, without_a_turn};
use crate::conversation::Conversation;
use crate::error::{Error, Result, blocking, internal};
use crate::session::{Services, Session, Workspace};
use crate::turn::{Input, TurnEnd, TurnOptions};

/// So that a question that nobody answers doesn't hold a place in the queue for ever.
const DEFAULT_TIMEOUT_MS: u64 = 60 * 60 * 1000;

pub(super) struct RunningTask {
    pub queue: Arc<TaskQueue>,
    pub services: Arc<Services>,
    pub session: Arc<Session>,
    pub spec: TaskSpec,
    pub options: BatchOptions,
    pub mode: Mode,
    pub cancel: CancellationToken,
    pub conversation: Arc<Conversation>,
}

/// What a task's turn leaves.
pub(super) struct Work {
    pub result: TurnResult,
    /// By the user's paths.
    pub changes: Vec<FileChange>,
    /// Kept for as long as the changes may need checking again.
    pub shadow: Option<TaskShadow>,
    /// Each check that ran on the changes, and whether it passed.
    pub checks: Vec<(String, bool)>,
}

impl Work {
    fn without_changes(result: TurnResult) -> Work {
        Work { result, changes: Vec::new(), shadow: None, checks: Vec::new() }
    }
}

impl RunningTask {
    pub async fn run(self) {
        let RunningTask { queue, services, conversation, .. } = &self;
        let mut work = self.work().await.unwrap_or_else(|error| {
            let mut result = without_a_turn(String::new());
            self.fail(&mut result, error);
            Work::without_changes(result)
        });
        let _merging = self.make_ready_to_merge(&mut work).await;
        let Work { mut result, changes, checks, .. } = work;
        // Keep the lock until the result is saved, because dependent tasks start from it.
        let _results = services.task_results.write().await;
        if let Err(error) = self.deliver_result(changes, &checks, &mut result).await {
            self.fail(&mut result, error);
        }
        if let Some((id, _)) = conversation.last_result().filter(|(_, shown)| *shown != result) {
            conversation.post(Item { id, body: ItemBody::TurnEnd(result.clone()) });
        }
        let state = match result.status {
            TurnStatus::Done | TurnStatus::NeedsApproval => TaskState::Done,
            TurnStatus::Failed => TaskState::Failed,
            TurnStatus::Interrupted if services.closing.is_cancelled() => TaskState::Interrupted,
            TurnStatus::Interrupted => TaskState::Cancelled,
        };
        services.sessions.close_if_unused(&self.session);
        block_in_place(|| {
            queue.end_task(&mut queue.unfinished.lock(), &self.spec.id, state, Some(result))
        });
    }

    pub fn fail(&self, result: &mut TurnResult, why: impl std::fmt::Display) {
        self.conversation.notice(Level::Error, why.to_string(), &[]);
        result.status = TurnStatus::Failed;
        result.error = Some(why.to_string());
    }

    async fn work(&self) -> Result<Work> {
        self.conversation.configure(Some(self.mode), None)?;
        let Some(mut shadow) = self.make_shadow().await? else {
            return Ok(Work::without_changes(self.take_turn(None).await?.result));
        };
        let workspace = Arc::new(self.services.workspace.in_copy(&shadow));
        let end = self.take_turn(Some(workspace.clone())).await;
        workspace.runner.shutdown().await;
        let edited = std::mem::take(&mut *workspace.edited_in_copy.lock());
        drop(workspace);
        let keeps_shadow = end.as_ref().is_ok_and(|end| is_verified(&end.result));
        let (harvest, shadow) = blocking(move || {
            let harvest = shadow.harvest(&edited);
            // Dropping the shadow deletes its files, which takes time too.
            (harvest, if keeps_shadow { Some(shadow) } else { None })
        })
        .await?;
        let TurnEnd { mut result, checks, .. } = end?;
        let harvest = harvest.unwrap_or_else(|error| {
            self.fail(
                &mut result,
                format!("The task's changes can't be read from its copy: {error}. Run it again."),
            );
            Default::default()
        });
        if let Some(note) = harvest.note {
            self.conversation.notice(Level::Warning, note, &[]);
        }
        Ok(Work { result, changes: harvest.changes, shadow, checks })
    }

    /// None for a task that can change nothing and has no proposal to start from.
    async fn make_shadow(&self) -> Result<Option<TaskShadow>> {
        let results = self.services.task_results.read().await;
        let proposal = self.read_family_proposal(&results).await?;
        let only_reads = matches!(self.spec.task_type, Some(TaskType::Explain | TaskType::Review));
        if (only_reads || self.mode == Mode::Plan) && proposal.is_empty() {
            return Ok(None);
        }
        let queue = self.queue.clone();
        let view = self.view_with(&proposal);
        let create = move || {
            let roots = view.roots().all();
            let git_folders: Vec<_> = roots.iter().flat_map(|root| git_folders(root)).collect();
            queue.shadows()?.create(&view, &git_folders)
        };
        match blocking(create).await? {
            Ok(shadow) => Ok(Some(shadow)),
            Err(error) => {
                Err(Error::Failed(format!("Can't copy the workspace for the task: {error}.")))
            }
        }
    }

    pub fn turn_options(&self, workspace: Option<Arc<Workspace>>) -> TurnOptions {
        TurnOptions {
            task_type: self.spec.task_type.unwrap_or_default(),
            model: self.options.stored.model.clone(),
            verify: self.spec.acceptance.clone(),
            unattended: self.options.unattended,
            max_output_tokens: self.options.stored.max_output_tokens,
            spend: self.options.spend.clone(),
            backoff: self.queue.backoff.clone(),
            workspace,
            parent: Some(self.cancel.clone()),
        }
    }

    async fn take_turn(&self, workspace: Option<Arc<Workspace>>) -> Result<TurnEnd> {
        let options = self.turn_options(workspace);
        let (_, mut events) = self.conversation.watch();
        let mut turn =
            self.queue.runner.start(&self.session, Input::Prompt(self.prompt()), options)?;
        let timeout = self.spec.timeout.unwrap_or(DEFAULT_TIMEOUT_MS);
        let mut deadline = std::pin::pin!(tokio::time::sleep(Duration::from_millis(timeout)));
        let mut is_late = false;
        let mut end = loop {
            tokio::select! {
                end = &mut turn => break end.map_err(internal)?,
                () = &mut deadline, if !is_late => {
                    is_late = true;
                    self.conversation.cancel();
                }
                Some(notification) = events.recv() => {
                    if matches!(notification.event, Event::QuestionAsked { .. } | Event::QuestionClosed { .. }) {
                        self.queue.set_task_waiting(&self.spec.id, !self.conversation.questions().is_empty());
                    }
                }
            }
        };
        if is_late && end.result.status == TurnStatus::Interrupted {
            self.fail(
                &mut end.result,
                format!("The task timed out after {timeout} ms. Raise its `timeout`, or split it."),
            );
        }
        self.require_acceptance(&mut end.result);
        Ok(end)
    }

    /// A check that was skipped or timed out does not fail a turn, but it fails a task that has an
    /// acceptance command.
    pub fn require_acceptance(&self, result: &mut TurnResult) {
        let unchecked =
            result.verification.clone().filter(|it| it.state == VerificationState::NotChecked);
        let has_acceptance =
            self.spec.acceptance.as_ref().is_some_and(|command| !command.trim().is_empty());
        if has_acceptance
            && succeeded(result)
            && let Some(unchecked) = unchecked
        {
            self.fail(
                result,
                format!("The task's acceptance command must pass, but {}", unchecked.detail),
            );
        }
    }

    /// With the task's file, and the last replies of the tasks that it depends on.
    fn prompt(&self) -> PromptParams {
        let reports = graph::needs(&self.spec).filter_map(|id| {
            let text = block_in_place(|| self.queue.records.find(id)).ok()??.result?.text;
            Some(Attachment::Text {
                label: format!("The result of task {id}, whose changes you have"),
                text,
            })
        });
        let file =
            self.options.stored.file.clone().map(|file| Attachment::File { file, lines: None });
        let attachments = Some(reports.chain(file).collect());
        PromptParams { text: self.spec.prompt.clone(), attachments, ..PromptParams::default() }
    }
}

pub(super) fn succeeded(result: &TurnResult) -> bool {
    matches!(result.status, TurnStatus::Done | TurnStatus::NeedsApproval)
}

fn is_verified(result: &TurnResult) -> bool {
    succeeded(result)
        && result.verification.as_ref().is_some_and(|it| it.state == VerificationState::Verified)
}

impl TaskQueue {
    fn shadows(&self) -> std::io::Result<TaskShadows> {
        let mut shadows = self.shadows.lock();
        if let Some(shadows) = &*shadows {
            return Ok(shadows.clone());
        }
        let home = &self.services.home;
        let folder =
            home.workspace_cache_dir(&self.services.workspace.roots.primary()).join("copies");
        Ok(shadows.insert(TaskShadows::open(&folder, &home.folders())?).clone())
    }
}
