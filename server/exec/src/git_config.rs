//! Reads a setting from one of git's config files, by asking `git config`.
//!
//! Callers ask before every command, so git is started only if the file mentions the setting, and
//! only once for as long as the file's bytes stay the same.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use pinion_workspace::git;

const MAX_CACHED: usize = 64;

/// By file and key.
static CACHE: Mutex<BTreeMap<(PathBuf, &str), Cached>> = Mutex::new(BTreeMap::new());

struct Cached {
    contents: Vec<u8>,
    value: Option<String>,
}

/// The last value of `key`, such as `core.hooksPath`, in the file at the absolute path `file`.
/// Included files are not read, and an empty value counts as none.
pub fn value(file: &Path, key: &'static str) -> Option<String> {
    // Opening a named pipe would wait for ever.
    if !file.is_file() {
        return None;
    }
    let contents = fs::read(file).ok()?;
    let name = key.rsplit('.').next()?.to_ascii_lowercase();
    memchr::memmem::find(&contents.to_ascii_lowercase(), name.as_bytes())?;

    let cache_key = (file.to_owned(), key);
    if let Some(cached) = CACHE.lock().get(&cache_key)
        && cached.contents == contents
    {
        return cached.value.clone();
    }
    // Git runs at the file system's root, so that no repository's own settings can make it fail.
    let folder = file.ancestors().last()?;
    let args = ["config", "--file", file.to_str()?, "--null", "--default=", "--get", key];
    let output = git::read(folder, &args)?;
    let value = match output.strip_suffix('\0')? {
        "" => None,
        value => Some(value.to_owned()),
    };
    // If the file changed meanwhile, git's answer may be about either version.
    if fs::read(file).is_ok_and(|now| now == contents) {
        let mut cache = CACHE.lock();
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        cache.insert(cache_key, Cached { contents, value: value.clone() });
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_value_as_git_does_and_follows_changes() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("config");
        assert_eq!(value(&file, "core.hooksPath"), None);
        let cases = [
            ("[core]\n\tbare = false\n", None),
            ("[core]\n\thooksPath = one\n", Some("one")),
            ("[core]\n\thooksPath = two\n", Some("two")),
            ("[CORE]\r\nHOOKSPATH=\"my hooks\" ; shared\r\n", Some("my hooks")),
            ("[core] hooksPath = first\n[core]\nhooksPath = last # note\n", Some("last")),
            ("[core]\n# hooksPath = old\n[other]\nhooksPath = theirs\n", None),
        ];
        for (text, expected) in cases {
            fs::write(&file, text).unwrap();
            assert_eq!(value(&file, "core.hooksPath").as_deref(), expected, "{text}");
        }
    }
}
