//! The lines that a reply's code block replaces, in an action such as "Fix this".

use std::ops::Range;
use std::path::PathBuf;

use pinion_protocol::ActionParams;
use pinion_workspace::diff;
use pinion_workspace::entry::Entry;
use pinion_workspace::paths::Roots;

#[derive(Clone)]
pub(crate) struct RewriteTarget {
    pub action: ActionParams,
    pub path: PathBuf,
    /// The file as the model knows it. What the user types meanwhile is merged in.
    pub base: Entry,
    pub lines: Range<usize>,
    /// How often the fix was tried again because the editor still showed the problem.
    pub follow_ups: u32,
}

impl RewriteTarget {
    /// Where the lines begin after what the user has typed above them.
    pub fn first_line_in(&self, now: &Entry, roots: &Roots) -> usize {
        let hunks = diff::hunks(&self.base, now, roots.charset_of(&self.path));
        match hunks.iter().rfind(|hunk| hunk.old_lines.end <= self.lines.start) {
            Some(above) => above.new_lines.end + (self.lines.start - above.old_lines.end),
            None => self.lines.start,
        }
    }
}
