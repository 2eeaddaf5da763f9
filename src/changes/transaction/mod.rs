//! Makes many changes to files as one: all of them, or none, through a kill and a full disk.
//!
//! New contents are first written under spare names, which is all that needs room. Then come only
//! renames and empty folders, which can each be reversed. What is replaced keeps a spare name until
//! the store has recorded the move. A journal says how to finish, or how to go back.

mod journal;
mod renamer;
mod script;

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
};

use anyhow::Context;

pub(super) use self::script::write_new;
use self::{
    journal::{Journal, Phase},
    script::Script,
};
use super::{Present, Store, store::Tables};
use crate::{
    config::DataDir,
    lifecycle::files::{
        ownership::WriterId,
        plan::{Plan, Spans},
    },
    text,
};

const MAX_LIST_CHARS: usize = 2000;

/// The path has changed since it was looked at.
#[derive(Debug, thiserror::Error)]
#[error("{}", message!("undo-conflict", paths = .0.display()))]
pub struct Disturbed(pub PathBuf);

/// Another program has these open.
#[derive(Debug, thiserror::Error)]
#[error("{}", message!("undo-files-in-use", paths = listed(.0)))]
pub struct InUse(pub Vec<PathBuf>);

/// For a message, on one line.
pub fn listed(paths: &[impl AsRef<Path>]) -> String {
    let paths = Vec::from_iter(paths.iter().map(|path| path.as_ref().to_string_lossy()));
    text::cut(&paths.join(", "), MAX_LIST_CHARS)
}

pub struct Transaction {
    script: Script,
}

impl Transaction {
    /// `present` has found each span's `before`. The move counts as done once the store has the
    /// writer `id`.
    pub fn new(id: WriterId, spans: &Spans, present: Present) -> Self {
        Self {
            script: Script::new(id, spans, &present.statuses),
        }
    }

    /// Every path that it writes, spare names included.
    pub fn paths(&self) -> HashSet<PathBuf> {
        self.script.paths().map(Path::to_owned).collect()
    }

    /// `record` saves the writer, and whatever else is true once the move is done.
    pub fn run(
        self,
        data: &DataDir,
        store: &Store,
        record: impl FnOnce(Tables) -> rusqlite::Result<()>,
    ) -> anyhow::Result<()> {
        self.script.ensure_movable()?;
        // What is about to be replaced must be on the disk in the store first.
        store.sync()?;
        let mut journal = Journal::create(data, self.script)?;
        let done = (|| {
            journal.script.stage(store)?;
            journal.enter(Phase::Swapping)?;
            journal.script.swap()?;
            store.write(record)
        })();
        if let Err(error) = &done {
            tracing::debug!("putting files back after a failed move: {error:#}");
        }
        conclude(journal, done.is_ok(), store)?;
        done.with_context(|| message!("move-failed"))
    }

    /// Completes or reverses every move that was cut short. Returns those that stay half done.
    pub fn recover(data: &DataDir, store: &Store) -> anyhow::Result<Vec<Unrecovered>> {
        let _blobs = store.keep_blobs();
        let mut unrecovered = Vec::new();
        for journal in Journal::all(data)? {
            let paths = journal.script.paths().map(Path::to_owned).collect();
            // The store forgets old writers, and a leftover may outlast that.
            let is_done = journal.phase() == Phase::Done
                || store.read(|tables| tables.has_writer(journal.script.id))?;
            let recovered = conclude(journal, is_done, store);
            if let Err(error) = recovered.with_context(|| message!("move-not-recovered")) {
                unrecovered.push(Unrecovered { paths, error });
            }
        }
        Ok(unrecovered)
    }
}

pub struct Unrecovered {
    paths: HashSet<PathBuf>,
    pub error: anyhow::Error,
}

impl Unrecovered {
    pub fn touches(&self, plan: &Plan) -> bool {
        let mut planned = plan.total.keys().chain(&plan.conflicts);
        planned.any(|path| self.paths.contains(path))
    }
}

/// Fails only if the files stay half moved. Spare files that are left are in nobody's way.
fn conclude(mut journal: Journal, is_done: bool, store: &Store) -> anyhow::Result<()> {
    if !is_done && journal.phase() == Phase::Swapping {
        journal.script.swap_back(store).with_context(|| {
            let paths = listed(&journal.script.displaced());
            message!("move-not-rolled-back", paths)
        })?;
        journal.enter(Phase::Staging)?;
    }
    if let Err(error) = tidy_up(journal, is_done) {
        tracing::warn!("cannot tidy up after moving files, and will try again: {error}");
    }
    Ok(())
}

fn tidy_up(mut journal: Journal, is_done: bool) -> io::Result<()> {
    if is_done {
        journal.enter(Phase::Done)?;
        journal.script.finish()?;
    } else {
        journal.script.discard()?;
    }
    journal.remove()
}
