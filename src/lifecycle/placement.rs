//! Which session a task runs in. Each folder has a current session, which `continue` uses.

use crate::model::SessionChoice;

/// What became of the folder's current session.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Current {
    Usable,
    /// There is none, or it is archived, deleted or has moved to another folder.
    Gone,
    /// dsh cannot read it, or refuses to work in it.
    Broken,
    /// Another dsh process is its writer.
    Held,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    Resume,
    /// In a new session, which becomes the folder's current one.
    Replace,
    /// In a new session, leaving the current one alone.
    Beside,
}

pub fn place(choice: SessionChoice, current: Current) -> Placement {
    match (choice, current) {
        (SessionChoice::Continue, Current::Usable) => Placement::Resume,
        (SessionChoice::Continue, Current::Gone | Current::Broken) | (SessionChoice::New, _) => {
            Placement::Replace
        }
        // A session that is held stays current, for when the other process lets go.
        (SessionChoice::Continue, Current::Held) | (SessionChoice::OneOff, _) => Placement::Beside,
    }
}
