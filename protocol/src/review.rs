//! Reviewing a conversation's edits by hunk.

wire! {
    pub struct Review {
        pub kind: ReviewKind,
        pub files: Vec<ReviewFile>,
        /// What was run on the proposal, oldest first.
        pub checks: Vec<ReviewCheck>,
        /// Whether `pinion proposal shell` can open a shadow with these changes.
        pub can_try: bool,
    }

    pub struct ReviewCheck {
        pub command: String,
        pub passed: bool,
        /// False once the proposal has changed, so that it ran on another version.
        pub is_current: bool,
    }

    #[derive(Copy, Eq)]
    pub enum ReviewKind {
        /// Not written yet: accepting writes a hunk, rejecting drops it.
        Pending,
        /// Already written: accepting keeps a hunk, rejecting undoes it.
        Written,
    }

    pub struct ReviewFile {
        pub path: String,
        pub file: String,
        pub change: ChangeKind,
        /// The path that a renamed file had.
        pub from: Option<String>,
        pub added: u32,
        pub removed: u32,
        /// Empty for a binary file, a link or a change of mode, which are decided whole.
        pub hunks: Vec<Hunk>,
        /// Set for an ignored folder, or an ignored or large file, that commands changed: "1,204 files added". It has no text to show, and is decided whole.
        pub summary: Option<String>,
    }

    #[derive(Copy, Eq)]
    pub enum ChangeKind {
        Added,
        Modified,
        Deleted,
        Renamed,
    }

    /// Changed lines, with no context around them.
    pub struct Hunk {
        /// Stays the same while other hunks are decided and while the user types elsewhere.
        pub id: String,
        pub old_start: u32,
        pub old_lines: u32,
        pub new_start: u32,
        pub new_lines: u32,
    }

    #[derive(Copy, Eq)]
    pub enum Decision {
        Accept,
        Reject,
    }

    /// Decides one hunk, or else one file, or else everything.
    #[ts(optional_fields)]
    pub struct DecideParams {
        pub conversation: String,
        pub decision: Decision,
        pub file: Option<String>,
        pub hunk: Option<String>,
    }

    pub struct ReviewResponse {
        /// What is left to decide.
        pub review: Option<Review>,
    }

    pub struct ReviewFileParams {
        pub conversation: String,
        pub file: String,
    }

    /// The two sides that a file's hunks refer to. A side with no text is empty.
    pub struct ReviewTexts {
        pub before: String,
        pub after: String,
    }

    pub struct RewordParams {
        pub conversation: String,
        pub file: String,
        /// The whole proposed text, as the user edited it.
        pub text: String,
    }

    pub struct CommentParams {
        pub conversation: String,
        pub file: String,
        pub hunk: String,
        pub text: String,
    }
}
