//! What an op changed in its project's files.

use super::{FileStatus, Message, Standing};

records! {
    pub struct Changes {
        /// The first 1,000; the diff has all of them.
        pub files: Vec<ChangedFile>,
        pub file_count: usize,
        /// Whether these are all of the op's changes, and nobody else's.
        pub complete: bool,
        /// Why not, if not.
        pub detail: Option<Message>,
        pub state: Standing,
    }

    pub struct ChangedFile {
        /// From the project's root.
        pub path: String,
        pub status: FileStatus,
        /// Lines; null for a binary file.
        pub added: Option<u32>,
        pub deleted: Option<u32>,
    }
}
