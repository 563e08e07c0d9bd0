//! What the user has set up: config, models, permissions and the project's commands.

pub mod home;
pub mod models;
pub mod permission;
pub mod project;
mod settings;
pub mod spelling;
pub mod state_file;

pub use settings::*;
