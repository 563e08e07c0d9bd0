//! Changes to a conversation, as deltas on its snapshot.

use crate::{Item, Question, QueuedMessage, Review, Status, Todo};

wire! {
    pub struct EventNotification {
        pub conversation: String,
        /// One more than the event before. After a gap, take a new snapshot.
        pub seq: u32,
        #[serde(flatten)]
        pub event: Event,
    }

    #[serde(tag = "type")]
    pub enum Event {
        ItemAdded { item: Item },
        /// Replaces the item with the same id.
        ItemUpdated { item: Item },
        /// Drops this item and all after it: a reply that is tried again, or a rewound chat.
        ItemsRemoved { from: u32 },
        /// More of an assistant item's text.
        TextDelta { id: u32, text: String },
        ReasoningDelta { id: u32, text: String },
        /// More of a running tool's output.
        OutputDelta { id: u32, text: String },
        QuestionAsked { question: Question },
        QuestionClosed { id: u32 },
        TodosChanged { todos: Vec<Todo> },
        ReviewChanged { review: Option<Review> },
        QueueChanged { queued: Vec<QueuedMessage> },
        StatusChanged { status: Status },
        /// Too much changed for deltas: take a new snapshot.
        Reset,
    }
}
