//! How much of the sandbox this machine can give.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

/// Lowers the level, so that each can be tested on one machine.
const HIGHEST_LEVEL_VARIABLE: &str = "PINION_SANDBOX_LEVEL";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    None,
    /// Linux without namespaces.
    Reduced,
    Full,
}

impl Level {
    /// The first call tries the whole set-up, which takes a few milliseconds.
    pub fn current() -> Self {
        found().0
    }

    /// Why the current level is not [`Full`](Self::Full).
    pub fn obstacle() -> Option<&'static str> {
        found().1.as_deref()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Reduced => "reduced",
            Self::Full => "full",
        }
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        [Self::None, Self::Reduced, Self::Full].into_iter().find(|level| level.name() == name)
    }

    /// What the level leaves open, for the user.
    pub fn description(self) -> &'static str {
        match self {
            Self::None => "Commands can read and write all that you can, and use the network.",
            Self::Reduced => {
                "Commands write only to the workspace, temporary folders and build caches, and have no network unless \
                 granted. Left open: git's hooks and config and .pinion in the workspace, the modes of your other \
                 files, and reading anything but credentials."
            }
            Self::Full if cfg!(target_os = "macos") => {
                "Commands write only to the workspace, temporary folders and build caches, and have no network unless \
                 granted. Left open: this machine's local ports, and reading anything but credentials."
            }
            Self::Full => {
                "Commands write only to the workspace, temporary folders and build caches, and have no network unless \
                 granted. Left open: reading anything but credentials."
            }
        }
    }
}

fn found() -> &'static (Level, Option<String>) {
    static FOUND: OnceLock<(Level, Option<String>)> = OnceLock::new();
    FOUND.get_or_init(|| {
        let highest =
            std::env::var(HIGHEST_LEVEL_VARIABLE).ok().and_then(|name| Level::from_name(&name));
        let levels: &[Level] =
            if cfg!(target_os = "linux") { &[Level::Full, Level::Reduced] } else { &[Level::Full] };
        let mut obstacle = None;
        for &level in levels {
            let attempt = match highest {
                Some(highest) if highest < level => {
                    Err(format!("{HIGHEST_LEVEL_VARIABLE} is {}", highest.name()))
                }
                _ => attempt(level),
            };
            match attempt {
                Ok(()) => return (level, obstacle),
                Err(problem) => obstacle = Some(problem),
            }
        }
        (Level::None, obstacle)
    })
}

#[cfg(unix)]
fn attempt(level: Level) -> Result<(), String> {
    crate::process::try_sandbox(super::Plan::trial(level)).map_err(|problem| problem.to_string())
}

#[cfg(not(unix))]
fn attempt(_: Level) -> Result<(), String> {
    Err("Pinion has no sandbox for Windows; it has one in WSL".into())
}
