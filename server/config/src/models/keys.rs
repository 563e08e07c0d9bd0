//! The keys that the user has given Pinion, which every front end reads.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fmt, io};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::keychain;
use crate::home::Home;
use crate::state_file;

const LONGEST_KEY: usize = 8_192;

/// Keys by provider name. The file names every stored key, so the keychain is opened only for one
/// that is in it.
pub struct KeyStore {
    file: PathBuf,
    may_use_keychain: bool,
    /// The keychain may ask the user each time that it is read. Keys are kept by their revision.
    unlocked: Mutex<BTreeMap<u32, String>>,
}

/// Where a key was put.
pub enum KeyPlace {
    Keychain,
    File(PathBuf),
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    keys: BTreeMap<String, Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Entry {
    Key(String),
    /// A new revision tells running processes that the key has changed.
    Keychain {
        revision: u32,
    },
}

impl KeyStore {
    pub(super) fn new(home: &Home, may_use_keychain: bool) -> KeyStore {
        KeyStore {
            file: home.config_dir().join("keys.json"),
            may_use_keychain,
            unlocked: Mutex::default(),
        }
    }

    /// The providers that have a stored key.
    pub fn providers(&self) -> io::Result<Vec<String>> {
        Ok(self.read()?.keys.into_keys().collect())
    }

    pub(super) fn get(&self, provider: &str) -> io::Result<Option<String>> {
        let revision = match self.read()?.keys.remove(provider) {
            None => return Ok(None),
            Some(Entry::Key(key)) => return Ok(Some(key)),
            Some(Entry::Keychain { revision }) => revision,
        };
        if let Some(key) = self.unlocked.lock().get(&revision) {
            return Ok(Some(key.clone()));
        }
        let key = keychain::get(provider).map_err(|error| {
            let advice = format!("unlock it, or run `pinion key set {provider}`");
            io::Error::other(format!(
                "The keychain did not give the key for `{provider}` ({error}); {advice}"
            ))
        })?;
        self.unlocked.lock().insert(revision, key.clone());
        Ok(Some(key))
    }

    pub fn set(&self, provider: &str, key: &str) -> io::Result<KeyPlace> {
        let key = cleaned(key)?;
        self.read()?;
        let (entry, place) = if self.may_use_keychain && keychain::set(provider, key).is_ok() {
            (Entry::Keychain { revision: fastrand::u32(..) }, KeyPlace::Keychain)
        } else {
            (Entry::Key(key.to_owned()), KeyPlace::File(self.file.clone()))
        };
        // A new file is private from the start; an old one hands its mode on.
        #[cfg(unix)]
        if self.file.exists() {
            std::fs::set_permissions(
                &self.file,
                std::os::unix::fs::PermissionsExt::from_mode(0o600),
            )?;
        }
        state_file::update(&self.file, |stored: &mut Stored| {
            drop(stored.keys.insert(provider.to_owned(), entry))
        })?;
        Ok(place)
    }

    /// Returns whether there was a key.
    pub fn remove(&self, provider: &str) -> io::Result<bool> {
        match self.read()?.keys.get(provider) {
            None => return Ok(false),
            Some(Entry::Keychain { .. }) => keychain::remove(provider)?,
            Some(Entry::Key(_)) => {}
        }
        state_file::update(&self.file, |stored: &mut Stored| drop(stored.keys.remove(provider)))?;
        Ok(true)
    }

    /// The keys that can be had without opening the keychain.
    pub(super) fn known(&self) -> Vec<String> {
        let entries = self.read().unwrap_or_default().keys.into_values();
        let in_file =
            entries.filter_map(|entry| if let Entry::Key(key) = entry { Some(key) } else { None });
        in_file.chain(self.unlocked.lock().values().cloned()).collect()
    }

    fn read(&self) -> io::Result<Stored> {
        // A parser's message quotes what it could not understand, which here may be a key.
        let keys = state_file::read::<serde_json::Value>(&self.file)?;
        if keys.is_null() {
            return Ok(Stored::default());
        }
        serde_json::from_value(keys).map_err(|_| {
            io::Error::other(format!(
                "{} is damaged; delete it and store the keys again",
                self.file.display()
            ))
        })
    }
}

/// A key without what pasting or a Windows pipe puts around it.
pub(super) fn cleaned(key: &str) -> io::Result<&str> {
    let key = key.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '"' | '\'')
    });
    if key.is_empty() || key.len() > LONGEST_KEY || !key.bytes().all(|byte| byte.is_ascii_graphic())
    {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "That is not a key: a key is one word of plain characters",
        ));
    }
    Ok(key)
}

impl fmt::Display for KeyPlace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            KeyPlace::Keychain => formatter.write_str("the system's keychain"),
            KeyPlace::File(path) => {
                write!(formatter, "{}, which only you can read", path.display())
            }
        }
    }
}
