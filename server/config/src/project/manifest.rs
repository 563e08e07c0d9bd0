//! Reads the files that describe a project.

use std::path::Path;

use pinion_workspace::disk::read_disk;
use pinion_workspace::paths::real_path;
use pinion_workspace::text;
use toml::de::{DeTable, DeValue};

pub(super) fn read(path: &Path) -> Option<String> {
    // These are the project's own files, so any encoding will do.
    let file = read_disk(&real_path(path)).ok()?;
    Some(text::decode(file.bytes()?)?.into_text())
}

/// The value under `keys`, outermost first. Mistakes elsewhere in the text are passed over, since
/// the manifest may be in the middle of an edit.
pub(super) fn toml_value<'a>(text: &'a str, keys: &[&str]) -> Option<DeValue<'a>> {
    let (table, _errors) = DeTable::parse_recoverable(text);
    let document = DeValue::Table(table.into_inner());
    let mut value = &document;
    for key in keys {
        value = value.get(*key)?.get_ref();
    }
    Some(value.clone())
}
