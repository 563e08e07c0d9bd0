//! A session's changes under review: the proposal, what its shadow holds, and edits that were
//! written unreviewed.
//!
//! `guard` has the state, and each other file one part of what can be done with it while it is
//! locked.

mod checks;
mod decide;
mod describe;
mod guard;
mod held;
mod mounted_shadow;
mod shadow;

pub(crate) use self::describe::quote_hunk;
pub(crate) use self::guard::ReviewGuard;
pub(super) use self::guard::{ReviewState, release_pending_edits};
pub(crate) use self::shadow::{ShadowEntrance, ShadowRequest, ShadowVisit, shadow_support};
