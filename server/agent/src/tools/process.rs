//! `process`: reads from, writes to or ends a background command, and pages through output that was
//! cut.

use std::time::Duration;

use pinion_exec::process::{End, Job, Outcome, Page, Stream};
use pinion_protocol::Access;
use pinion_workspace::truncate;
use schemars::JsonSchema;
use serde::Deserialize;

use super::run_command::{output_bytes, report};
use super::{BuiltIn, Prepared, ToolContext, ToolEnv, ToolError, ToolResult, register};

/// How long a call waits for new output, so that a model that polls does not spin.
const MAX_WAIT: Duration = Duration::from_secs(5);

#[derive(Deserialize, JsonSchema)]
struct Process {
    id: u32,
    /// End a line with \n.
    input: Option<String>,
    stop: Option<bool>,
    /// Read omitted output from this byte.
    offset: Option<u64>,
    /// The offset is in stderr.
    stderr: Option<bool>,
}

register!(Process);

impl BuiltIn for Process {
    const NAME: &'static str = "process";
    const DESCRIPTION: &'static str = "Read the new output of a background command, waiting up to 5 s for some; send it \
        input; or stop it with all that it started. Also pages through a command's omitted output.";
    const ACCESS: Access = Access::Execute;

    fn is_offered(env: &ToolEnv) -> bool {
        env.config.tools.terminal.enabled
    }

    fn prepare(mut self, env: &ToolEnv) -> Result<Prepared, ToolError> {
        let (command, effect) =
            env.jobs.describe(self.id, &env.config).ok_or_else(|| unknown(self.id, env))?;
        self.input = self.input.filter(|input| !input.is_empty());

        let (title, effects) = match &self.input {
            // Input can make a program do anything that it could be started to do, so it needs the
            // same permission.
            Some(input) => (format!("type {input:?} into {command}"), vec![effect]),
            None if self.stop == Some(true) => (format!("stop {command}"), Vec::new()),
            None => (format!("read {command}"), Vec::new()),
        };
        Ok(Prepared::new(title, effects, |context| async move {
            let job =
                context.commands.job(self.id).ok_or_else(|| unknown(self.id, &context.env))?;
            self.run(&job, &context).await
        }))
    }
}

impl Process {
    async fn run(&self, job: &Job, context: &ToolContext) -> ToolResult {
        let budget = output_bytes(&context.env);
        if let Some(input) = &self.input
            && let Err(error) = job.write(input.as_bytes()).await
        {
            return Err(format!(
                "The input was not sent: {error}.\n{}",
                self.state(job, context).1
            )
            .into());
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
        context.cancel.run_until_cancelled(job.settle(MAX_WAIT)).await;
        match self.state(job, context) {
            (End::Exited(0) | End::Background | End::Cancelled, report) => Ok(report.into()),
            (_, report) if self.stop == Some(true) => Ok(report.into()),
            (_, report) => Err(report.into()),
        }
    }

    fn state(&self, job: &Job, context: &ToolContext) -> (End, String) {
        let outcome = Outcome { id: Some(self.id), ..job.read(output_bytes(&context.env)) };
        (outcome.end, report(&outcome, job.spec().sandbox.as_ref(), &context.env))
    }
}

fn describe(page: &Page) -> String {
    let Page { stream, text, range, total } = page;
    let name = if *stream == Stream::Stdout { "stdout" } else { "stderr" };
    let next = if range.end < *total {
        format!("The next offset is {}.", range.end)
    } else {
        "That is the end.".into()
    };
    format!(
        "Bytes {} to {} of {total} of {name}:\n{}\n{next}",
        range.start,
        range.end,
        text.trim_end_matches('\n')
    )
}

fn unknown(id: u32, env: &ToolEnv) -> String {
    let running = env.jobs.running();
    let names: Vec<_> = running
        .iter()
        .map(|(id, command)| format!("{id} ({})", truncate::shorten(command, 60)))
        .collect();
    match names.join(", ").as_str() {
        "" => {
            format!(
                "There is no process {id}, and none is running. Start one with run_command and background: true."
            )
        }
        names => format!("There is no process {id}. These are running: {names}."),
    }
}
