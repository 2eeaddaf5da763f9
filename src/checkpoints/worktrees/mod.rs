//! The copies that ops work in. A copy is one unit, whichever of its ops is named.
//!
//! | Part | Does |
//! |---|---|
//! | `making` | Fills one, with its dependencies and repositories |
//! | `pending` | Says what an apply would do |
//! | `landing` | Brings its commits home, makes a branch of it, and removes it |
//! | `resolving` | Brings the project's changes into it |
//! | `keeping` | Finds, lists and tidies them, in turn with the ops and moves that use them |

mod contents;
mod copy;
mod keeping;
mod landing;
mod making;
mod pending;
mod resolving;
mod users_work;

#[cfg(all(test, unix))]
pub use self::making::Origin;
pub use self::{contents::Contents, copy::Worktree};
