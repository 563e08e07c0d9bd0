//! Finding files and text through all three layers of a view. Results are sorted and bounded.

mod error;
mod glob;
mod grep;
mod index;
mod list;
mod ngram_filter;
mod pattern;
mod required;
mod results;
mod scope;
#[cfg(test)]
mod tests;

pub use error::SearchError;
pub use glob::{glob, similar_names};
pub use grep::grep;
pub use index::SearchIndex;
pub use list::list_dir;
pub use pattern::{Glob, split_glob};
pub use scope::SearchScope;
