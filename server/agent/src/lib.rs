//! Pinion's core: conversations, tools, permissions and tasks.

pub mod config;
pub mod home;
mod state_file;
