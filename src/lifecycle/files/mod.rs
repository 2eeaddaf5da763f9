//! The rules on files: whose a change is, what an op's changes add up to, and what an undo does.

pub mod fold;
pub mod ownership;
pub mod plan;
pub mod renames;
#[cfg(test)]
mod tests;
mod version;

pub use self::version::{BlobId, Identity, MergeText, Span, Unstored, UnstoredKind, Version};
