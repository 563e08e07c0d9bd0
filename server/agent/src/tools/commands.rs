//! The one place that gives a shell command its environment and its sandbox, for tools and for
//! hooks.

use std::path::PathBuf;
use std::sync::Arc;

use pinion_config::home::Home;
use pinion_config::permission::{Effect, Grant};
use pinion_config::{Config, expand_path};
use pinion_exec::process::{self, Job, Outcome, Runner, Shell, Spec};
use pinion_exec::sandbox::{self, Limits};
use tokio_util::sync::CancellationToken;

use super::ToolEnv;
use crate::session::Workspace;

pub(crate) struct Commands {
    workspace: Arc<Workspace>,
    home: Home,
    env: ToolEnv,
    grant: Grant,
    cancel: CancellationToken,
}

impl Commands {
    pub fn new(
        workspace: &Arc<Workspace>,
        home: &Home,
        env: &ToolEnv,
        grant: Grant,
        cancel: CancellationToken,
    ) -> Commands {
        Commands {
            workspace: workspace.clone(),
            home: home.clone(),
            env: env.clone(),
            grant,
            cancel,
        }
    }

    /// A command line in the configured shell, confined as the grant says.
    pub fn spec(&self, command_line: &str, cwd: PathBuf) -> Spec {
        let terminal = &self.env.config.tools.terminal;
        let mut env: Vec<(String, String)> = terminal.env.clone().into_iter().collect();
        if let Some(origin) = &self.workspace.origin {
            env.extend(origin.env.clone());
        }
        Spec {
            env,
            env_remove: self.env.masker.key_variables(),
            sandbox: self.sandbox(),
            ..Spec::shell(&Shell::choose(terminal.shell.as_deref()), command_line, cwd)
        }
    }

    /// Runs until the command ends, goes to the background, or the call is stopped.
    pub async fn run(
        &self,
        spec: Spec,
        on_output: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Outcome, process::Error> {
        self.workspace.runner.run(spec, on_output, &self.cancel).await
    }

    /// A command that runs in the background, or whose output was cut.
    pub fn job(&self, id: u32) -> Option<Job> {
        self.workspace.runner.job(id)
    }

    fn sandbox(&self) -> Option<sandbox::Policy> {
        let config = &self.env.config.sandbox;
        let grant = &self.grant;
        if !config.enabled || grant.unsandboxed {
            return None;
        }
        let root = self.env.roots().primary();
        let configured = config.writable.iter().map(|path| expand_path(path, &root));
        let mut policy = sandbox::Policy {
            roots: self.env.roots().all(),
            read_only: grant.read_only,
            writable: configured.chain(grant.writable.iter().cloned()).collect(),
            protected: self.env.policy.protected_paths(grant),
            hidden: self.home.folders().into_iter().chain(grant.hidden.iter().cloned()).collect(),
            network: grant.network,
            limits: Limits {
                memory_mb: Some(config.max_memory_mb),
                processes: Some(config.max_processes.into()),
            },
        };
        if let Some(origin) = &self.workspace.origin {
            origin.confine(&mut policy);
        }
        Some(policy)
    }
}

/// What can be known of the commands that were started, without a way to act on them.
#[derive(Clone)]
pub(crate) struct JobList(Runner);

impl JobList {
    pub(super) fn of(workspace: &Workspace) -> JobList {
        JobList(workspace.runner.clone())
    }

    /// The job's command line, and the effect that starting it had.
    pub fn describe(&self, id: u32, config: &Config) -> Option<(String, Effect)> {
        let job = self.0.job(id)?;
        let spec = job.spec();
        let effect = Effect::Command {
            text: job.command_line(),
            cwd: spec.cwd.clone(),
            network: spec.sandbox.as_ref().is_some_and(|policy| policy.network),
            unsandboxed: spec.sandbox.is_none() && config.sandbox.enabled,
        };
        Some((job.command_line(), effect))
    }

    /// The id and command line of each job that has not ended.
    pub fn running(&self) -> Vec<(u32, String)> {
        self.0.running().iter().map(|(id, job)| (*id, job.command_line())).collect()
    }
}
