//! How sessions are related. A family is a session and its subagents at any depth; a fork starts its own.

use std::collections::{HashMap, HashSet};

use crate::dsh::Session;

/// Far above any real nesting. It only guards against a list whose parents form a loop.
const MAX_DEPTH: usize = 256;

#[derive(Default)]
pub struct Families {
    sessions: HashMap<String, Session>,
    subagents: HashMap<String, Vec<String>>,
}

impl Families {
    pub fn add(&mut self, session: Session) {
        if let Some(parent) = session
            .parent
            .clone()
            .filter(|_| session.is_subagent && self.get(&session.id).is_none())
        {
            self.subagents
                .entry(parent)
                .or_default()
                .push(session.id.clone());
        }
        self.sessions.entry(session.id.clone()).or_insert(session);
    }

    /// Forgets the sessions that dsh no longer lists.
    pub fn retain(&mut self, listed: &HashSet<&str>) {
        self.sessions.retain(|id, _| listed.contains(id.as_str()));
        self.subagents
            .values_mut()
            .for_each(|ids| ids.retain(|id| listed.contains(id.as_str())));
    }

    pub fn get(&self, id: &str) -> Option<&Session> {
        self.sessions.get(id)
    }

    pub fn root_of<'a>(&'a self, id: &'a str) -> &'a str {
        let parent = |id: &&str| {
            self.get(id)
                .filter(|session| session.is_subagent)?
                .parent
                .as_deref()
        };
        let known_parent =
            |id: &&'a str| parent(id).filter(|parent| self.sessions.contains_key(*parent));
        std::iter::successors(Some(id), known_parent)
            .take(MAX_DEPTH)
            .last()
            .unwrap_or(id)
    }

    /// The root first, and every parent before its subagents.
    pub fn members(&self, root: &str) -> Vec<&Session> {
        let mut members: Vec<_> = self.get(root).into_iter().collect();
        let mut at = 0;
        while let Some(member) = members.get(at) {
            let subagents = self.subagents.get(&member.id).into_iter().flatten();
            members.extend(
                subagents
                    .filter(|id| *id != root)
                    .filter_map(|id| self.get(id)),
            );
            at += 1;
        }
        members
    }

    /// The roots whose history a family may have inherited through forks, oldest first, and then its own.
    pub fn lineage(&self, root: &str) -> Vec<String> {
        let forked_from = |id: &&str| Some(self.root_of(self.get(id)?.parent.as_deref()?));
        let mut lineage: Vec<_> = std::iter::successors(Some(root), forked_from)
            .take(MAX_DEPTH)
            .map(str::to_owned)
            .collect();
        lineage.reverse();
        lineage
    }
}
