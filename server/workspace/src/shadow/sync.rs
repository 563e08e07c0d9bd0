//! Bringing a mounted shadow up to date with the view.
//!
//! Build tools go by times, so this file holds the rules that keep a build in the shadow from being
//! stale:
//!
//! - A file that was mirrored once stays mirrored. Showing the real one again would set its time
//!   back.
//! - The user may build in the real tree at any time, and that output would look newer than a
//!   proposed file. So a proposed file gets a new time before each command that has not yet
//!   succeeded on it. After that, the shadow's own output hides the user's.
//! - A real source file gets the present time when it is copied in, and real output keeps its own.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::classify::{Class, Classifier};
use super::record::{Known, Role, Source, digest, entry_digest, file_stamp, stamp_digest};
use super::{Shadow, Tree, classify};
use crate::disk::read_disk;
use crate::entry::{Entry, Overlay};
use crate::paths::is_untitled;

impl Shadow {
    /// Makes the tree show `upper`, the proposed and unsaved content, over the real files.
    pub fn sync(&mut self, tree: &Tree, mut upper: Overlay) -> io::Result<()> {
        upper.retain(|path, _| self.covers(path) && !is_untitled(path));
        let mut paths: BTreeSet<PathBuf> = upper.keys().cloned().collect();
        for (path, known) in &self.record.files {
            if !known.is_held() && self.covers(path) {
                paths.insert(path.clone());
            }
        }
        for folder in self.record.covered.iter().filter(|folder| self.covers(folder)) {
            let hidden = classify::real_files(folder);
            paths.extend(hidden.into_iter().filter(|path| !self.record.files.contains_key(path)));
        }
        let mut real = None;
        if self.record.is_copy {
            let listing = real.insert(self.list_real(tree, &upper)?);
            if self.record.files.is_empty() {
                self.seed_caches(listing)?;
            }
            self.has_unsaved_record |= !std::mem::take(&mut self.record.released).is_empty();
            let files =
                listing.files.iter().filter(|(path, _)| !self.record.files.contains_key(path));
            paths.extend(files.map(|(path, _)| path.clone()));
        }
        let tops = self.tops.clone();
        let real_tree = Tree::of_real(&tops);
        let mut classifier = Classifier::new(&real_tree, &tops);
        let now = SystemTime::now();
        let mut time_for = |path: &Path| match file_stamp(path).and_then(|real| real.modified) {
            Some(time) if classifier.classify(path, 0) != Class::Source => time,
            _ => now,
        };
        // Removals come first, so that a folder can take a file's place and a file a folder's.
        let is_removal = |path: &PathBuf| match upper.get(path) {
            Some(entry) => *entry == Entry::Absent,
            None => file_stamp(path).is_none(),
        };
        let (removals, writes): (Vec<PathBuf>, Vec<PathBuf>) =
            paths.into_iter().partition(is_removal);
        let outcome = removals
            .iter()
            .chain(&writes)
            .try_for_each(|path| self.mirror(tree, path, upper.get(path), &mut time_for));
        self.synced = upper;
        self.save()?;
        outcome?;
        real.map_or(Ok(()), |real| self.sync_folders(tree, real))
    }

    /// Call this after [`Shadow::sync`], just before a command that may write.
    pub fn begin_command(&mut self, tree: &Tree, command: &str) {
        let command = digest(command.as_bytes());
        let mut unbuilt = Vec::new();
        for (path, entry) in &self.synced {
            if let Some(Known { role: Role::Mirror { built_by, .. }, .. }) =
                self.record.files.get(path)
                && entry.bytes().is_some()
                && !built_by.contains(&command)
            {
                unbuilt.push(path.clone());
            }
        }
        for path in unbuilt {
            // A file that can't be opened can't be built from either.
            if tree.touch(&path).is_ok() {
                let stamp = stamp_digest(&self.upper(&path));
                self.record.files.entry(path).and_modify(|known| known.stamp = stamp);
                self.has_unsaved_record = true;
            }
        }
    }

    fn mirror(
        &mut self,
        tree: &Tree,
        path: &Path,
        proposed: Option<&Entry>,
        time_for: &mut dyn FnMut(&Path) -> SystemTime,
    ) -> io::Result<()> {
        let source = match (proposed, file_stamp(path)) {
            (Some(entry), _) => Source::Text(entry_digest(entry)),
            // A write in the same tick of the clock could leave the same stamp.
            (None, Some(stamp)) if !stamp.is_settled(SystemTime::now()) => Source::Unknown,
            (None, stamp) => Source::Disk(stamp.map(|stamp| stamp.digest())),
        };
        let role = self.record.files.get(path).map(|known| known.role.clone());
        if source != Source::Unknown
            && matches!(role, Some(Role::Mirror { source: last, .. }) if last == source)
        {
            return Ok(());
        }
        if proposed.is_none() && self.hides_newer_text(path) {
            self.record.is_diverged = true;
        }
        match proposed {
            Some(entry) if tree.read(path).is_ok_and(|shown| shown == *entry) => {}
            Some(entry) => tree.write(path, entry)?,
            None if tree.equals_real(path) => {}
            None => match tree.copy_real(path, time_for(path)) {
                // What the user can't read, a command could not have read either.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                copied => copied?,
            },
        }
        self.has_unsaved_record = true;
        let hides_nothing = self.upper(path).symlink_metadata().is_err()
            && (tree.exists(path) || file_stamp(path).is_none());
        if hides_nothing {
            self.record.files.remove(path);
            return Ok(());
        }
        let stamp = stamp_digest(&self.upper(path));
        let known = match role {
            // An edit to a file that only the shadow has becomes part of that change.
            Some(role @ Role::Held { .. }) => Known { stamp, role },
            _ => Known::mirror(stamp, source),
        };
        self.record.files.insert(path.to_owned(), known);
        Ok(())
    }

    /// Whether the shadow has text here that the real file never got, and the real file is the
    /// older. Output that was built from that text would look up to date in the real tree.
    pub(super) fn hides_newer_text(&self, path: &Path) -> bool {
        let Some(Known { role: Role::Mirror { source: Source::Text(text), .. }, .. }) =
            self.record.files.get(path)
        else {
            return false;
        };
        if read_disk(path).is_ok_and(|real| entry_digest(&real) == *text) {
            return false;
        }
        match (file_stamp(path), file_stamp(&self.upper(path))) {
            (Some(real), Some(own)) => real.modified <= own.modified,
            _ => true,
        }
    }
}
