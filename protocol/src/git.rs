//! Code reviews and commit messages.

use crate::Severity;

wire! {
    #[derive(Default)]
    #[ts(optional_fields)]
    pub struct FindingsParams {
        /// A git range. Absent for uncommitted work.
        pub range: Option<String>,
    }

    #[derive(Default)]
    #[ts(optional_fields)]
    pub struct CommitMessageParams {
        /// The repository's folder. Absent for that of the first root.
        pub folder: Option<String>,
    }

    #[derive(Default)]
    pub struct Findings {
        pub assessment: String,
        pub findings: Vec<Finding>,
        /// What was not reviewed, and why.
        pub skipped: Vec<String>,
    }

    pub struct Finding {
        pub path: String,
        pub file: String,
        pub line: u32,
        pub severity: Severity,
        pub message: String,
        pub suggestion: Option<String>,
    }
}
