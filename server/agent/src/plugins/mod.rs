//! What users plug in: hooks, MCP servers, custom tools, skills and prompt files.
//!
//! A custom tool is served by a small MCP server of Pinion's own, so both kinds start, restart and fail in one way.
//! Nothing here costs more than a look at a few folders until something is configured.

pub(crate) mod commands;
pub(crate) mod hooks;
mod inventory;
mod mcp;
pub(crate) mod offer;
mod prompt_file;
pub(crate) mod skills;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use pinion_protocol::{Level, McpServerStatus, Remedy};

pub use self::inventory::PluginReport;
pub use self::mcp::oauth::SignIn;
use self::mcp::{Kind, Launch, Server};
use crate::turn::Scope;
use crate::{Engine, Notification};
use pinion_config::{McpEntry, McpServer};

#[derive(Default)]
pub(crate) struct Plugins {
    /// Custom tools first, then MCP servers by name: the order in which their tools are offered.
    servers: Mutex<Vec<Arc<Server>>>,
    from_front_end: Mutex<BTreeMap<String, McpServer>>,
    /// Problems that the user has been shown.
    told: Mutex<HashSet<String>>,
}

impl Plugins {
    fn servers(&self) -> Vec<Arc<Server>> {
        self.servers.lock().clone()
    }
}

impl Engine {
    /// Adds servers that a front end brings, and starts them. Each replaces any other of its name.
    pub fn add_mcp_servers(&self, servers: impl IntoIterator<Item = (String, McpServer)>) {
        self.plugins.from_front_end.lock().extend(servers);
        self.start_plugins();
    }

    pub(crate) fn mcp_statuses(&self) -> Vec<McpServerStatus> {
        let servers = self.start_plugins();
        let statuses = servers.iter().filter(|server| !server.launch.is_module()).map(|server| server.status());
        statuses.map(|status| McpServerStatus { detail: self.mask(&status.detail), ..status }).collect()
    }

    /// Makes the running servers those of the config, in the background.
    fn start_plugins(&self) -> Vec<Arc<Server>> {
        let wanted = self.launches();
        let mut servers = self.plugins.servers.lock();
        let mut old = std::mem::take(&mut *servers);
        for launch in wanted {
            servers.push(match old.iter().position(|server| server.launch == launch) {
                Some(index) => old.swap_remove(index),
                None => Server::start(self, launch),
            });
        }
        old.iter().for_each(|server| server.stop());
        if !old.is_empty() {
            self.notifier.send(&Notification::WorkspaceChanged);
        }
        servers.clone()
    }

    fn launches(&self) -> Vec<Launch> {
        let config = self.config.current();
        let mut entries = BTreeMap::new();
        for (name, entry) in &config.mcp_servers {
            if let McpEntry::Valid(server) = entry {
                entries.insert(name.clone(), server.clone());
            }
        }
        entries.extend(self.plugins.from_front_end.lock().clone());
        let root = self.workspace.roots.primary();
        let mut seen = HashSet::new();
        let modules = config.custom_tools.iter().map(|path| (path.clone(), Kind::module(path, &root)));
        let servers = entries.into_iter().filter(|(_, server)| !server.disabled);
        modules
            .filter(|(path, _)| seen.insert(path.clone()))
            .chain(servers.map(|(name, server)| (name, Kind::Mcp(Box::new(server)))))
            .map(|(name, kind)| Launch::new(name, kind, &config, self))
            .collect()
    }
}

/// At the start of a turn. Only a request that fixes the tool list waits for servers that are starting.
pub(crate) async fn prepare(scope: &Scope) {
    if !scope.model.tools {
        return;
    }
    let servers = scope.turn.engine.start_plugins();
    servers.iter().for_each(|server| server.retry());
    if scope.turn.conversation.read(|transcript| transcript.setup.is_none()) {
        for server in servers {
            scope.turn.cancel.run_until_cancelled(server.ready_for_first_request()).await;
        }
    }
}

/// Before each step: follows the config, and shows each new problem once.
pub(crate) fn catch_up(scope: &Scope) {
    if !scope.model.tools {
        return;
    }
    let engine = &scope.turn.engine;
    let servers = engine.start_plugins();
    for problem in
        servers.iter().filter_map(|server| server.problem()).chain(offer::faulty_names(&servers, &scope.config))
    {
        if engine.plugins.told.lock().insert(problem.clone()) {
            scope.turn.conversation.notice(Level::Warning, scope.mask(&problem), &[Remedy::OpenConfig]);
        }
    }
}
