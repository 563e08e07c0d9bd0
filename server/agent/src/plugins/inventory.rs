//! What is plugged in and whether it works, for `pinion doctor`.

use std::time::Duration;

use super::{commands, offer, skills};
use crate::Engine;
use crate::knowledge::rules::OTHER_TOOLS;

const START_PATIENCE: Duration = Duration::from_secs(20);

pub struct PluginReport {
    pub subject: &'static str,
    pub works: bool,
    pub text: String,
}

impl Engine {
    /// Starts every server and custom tool, and waits to see how that goes.
    pub async fn report_plugins(&self) -> Vec<PluginReport> {
        let mut reports = Vec::new();
        let mut add = |subject, works, text| reports.push(PluginReport { subject, works, text });

        let root = self.workspace.roots.primary();
        let mut imported = self.config.imported_files();
        imported.retain(|_| self.config.is_trusted());
        imported.extend(OTHER_TOOLS.iter().filter(|name| root.join(name).exists()));
        if !imported.is_empty() {
            add("imported", true, imported.join(", "));
        }
        for hook in self.config.current().hooks.all() {
            match &hook.command {
                Ok(command) => add("hook", true, format!("{}: {}", hook.name, redacted(&command.text))),
                Err(problem) => add("hook", false, format!("{}: {problem}.", hook.name)),
            }
        }

        let servers = self.start_plugins();
        let started = futures_util::future::join_all(servers.iter().map(|server| server.started()));
        tokio::time::timeout(START_PATIENCE, started).await.ok();
        for server in &servers {
            let subject = if server.launch.is_module() { "tool" } else { "mcp" };
            match server.problem() {
                Some(problem) => add(subject, false, self.mask(&problem)),
                None => add(subject, true, format!("{}: {}", server.launch.name, server.status().detail)),
            }
        }
        offer::faulty_names(&servers, &self.config.current()).into_iter().for_each(|fault| add("tool", false, fault));

        let shelf = self.shelf();
        for (subject, files) in [("skill", skills::all(&shelf)), ("command", commands::files(&shelf))] {
            for file in files {
                add(subject, true, format!("{}, from {}", file.name, self.workspace.roots.display(&file.path)));
            }
        }
        reports
    }
}

fn redacted(command: &str) -> String {
    let mut value = serde_json::Value::from(command);
    pinion_config::redact(&mut value);
    value.as_str().unwrap_or_default().to_owned()
}
