//! A command in a shadow that is a copy, which lies at another path than the workspace.

use pinion_workspace::shadow::CopyPlace;

use super::Policy;

impl Policy {
    /// Turns a policy for the real files into one that can write only to their copy.
    pub fn move_to_copy(&mut self, place: &CopyPlace) {
        self.roots = place.tops.iter().map(|top| place.path(top)).collect();
        self.roots.extend(place.git_folders.iter().cloned());
        self.writable.retain(|path| !place.covers(path));
        self.protected.retain(|path| !place.covers(path));
        self.protected.extend(place.tops.iter().cloned());
        let hidden_in_copy: Vec<_> = self.hidden.iter().map(|path| place.path(path)).collect();
        self.hidden.extend(hidden_in_copy);
        self.hidden.extend(place.sealed.iter().cloned());
        self.copy = Some(place.clone());
    }
}
