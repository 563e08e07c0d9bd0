//! Pinion's core: conversations, tools, permissions and tasks.

pub mod config;
pub mod home;
pub mod models;
pub mod permission;
mod state_file;
