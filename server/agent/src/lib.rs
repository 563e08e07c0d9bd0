//! Pinion's core: conversations, tools, permissions and tasks. It can't tell which front end is calling.
//!
//! An [`Engine`] serves one workspace. A front end opens a [`Conversation`], starts turns in it, and draws its
//! snapshot and events. [`Engine::call`] takes the same commands by their `pinion/…` names.
//!
//! A turn (`turn`) asks the model, sends each tool call down one route, and repeats. Edits collect in the
//! conversation's proposal (`review`), and reach the files through [`Workspace`].

mod context;
mod conversation;
mod dispatch;
mod editor;
mod engine;
mod error;
pub mod fence;
pub mod git;
mod history;
mod instruction_comment;
mod knowledge;
mod notifier;
mod plugins;
mod review;
mod slash;
pub mod tasks;
mod tools;
mod turn;
mod workspace;

pub use conversation::Conversation;
pub use editor::{BufferEdit, Editor};
pub use engine::{Engine, Notification};
pub use error::{Error, Result};
pub use history::describe_restore;
pub use instruction_comment::InstructionComment;
pub use knowledge::{ContextFile, ContextReport};
pub use plugins::{PluginReport, SignIn};
pub use turn::{Input, Pace, Spend, TurnEnd, TurnOptions};
pub use workspace::Workspace;
