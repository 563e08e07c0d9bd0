//! `process`: reads from, writes to or ends a background command, and pages through output that was cut.

use std::time::Duration;

use pinion_exec::process::{End, Job, Outcome, Page, Stream};
use pinion_protocol::Access;
use pinion_workspace::truncate;
use schemars::JsonSchema;
use serde::Deserialize;

use super::run_command::{output_bytes, report};
use super::{BuiltIn, Call, Prepared, ToolError, ToolResult};
use crate::turn::Scope;
use pinion_config::permission::{Effect, Grant};

/// How long a call waits for new output, so that a model that polls does not spin.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Process {
    id: u32,
    /// End a line with \n.
    input: Option<String>,
    stop: Option<bool>,
    /// Read omitted output from this byte.
    offset: Option<u64>,
    /// The offset is in stderr.
    stderr: Option<bool>,
}

impl BuiltIn for Process {
    const NAME: &'static str = "process";
    const DESCRIPTION: &'static str = "Read the new output of a background command, waiting up to 5 s for some; send it \
        input; or stop it with all that it started. Also pages through a command's omitted output.";
    const ACCESS: Access = Access::Execute;

    fn is_offered(scope: &Scope) -> bool {
        scope.config.tools.terminal.enabled
    }

    fn prepare(mut self, scope: &Scope) -> Result<Prepared, ToolError> {
        let job = scope.turn.workspace.runner.job(self.id).ok_or_else(|| unknown(self.id, scope))?;
        self.input = self.input.filter(|input| !input.is_empty());
        let command = job.command_line();
        let (title, effects) = match &self.input {
            // Input can make a program do anything that it could be started to do, so it needs the same leave.
            Some(input) => (format!("type {input:?} into {command}"), vec![effect_of(&job, scope)]),
            None if self.stop == Some(true) => (format!("stop {command}"), Vec::new()),
            None => (format!("read {command}"), Vec::new()),
        };
        Ok(Prepared::new(title, effects, |call| async move {
            // The program may have read denied files, though this call reads none.
            let as_a_program = Grant { may_read_secrets: true, ..call.grant.clone() };
            let mask = |text: &str| call.policy.mask_output(text, &as_a_program).into_owned();
            match self.run(&job, &call).await {
                Ok(output) => Ok(mask(&output.text).into()),
                Err(error) => Err(ToolError { message: mask(&error.message), ..error }),
            }
        }))
    }
}

impl Process {
    async fn run(&self, job: &Job, call: &Call) -> ToolResult {
        let budget = output_bytes(call);
        if let Some(input) = &self.input
            && let Err(error) = job.write(input.as_bytes()).await
        {
            return Err(format!("The input was not sent: {error}.\n{}", self.state(job, call).1).into());
        }
        if self.stop == Some(true) {
            job.stop().await;
        } else if self.input.is_none() {
            let stream = if self.stderr == Some(true) { Stream::Stderr } else { Stream::Stdout };
            let asked = self.offset.map(|offset| job.page(stream, offset, budget));
            if let Some(page) = asked.or_else(|| job.next_omitted(budget)) {
                return Ok(describe(&page).into());
            }
        }
        call.cancel.run_until_cancelled(job.settle(PATIENCE)).await;
        match self.state(job, call) {
            (End::Exited(0) | End::Background | End::Cancelled, report) => Ok(report.into()),
            (_, report) if self.stop == Some(true) => Ok(report.into()),
            (_, report) => Err(report.into()),
        }
    }

    fn state(&self, job: &Job, call: &Call) -> (End, String) {
        let outcome = Outcome { id: Some(self.id), ..job.read(output_bytes(call)) };
        (outcome.end, report(&outcome, job.spec().sandbox.as_ref(), call))
    }
}

fn effect_of(job: &Job, scope: &Scope) -> Effect {
    let spec = job.spec();
    Effect::Command {
        text: job.command_line(),
        cwd: spec.cwd.clone(),
        network: spec.sandbox.as_ref().is_some_and(|policy| policy.network),
        unsandboxed: spec.sandbox.is_none() && scope.config.sandbox.enabled,
    }
}

fn describe(page: &Page) -> String {
    let Page { stream, text, range, total } = page;
    let name = if *stream == Stream::Stdout { "stdout" } else { "stderr" };
    let next =
        if range.end < *total { format!("The next offset is {}.", range.end) } else { "That is the end.".into() };
    format!("Bytes {} to {} of {total} of {name}:\n{}\n{next}", range.start, range.end, text.trim_end_matches('\n'))
}

fn unknown(id: u32, scope: &Scope) -> String {
    let running = scope.turn.workspace.runner.running();
    let names: Vec<_> =
        running.iter().map(|(id, job)| format!("{id} ({})", truncate::shorten(&job.command_line(), 60))).collect();
    match names.join(", ").as_str() {
        "" => {
            format!("There is no process {id}, and none is running. Start one with run_command and background: true.")
        }
        names => format!("There is no process {id}. These are running: {names}."),
    }
}
