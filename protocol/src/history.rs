//! Checkpoints: undoing and redoing what the agent did to files.

wire! {
    /// The state before a turn that changed files.
    pub struct Checkpoint {
        pub id: String,
        /// RFC 3339.
        pub time: String,
        pub label: String,
        pub files: Vec<String>,
    }

    pub struct CheckpointsResponse {
        /// Newest first.
        pub checkpoints: Vec<Checkpoint>,
        pub can_redo: bool,
    }

    #[ts(optional_fields)]
    pub struct RollbackParams {
        pub checkpoint: String,
        /// Only report what would happen.
        pub preview: Option<bool>,
        /// Also rewind the chat to before that turn. A redo brings it back too.
        pub rewind_chat: Option<bool>,
    }

    #[derive(Default)]
    pub struct RestoreReport {
        pub restored: Vec<String>,
        /// Paths where the user's own text was kept.
        pub conflicts: Vec<String>,
        /// What can't be undone, and changes that may not have been the agent's.
        pub notes: Vec<String>,
    }
}
