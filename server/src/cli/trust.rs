//! `pinion trust`: lets this workspace's config count in full, until it changes.

use pinion_agent::{Error, Result};
use pinion_config::{Overrides, redact};

use super::{Exit, config, output};

#[derive(clap::Args)]
pub struct Trust {
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
}

impl Trust {
    pub fn execute(self) -> Result<Exit> {
        let store = config::open(Overrides::default())?;
        store.set_trusted(!self.revoke).map_err(Error::usage)?;
        let root = config::root();
        if self.revoke {
            output::answer(&format!("{} is no longer trusted.", root.display()));
            return Ok(Exit::Done);
        }
        output::warnings(store.take_warnings());
        let guarded = store.guarded();
        let covers = match guarded.is_empty() {
            true => {
                "Your own hooks and servers may run its files. Its config has nothing that needs trust yet; trust it again when it does."
            }
            false => "These settings count until they, or a script that they name, change:",
        };
        output::answer(&format!("Trusted {}. {covers}", root.display()));
        for (key, mut value) in guarded {
            redact(&mut value);
            output::answer(&format!("  {key}: {value}"));
        }
        Ok(Exit::Done)
    }
}
