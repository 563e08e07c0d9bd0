//! The one place that gives a shell command its environment and its sandbox, for tools and for
//! hooks.

use std::path::PathBuf;
use std::sync::Arc;

use pinion_config::expand_path;
use pinion_config::home::Home;
use pinion_config::permission::Grant;
use pinion_exec::process::{self, Job, Outcome, Shell, Spec};
use pinion_exec::sandbox::{self, Limits};
use pinion_workspace::shadow::CopyPlace;
use tokio_util::sync::CancellationToken;

use super::ToolEnv;
use crate::session::{ShadowEntrance, Workspace};

pub(crate) struct Commands {
    workspace: Arc<Workspace>,
    home: Home,
    env: ToolEnv,
    grant: Grant,
    cancel: CancellationToken,
    shadow: Option<ShadowEntrance>,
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
            shadow: None,
        }
    }

    /// Makes commands run in a shadow, which the caller keeps mounted.
    pub fn enter(&mut self, shadow: ShadowEntrance) {
        self.shadow = Some(shadow);
    }

    /// A command line in the configured shell, confined as the grant says.
    pub fn spec(&self, command_line: &str, mut cwd: PathBuf) -> Spec {
        let terminal = &self.env.config.tools.terminal;
        let mut env: Vec<(String, String)> = terminal.env.clone().into_iter().collect();
        if let Some(origin) = &self.workspace.origin {
            env.extend(origin.env.clone());
        }
        let mut command_line = command_line.to_owned();
        if let Some(copy) = self.copy() {
            command_line = copy.command(&command_line);
            cwd = copy.path(&cwd);
            env.splice(
                ..0,
                copy.env
                    .iter()
                    .map(|(name, value)| ((*name).into(), value.to_string_lossy().into())),
            );
        }
        let withheld = self.withheld_variables();
        env.retain(|(name, _)| !withheld.contains(name));
        Spec {
            env,
            env_remove: [self.env.masker.key_variables(), withheld].concat(),
            mask: Some(self.env.masker.for_command(&self.grant)),
            sandbox: self.sandbox(),
            ..Spec::shell(&Shell::choose(terminal.shell.as_deref()), &command_line, cwd)
        }
    }

    /// The secret variables that this call's commands don't get.
    pub fn withheld_variables(&self) -> Vec<String> {
        if self.grant.withholds_variables { self.env.policy.secret_variables() } else { Vec::new() }
    }

    /// Runs until the command ends, goes to the background, or the call is stopped.
    pub async fn run(
        &self,
        spec: Spec,
        on_output: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Outcome, process::Error> {
        let mut held_back = String::new();
        let mut with_real_paths = |piece: &str| match self.copy() {
            Some(copy) => on_output(&copy.output(piece, &mut held_back)),
            None => on_output(piece),
        };
        self.workspace.runner.run(spec, &mut with_real_paths, &self.cancel).await
    }

    /// A command that runs in the background, or whose output was cut.
    pub fn job(&self, id: u32) -> Option<Job> {
        self.workspace.runner.job(id)
    }

    fn copy(&self) -> Option<&CopyPlace> {
        self.shadow.as_ref()?.copy.as_ref()
    }

    fn sandbox(&self) -> Option<sandbox::Policy> {
        let config = &self.env.config.sandbox;
        let grant = &self.grant;
        if !config.enabled || grant.unsandboxed {
            return None;
        }
        let root = self.env.roots().primary();
        let mut writable = grant.writable.clone();
        if !grant.is_narrow {
            writable.extend(config.writable.iter().map(|path| expand_path(path, &root)));
        }
        let mut policy = sandbox::Policy {
            roots: self.env.roots().all(),
            read_only: grant.read_only,
            writable,
            shadow: self.shadow.as_ref().and_then(|shadow| shadow.overlay.clone()),
            copy: None,
            visit: self.shadow.as_ref().map(|shadow| shadow.visit),
            protected: self.env.policy.protected_paths(grant),
            hidden: self.home.folders().into_iter().chain(grant.hidden.iter().cloned()).collect(),
            network: grant.network,
            limits: Limits {
                memory_mb: Some(config.max_memory_mb),
                processes: Some(config.max_processes.into()),
            },
        };
        match &self.shadow {
            Some(shadow) => policy.hidden.extend(shadow.secret_files.iter().cloned()),
            None if grant.is_narrow => policy.hidden.extend(self.env.policy.secret_files()),
            None => {}
        }
        if let Some(origin) = &self.workspace.origin {
            origin.confine(&mut policy);
        }
        if let Some(copy) = self.copy() {
            policy.move_to_copy(copy);
        }
        Some(policy)
    }
}
