//! Pinion's core: conversations, tools, permissions and tasks.
