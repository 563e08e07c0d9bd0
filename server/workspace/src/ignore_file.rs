//! Checking an ignore file. A walk passes over one that it can't use, and has nobody to tell.

use std::path::Path;

use ignore::gitignore::GitignoreBuilder;

use crate::disk::read_disk;
use crate::paths::real_path;
use crate::walk::IGNORE_FILE;

pub const NAMES: [&str; 3] = [".gitignore", ".ignore", IGNORE_FILE];

/// Why walks can't obey all of an ignore file. It follows the file's name.
pub fn problem(path: &Path) -> Option<String> {
    let bytes = match read_disk(&real_path(path)) {
        Ok(entry) => entry.bytes().map(<[u8]>::to_vec),
        Err(error) => return Some(error.to_string()),
    };
    let Some(bytes) = bytes else { return Some("is a link to a file that does not exist".into()) };
    let Some(text) = std::str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0')) else {
        return Some("is not UTF-8 text".into());
    };
    let mut rules = GitignoreBuilder::new("");
    for (index, line) in text.lines().enumerate() {
        if let Err(error) = rules.add_line(None, line) {
            return Some(format!("has a pattern on line {} that is skipped: {error}", index + 1));
        }
    }
    None
}
