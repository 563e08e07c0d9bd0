//! One part of a reminder.

/// Something that the model should know. It is sent once, and again when it changes or after a
/// compaction.
pub(crate) struct ReminderSection {
    pub name: String,
    /// Empty while there is nothing to say.
    pub text: String,
}

impl ReminderSection {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> ReminderSection {
        ReminderSection { name: name.into(), text: text.into() }
    }
}
