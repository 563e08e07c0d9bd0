//! A git folder in a shadow's copy. It borrows the real objects, and the rest is made equal to the
//! real folder before each command.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::Tree;
use super::tree::with_prefix;
use crate::entry::Entry;
use crate::stamp::Stamp;

/// These are too large to copy.
const STORES: [&str; 2] = ["objects", "lfs"];

pub(super) struct GitCopy {
    pub real: PathBuf,
    pub copy: PathBuf,
    /// The copy's files when the command began, by their paths within the folder.
    before: BTreeMap<PathBuf, Stamp>,
}

impl GitCopy {
    /// `real` may also be the `.git` file of a linked work tree or a submodule.
    pub fn refresh(prefix: &Path, real: &Path) -> io::Result<GitCopy> {
        let tree = Tree::new(vec![("/".into(), File::open(prefix)?)]);
        let copy = with_prefix(prefix, real);
        let text = |text: String| Entry::File { bytes: text.into_bytes().into(), mode: 0o644 };
        if real.is_file() {
            let moved = format!("gitdir: {}/", prefix.display());
            tree.write(real, &text(fs::read_to_string(real)?.replace("gitdir: /", &moved)))?;
            return Ok(GitCopy { real: real.into(), copy, before: BTreeMap::new() });
        }
        tree.make_folder(real)?;
        let wanted = files(real);
        let present = files(&copy);
        for inner in present.keys().filter(|inner| !wanted.contains_key(*inner)) {
            tree.write(&real.join(inner), &Entry::Absent)?;
        }
        for (inner, stamp) in &wanted {
            let path = real.join(inner);
            let is_same = present
                .get(inner)
                .is_some_and(|own| (own.len, own.modified) == (stamp.len, stamp.modified));
            if is_same || path.extension() == Some("lock".as_ref()) {
                continue;
            }
            tree.copy_real(&path, stamp.modified.unwrap_or(std::time::UNIX_EPOCH))?;
            let objects = path.with_file_name("objects");
            if inner.ends_with("HEAD") && objects.is_dir() {
                tree.make_folder(&path.with_file_name("refs"))?;
                tree.write(
                    &objects.join("info/alternates"),
                    &text(format!("{}\n", objects.display())),
                )?;
            }
        }
        Ok(GitCopy { real: real.into(), before: files(&copy), copy })
    }

    /// The paths within the folder that the command has written or removed.
    pub fn changed(&self) -> Vec<PathBuf> {
        let now = files(&self.copy);
        let paths = now.keys().chain(self.before.keys());
        paths.filter(|inner| now.get(*inner) != self.before.get(*inner)).cloned().collect()
    }
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Stamp> {
    let is_store = |path: &Path| {
        STORES.iter().any(|name| path.ends_with(name)) && path.with_file_name("HEAD").exists()
    };
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).filter_entry(move |entry| !is_store(entry.path()));
    let mut files = BTreeMap::new();
    for entry in walk.build().flatten().filter(|entry| entry.depth() > 0) {
        if let (Ok(inner), Ok(metadata)) = (entry.path().strip_prefix(folder), entry.metadata())
            && (metadata.is_file() || metadata.is_symlink())
        {
            files.insert(inner.to_owned(), Stamp::from(&metadata));
        }
    }
    files
}
