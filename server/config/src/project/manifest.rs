//! Reads the files that describe a project.

use std::path::Path;

use toml::de::{DeTable, DeValue};

pub(super) fn read(path: &Path) -> Option<String> {
    // Opening a named pipe would wait for ever.
    if !path.is_file() {
        return None;
    }
    crate::settings::read_text(path).ok()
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
