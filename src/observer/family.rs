//! How sessions are related. A family is a session and its subagents at any depth. A fork starts a
//! family of its own.

use std::{
    collections::{HashMap, HashSet},
    iter::successors,
};

use crate::model::{Session, SessionId};

/// Far above any real nesting. It only guards against a list whose parents form a loop.
const MAX_DEPTH: usize = 256;

#[derive(Default)]
pub struct Families {
    sessions: HashMap<SessionId, Session>,
    subagents: HashMap<SessionId, Vec<SessionId>>,
}

impl Families {
    pub fn add(&mut self, session: Session) {
        if self.contains(&session.id) {
            return;
        }
        if let Some(parent) = session.subagent_of() {
            self.subagents
                .entry(parent.clone())
                .or_default()
                .push(session.id.clone());
        }
        self.sessions.insert(session.id.clone(), session);
    }

    /// Forgets the sessions that dsh no longer lists.
    pub fn retain(&mut self, listed: &HashSet<&SessionId>) {
        self.sessions.retain(|id, _| listed.contains(id));
        for subagents in self.subagents.values_mut() {
            subagents.retain(|id| listed.contains(id));
        }
    }

    pub fn contains(&self, id: &SessionId) -> bool {
        self.sessions.contains_key(id)
    }

    pub fn root_of<'a>(&'a self, id: &'a SessionId) -> &'a SessionId {
        let known_parent = |id: &&SessionId| {
            self.sessions
                .get(*id)?
                .subagent_of()
                .filter(|parent| self.contains(parent))
        };
        successors(Some(id), known_parent)
            .take(MAX_DEPTH)
            .last()
            .unwrap_or(id)
    }

    /// The root first, and every parent before its subagents.
    pub fn members(&self, root: &SessionId) -> Vec<&Session> {
        let mut members = Vec::from_iter(self.sessions.get(root));
        let mut visited = 0;
        while let Some(member) = members.get(visited) {
            let subagents = self.subagents.get(&member.id).into_iter().flatten();
            members.extend(
                subagents
                    .filter(|id| *id != root)
                    .filter_map(|id| self.sessions.get(id)),
            );
            visited += 1;
        }
        members
    }

    /// The roots whose history a family may have inherited through forks, oldest first, and then
    /// its own.
    pub fn lineage(&self, root: &SessionId) -> Vec<SessionId> {
        let forked_from =
            |id: &&SessionId| Some(self.root_of(self.sessions.get(*id)?.parent.as_ref()?));
        let mut lineage: Vec<_> = successors(Some(root), forked_from)
            .take(MAX_DEPTH)
            .cloned()
            .collect();
        lineage.reverse();
        lineage
    }
}
