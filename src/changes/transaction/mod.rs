//! Makes many changes to files as one: all of them, or none, through a kill and a full disk.
//!
//! New contents are first written under spare names, which is all that needs room. Then come only
//! renames and empty folders, which can each be reversed. What is replaced keeps a spare name until
//! the store has recorded the move. A journal says how to finish, or how to go back.

mod journal;
mod script;

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
};

use anyhow::Context;

pub(super) use self::script::write_new;
use self::{journal::Journal, script::Script};
use super::{Present, Store, store::Tables};
use crate::{
    config::DataDir,
    lifecycle::files::{ownership::WriterId, plan::Spans},
};

/// The path has changed since it was looked at.
#[derive(Debug, thiserror::Error)]
#[error("{}", message!("undo-conflict", paths = .0.display()))]
pub struct Disturbed(pub PathBuf);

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
        // What is about to be replaced must be on the disk in the store first.
        store.sync()?;
        let mut journal = Journal::create(data, self.script)?;
        let done = (|| {
            journal.script.stage(store)?;
            journal.set_swapping(true)?;
            journal.script.swap()?;
            store.write(record)
        })();
        match done {
            Ok(()) => {
                if let Err(error) = finish(journal) {
                    tracing::warn!(
                        "cannot tidy up after moving files, and will try again: {error}"
                    );
                }
                Ok(())
            }
            Err(error) => match roll_back(journal, store) {
                Ok(()) => Err(error.context(message!("move-failed"))),
                Err(cause) => Err(error.context(message!("move-not-rolled-back", cause))),
            },
        }
    }

    /// Completes or reverses every move that was cut short. Returns those for which that failed.
    pub fn recover(data: &DataDir, store: &Store) -> anyhow::Result<Vec<Unrecovered>> {
        let _blobs = store.keep_blobs();
        let mut unrecovered = Vec::new();
        for journal in Journal::all(data)? {
            let (id, paths) = (
                journal.script.id,
                journal.script.paths().map(Path::to_owned).collect(),
            );
            let recovered = match store.read(|tables| tables.has_writer(id))? {
                true => finish(journal),
                false => roll_back(journal, store),
            };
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
    pub fn touches(&self, spans: &Spans) -> bool {
        spans.keys().any(|path| self.paths.contains(path))
    }
}

fn finish(journal: Journal) -> io::Result<()> {
    journal.script.finish()?;
    journal.remove()
}

fn roll_back(mut journal: Journal, store: &Store) -> io::Result<()> {
    if journal.is_swapping() {
        journal.script.swap_back(store)?;
        journal.set_swapping(false)?;
    }
    journal.script.discard()?;
    journal.remove()
}
