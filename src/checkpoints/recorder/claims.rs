//! The writers that are at work, or whose work is not recorded yet.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    changes::{
        HeadLogs,
        store::{Role, Writer},
    },
    lifecycle::files::ownership::{Reach, WriterId},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// It waits for the scan before it.
    Starting,
    Active,
    /// It has ended, and the scan after it is still to be made.
    Unscanned,
    /// Only its own row is still to be written.
    Unsaved,
}

#[derive(Clone)]
pub struct Held {
    pub writer: Writer,
    pub reach: Arc<Reach>,
    pub phase: Phase,
    /// The last scan of its tree has failed.
    pub is_blind: bool,
    pub head_logs: HeadLogs,
}

impl Held {
    pub fn new(writer: Writer, phase: Phase) -> Self {
        let reach = match writer.role {
            Role::Command if writer.has_full_access => Reach::Command(writer.project.clone()),
            Role::Job if writer.has_full_access => Reach::Job(writer.project.clone()),
            Role::Command | Role::WholeOp => Reach::Command(writer.folder.clone()),
            Role::Job => Reach::Job(writer.folder.clone()),
            _ => Reach::Paths(HashSet::new()),
        };
        Self {
            writer,
            reach: Arc::new(reach),
            phase,
            is_blind: false,
            head_logs: HeadLogs::default(),
        }
    }

    pub fn successor(&self, next: Writer) -> Self {
        let writer = Writer {
            tree: self.writer.tree.clone(),
            gap: self.writer.gap.clone(),
            ..next
        };
        Self {
            is_blind: self.is_blind,
            head_logs: self.head_logs.renewed(),
            ..Self::new(writer, Phase::Active)
        }
    }

    pub fn is_in(&self, root: &Path) -> bool {
        self.phase != Phase::Unsaved && self.writer.tree.as_deref() == Some(root)
    }
}

#[derive(Default)]
pub struct Claims(Vec<Held>);

impl Claims {
    pub fn add(&mut self, held: Held) {
        self.0.push(held);
    }

    pub fn remove(&mut self, id: WriterId) {
        self.0.retain(|held| held.writer.id != id);
    }

    pub fn get(&self, id: WriterId) -> Option<&Held> {
        self.0.iter().find(|held| held.writer.id == id)
    }

    pub fn get_mut(&mut self, id: WriterId) -> Option<&mut Held> {
        self.0.iter_mut().find(|held| held.writer.id == id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Held> {
        self.0.iter()
    }

    pub fn in_phase(&self, phase: Phase) -> Vec<Held> {
        self.iter()
            .filter(|held| held.phase == phase)
            .cloned()
            .collect()
    }

    pub fn any_in(&self, root: &Path) -> bool {
        self.iter().any(|held| held.is_in(root))
    }

    pub fn all_in(&mut self, root: &Path) -> impl Iterator<Item = &mut Held> {
        self.0.iter_mut().filter(move |held| held.is_in(root))
    }

    /// The roots of the trees that have a writer and that `reach` enters.
    pub fn roots_in(&self, reach: &Reach) -> BTreeSet<PathBuf> {
        let at_work = self.iter().filter(|held| held.phase != Phase::Unsaved);
        let roots = at_work.filter_map(|held| held.writer.tree.clone());
        roots.filter(|root| reach.enters(root)).collect()
    }

    /// Those that could have written in a tree since its last scan.
    pub fn reaching(&self, root: &Path) -> Vec<Held> {
        let reaches = |held: &&Held| match held.phase {
            Phase::Active => held.reach.enters(root),
            Phase::Unscanned => held.is_in(root),
            Phase::Starting | Phase::Unsaved => false,
        };
        self.iter().filter(reaches).cloned().collect()
    }

    /// Where jobs run in the sandbox.
    pub fn job_folders(&self) -> BTreeSet<PathBuf> {
        let jobs = self.iter().map(|held| &held.writer);
        let jobs = jobs.filter(|it| it.role == Role::Job && !it.has_full_access);
        jobs.map(|job| job.folder.clone()).collect()
    }
}
