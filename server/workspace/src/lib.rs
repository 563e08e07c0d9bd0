//! Files, searches, symbols and processes of a workspace.
