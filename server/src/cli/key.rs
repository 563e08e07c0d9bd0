//! `pinion key`: the stored keys. A key is never an argument, where the shell's history and other
//! users would see it.

use pinion_agent::{Error, Result};

use super::flags::TurnFlags;
use super::{Exit, HOME_ADVICE, ask, output};

#[derive(clap::Subcommand)]
pub enum Key {
    /// Store a provider's key, typed unseen or piped in
    Set {
        /// A preset such as anthropic, or a provider in the config
        provider: String,
    },
    /// Forget a provider's key
    Remove {
        /// As `pinion key list` names it
        provider: String,
    },
    /// Name the providers that have a stored key
    List,
}

impl Key {
    pub fn execute(self) -> Result<Exit> {
        let engine = TurnFlags::default().open_engine()?;
        let keys = engine.models().keys();
        let failure = |error: std::io::Error| match error.kind() {
            std::io::ErrorKind::InvalidInput => Error::Usage(format!("{error}.")),
            _ => Error::Failed(format!("The stored keys can't be used: {error}. {HOME_ADVICE}")),
        };
        match self {
            Key::Set { provider } => {
                // The name is not repeated back: it may be a key that was typed in the wrong place.
                let known =
                    pinion_config::models::provider_names(&engine.config().current()).join(", ");
                if !known.split(", ").any(|name| name == provider) {
                    return Err(Error::Usage(format!(
                        "That provider is not known. Use one of: {known}."
                    )));
                }
                let place = keys
                    .set(&provider, &ask::secret(&format!("Key for {provider}"))?)
                    .map_err(failure)?;
                output::answer(&format!("The key for {provider} is stored in {place}."));
            }
            Key::Remove { provider } => {
                if !keys.remove(&provider).map_err(failure)? {
                    return Err(Error::Usage(
                        "That provider has no stored key. `pinion key list` names those that do."
                            .into(),
                    ));
                }
                output::answer(&format!("The key for {provider} is removed."));
            }
            Key::List => keys
                .providers()
                .map_err(failure)?
                .iter()
                .for_each(|provider| output::answer(provider)),
        }
        Ok(Exit::Done)
    }
}
