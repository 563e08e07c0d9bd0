//! Code reviews and commit messages.

use crate::Severity;

wire! {
    #[derive(Default)]
    #[ts(optional_fields)]
    pub struct FindingsParams {
        /// A git range. Absent for uncommitted work.
        pub range: Option<String>,
        /// The repository's folder. Absent for that of the first root.
        pub folder: Option<String>,
    }

    #[derive(Default)]
    #[ts(optional_fields)]
    pub struct CommitMessageParams {
        /// The repository's folder. Absent for that of the first root.
        pub folder: Option<String>,
        /// What to describe if nothing is staged. Without it, that is an error.
        pub unstaged: Option<Unstaged>,
    }

    /// The saved changes that a commit takes when nothing is staged.
    #[derive(Copy, Eq)]
    pub enum Unstaged {
        /// Untracked files too.
        All,
        Tracked,
    }

    #[derive(Default)]
    pub struct Findings {
        /// The name of the repository's folder.
        pub repository: String,
        pub assessment: String,
        pub findings: Vec<Finding>,
        /// What was not reviewed, and why.
        pub skipped: Vec<String>,
    }

    pub struct FindingsResponse {
        /// Each on its line of the file as it is now.
        pub findings: Vec<Finding>,
    }

    pub struct FindingParams {
        /// Its id.
        pub finding: String,
    }

    pub struct Finding {
        pub id: String,
        pub path: String,
        pub file: String,
        pub line: u32,
        pub severity: Severity,
        pub message: String,
        pub suggestion: Option<String>,
    }
}
