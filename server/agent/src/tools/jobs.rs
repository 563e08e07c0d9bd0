//! The commands that were started, as a tool sees them before its call is authorised.

use pinion_config::Config;
use pinion_config::permission::Effect;
use pinion_exec::process::Runner;

use crate::session::Workspace;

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
        let shadow = spec.sandbox.as_ref().and_then(|policy| policy.shadow.as_ref());
        let effect = Effect::Command {
            text: job.command_line(),
            cwd: spec.cwd.clone(),
            network: spec.sandbox.as_ref().is_some_and(|policy| policy.network),
            unsandboxed: spec.sandbox.is_none() && config.sandbox.enabled,
            in_place: spec.sandbox.as_ref().is_none_or(|policy| policy.visit.is_none()),
            full_read: shadow.is_some_and(|shadow| !shadow.is_narrow),
        };
        Some((job.command_line(), effect))
    }

    /// The id and command line of each job that has not ended.
    pub fn running(&self) -> Vec<(u32, String)> {
        self.0.running().iter().map(|(id, job)| (*id, job.command_line())).collect()
    }
}
