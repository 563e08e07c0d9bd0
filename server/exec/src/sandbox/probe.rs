//! Finds the best level that works on this machine, by trying each.

use std::sync::OnceLock;

use super::level::Level;

/// Lowers the level, so that each can be tested on one machine.
const HIGHEST_LEVEL_VARIABLE: &str = "PINION_SANDBOX_LEVEL";

static PROBE: OnceLock<Probe> = OnceLock::new();

struct Probe {
    level: Level,
    obstacle: Option<String>,
}

impl Level {
    /// The first call tries the whole set-up, which takes a few milliseconds.
    pub fn current() -> Self {
        PROBE.get_or_init(probe).level
    }

    /// Why the current level is not [`Full`](Self::Full).
    pub fn obstacle() -> Option<&'static str> {
        PROBE.get_or_init(probe).obstacle.as_deref()
    }
}

fn probe() -> Probe {
    let highest =
        std::env::var(HIGHEST_LEVEL_VARIABLE).ok().and_then(|name| Level::from_name(&name));
    let levels: &[Level] =
        if cfg!(target_os = "linux") { &[Level::Full, Level::Reduced] } else { &[Level::Full] };
    let mut obstacle = None;
    for &level in levels {
        if let Some(highest) = highest
            && highest < level
        {
            obstacle = Some(format!("{HIGHEST_LEVEL_VARIABLE} is {}", highest.name()));
            continue;
        }
        match try_level(level) {
            Ok(()) => return Probe { level, obstacle },
            Err(problem) => obstacle = Some(problem),
        }
    }
    Probe { level: Level::None, obstacle }
}

#[cfg(unix)]
fn try_level(level: Level) -> Result<(), String> {
    let plan = super::plan::Plan::trial(level);
    crate::launcher_client::try_sandbox(level.name(), plan).map_err(|problem| problem.to_string())
}

#[cfg(not(unix))]
fn try_level(_: Level) -> Result<(), String> {
    Err("Pinion has no sandbox for Windows; it has one in WSL".into())
}
