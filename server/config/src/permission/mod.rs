//! What the agent may do unasked, what it must ask, and what it may never do.
//!
//! A tool turns a call into [`Effect`]s, and [`Policy::authorise`] judges them by the config, the
//! user's [`Rules`] and the mode. Nothing that the model says is an input. The same policy says
//! which files may reach the model by any route, and masks secrets in what does.

mod commands;
mod files;
mod globs;
mod mask;
mod nearby;
mod origin;
mod places;
mod rules;
mod secrets;
#[cfg(all(test, unix))]
mod tests;
mod verdict;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_protocol::{Access, Mode};
use pinion_workspace::paths::{ResolvedPath, Roots};

use crate::home::Home;
use crate::settings::Config;
use files::FilePolicy;
pub use mask::MASK;
pub use origin::Origin;
pub use rules::{Rule, Rules};
use verdict::Verdict;

/// One thing that a tool call would do.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Read(ResolvedPath),
    /// Creating, changing, moving or deleting.
    Write(ResolvedPath),
    Command {
        text: String,
        cwd: PathBuf,
        network: bool,
        unsandboxed: bool,
    },
    Network {
        host: String,
    },
    /// A call of an MCP or custom tool.
    External {
        tool: String,
        access: Access,
    },
}

impl Effect {
    /// The file that it reads or writes.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Effect::Read(path) | Effect::Write(path) => Some(path.real()),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Decision {
    Allow(Grant),
    /// `rules` would make the question unnecessary next time. There are none where it must be asked
    /// each time.
    Ask {
        reason: String,
        rules: Vec<Rule>,
        grant: Grant,
    },
    /// Why, in words for the model.
    Deny(String),
}

/// What an allowed call gets.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Grant {
    /// Known to change nothing: it needs no checkpoint and no review first, and gets a read-only
    /// workspace.
    pub read_only: bool,
    pub network: bool,
    pub unsandboxed: bool,
    /// It runs programs that may read denied files, as the project's own do.
    pub may_read_secrets: bool,
    /// Denied files that a search would reach. Their lines are masked in its output.
    pub masked: Vec<PathBuf>,
    /// Those of them that the sandbox is to hide.
    pub hidden: Vec<PathBuf>,
    /// Paths that are otherwise protected or outside the workspace, which the user lets this call
    /// write.
    pub writable: Vec<PathBuf>,
    /// Paths outside the workspace that this call may read.
    pub readable: Vec<PathBuf>,
}

/// How much the sandbox can enforce here.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confinement {
    /// What the config and this machine give. Finding out takes milliseconds, so it waits for the
    /// first command.
    Detected,
    Full,
    /// It can hide a file inside the workspace only from a read-only command.
    Reduced,
    /// It is wanted, but this system has none.
    Unavailable,
    /// The user turned it off.
    Off,
}

/// Cheap to build and to clone: globs are compiled when they are first used.
#[derive(Clone)]
pub struct Policy {
    config: Arc<Config>,
    files: Arc<FilePolicy>,
    rules: Rules,
    confinement: Confinement,
    readable: Vec<PathBuf>,
}

impl Policy {
    pub fn new(
        config: Arc<Config>,
        roots: Roots,
        rules: Rules,
        home: &Home,
        confinement: Confinement,
    ) -> Self {
        let files = Arc::new(FilePolicy::new(config.clone(), roots, home.clone()));
        Self { config, files, rules, confinement, readable: Vec::new() }
    }

    /// The same policy, for roots that are a private copy.
    pub fn for_copy(self, origin: Arc<crate::permission::Origin>) -> Self {
        Self { files: Arc::new(self.files.for_copy(origin)), ..self }
    }

    /// The policy while a call runs: it may also show the outside paths that the call was granted.
    pub fn during(&self, grant: &Grant) -> Self {
        Self { readable: grant.readable.clone(), ..self.clone() }
    }

