//! The files that `context.relatedFiles` ties to one.

use std::path::{Path, PathBuf};

use pinion_config::Config;
use pinion_workspace::view::View;

pub(super) fn related_to(path: &Path, view: &View, config: &Config) -> Vec<PathBuf> {
    let resolve =
        |name: &String| view.roots().resolve(name).ok().map(|path| path.real().to_owned());
    let entries = config
        .context
        .related_files
        .iter()
        .filter(|(name, _)| resolve(name).is_some_and(|it| it == path));
    entries.flat_map(|(_, related)| related).filter_map(resolve).collect()
}
