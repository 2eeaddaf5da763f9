//! What an op's caller should know, and did not ask for.

use super::Message;

#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    /// The folder's current session could not be used.
    RanInNewSession { why: Message },
    /// Its worktree holds something that is nowhere else. The note goes when the worktree does.
    WorktreeKept { obstacles: Message },
    /// One that is only shown, such as a finding of the watch on git.
    Remark(Message),
}

impl From<Note> for Message {
    fn from(note: Note) -> Self {
        match note {
            Note::RanInNewSession { why } => message!("note-ran-in-new-session", why),
            Note::WorktreeKept { obstacles } => message!("note-worktree-kept", obstacles),
            Note::Remark(message) => message,
        }
    }
}