    /// Causes no effect, but may look at the disk and ask git, to see what a command would reach.
    pub fn authorise(&self, effects: &[Effect], mode: Mode) -> Decision {
        let mut verdict = Verdict::new(&self.rules);
        for effect in effects {
            match effect {
                Effect::Read(path) => self.read(path, &mut verdict),
                Effect::Write(path) => self.write(path, mode, &mut verdict),
                Effect::Command { text, cwd, network, unsandboxed } => {
                    let command = commands::Command {
                        text,
                        cwd,
                        network: *network,
                        unsandboxed: *unsandboxed,
                    };
                    self.command(&command, mode, &mut verdict);
                }
                Effect::Network { host } => {
                    verdict.grant.network = true;
                    let rule = Rule::Host { host: host.to_lowercase() };
                    verdict.by_mode(mode, format!("This connects to {host}."), rule);
                }
                Effect::External { access: Access::Read, .. } => {}
                Effect::External { tool, access } => {
                    verdict.grant.read_only = false;
                    verdict.grant.may_read_secrets = true;
                    let can = match access {
                        Access::Write => "change files",
                        Access::Network => "use the network",
                        Access::Read | Access::Execute => "run code",
                    };
                    let reason = format!("The tool `{tool}` can {can}, outside the sandbox.");
                    verdict.by_mode(mode, reason, Rule::Tool { name: tool.clone() });
                }
            }
        }
        verdict.decide(mode)
    }

    /// Whether a file's contents, or a folder's entries, may reach the model without a question.
    pub fn may_show(&self, path: &Path) -> bool {
        let real = path.is_symlink().then(|| pinion_workspace::paths::real_path(path));
        let real_or_same = real.as_deref().unwrap_or(path);
        self.files.denial(path).is_none()
            && real.as_ref().is_none_or(|real| self.files.denial(real).is_none())
            && (self.files.is_open(real_or_same)
                || self.readable.iter().any(|dir| real_or_same.starts_with(dir)))
    }

    /// Whether a rule keeps the file from the model even when the user points at it.
    pub fn is_denied(&self, path: &ResolvedPath) -> bool {
        self.denial(path).is_some()
    }

    /// Why the file [is denied](Self::is_denied).
    pub fn denial(&self, path: &ResolvedPath) -> Option<&'static str> {
        self.files.denial(path.real()).or_else(|| self.files.denial(path.named()))
    }

    /// What the sandbox keeps a command from writing: config, hooks and their scripts, and git's
    /// hooks and config.
    pub fn protected_paths(&self, grant: &Grant) -> Vec<PathBuf> {
        let mut paths = self.files.protected_paths();
        paths.retain(|path| {
            !grant
                .writable
                .iter()
                .any(|allowed| allowed.starts_with(path) || path.starts_with(allowed))
        });
        paths
    }

    fn read(&self, path: &ResolvedPath, verdict: &mut Verdict<'_>) {
        let name = self.files.roots.display(path.named());
        if let Some(why) = self.denial(path) {
            verdict
                .deny(format!("Reading {name} is denied: {why}. Go on without it, or ask the user for what you need."));
        } else if !self.files.is_open(path.real()) {
            verdict.grant.readable.push(path.real().to_owned());
            let reason = format!(
                "This reads {}, which is outside the workspace.",
                self.files.roots.display(path.real())
            );
            verdict.ask_unless_allowed(reason, Rule::reading(path.real()));
        }
    }

    fn write(&self, path: &ResolvedPath, mode: Mode, verdict: &mut Verdict<'_>) {
        verdict.grant.read_only = false;
        if mode == Mode::Plan {
            return verdict.deny(
                "Plan mode changes no files. Describe the change in your plan instead.".into(),
            );
        }
        let mut paths = vec![path.real().to_owned(), path.named().to_owned()];
        paths.dedup();
        // Moving or deleting a folder does that to all that is in it.
        if path.named().symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            let is_special = |file: &Path| {
                self.files.denial(file).is_some() || self.files.protection(file).is_some()
            };
            paths.extend(
                pinion_exec::shell::Tree::all_of(path.real().to_owned())
                    .find(is_special)
                    .into_iter()
                    .flatten()
                    .take(20),
            );
        }
        for path in paths {
            let name = self.files.roots.display(&path);
            if let Some(why) = self.files.write_denial(&path) {
                verdict.deny(format!(
                    "Changing {name} is denied: {why}. Tell the user what should change there."
                ));
            } else if let Some(what) = self.files.protection(&path) {
                verdict.always_ask(format!("This changes {name}, which is {what}."));
            } else if !self.files.roots.contains(&path) {
                verdict.ask_unless_allowed(
                    format!("This changes {name}, which is outside the workspace."),
                    Rule::Write { path },
                );
            }
        }
    }
}
