//! The real binary, driven as users and editors drive it.
