//! A file tool names what it writes, so only those paths are read, before it and after.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use super::{
    Recorder,
    claims::{Held, Phase},
};
use crate::{
    changes::{
        Present, Rules, real_path,
        store::{Gap, NewEdit, Writer},
    },
    lifecycle::files::{Span, Version, ownership::Reach, plan::Files},
    model::Doubt,
};

impl Recorder {
    pub fn begin_file_tool(&self, writer: Writer, named: &[PathBuf]) {
        let mut paths = BTreeSet::new();
        for file in named.iter().filter_map(|path| real_path(path)) {
            let missing = file.ancestors().skip(1).take_while(|it| !it.exists());
            paths.extend(missing.map(PathBuf::from));
            paths.insert(file);
        }
        let mut held = Held::new(writer.clone(), Phase::Active);
        held.reach = Arc::new(Reach::Paths(paths.iter().cloned().collect()));
        self.at_boundary(&held.reach.clone(), |_| self.claims.lock().add(held));
        if let Err(error) = self.save_before(&writer, &paths) {
            tracing::warn!("cannot take a checkpoint: {error:#}");
            self.change(writer.id, |held| held.writer.gap = Some(Gap::NotStored));
        }
    }

    /// As edits that change nothing, so that what was there is kept through a kill.
    fn save_before(&self, writer: &Writer, paths: &BTreeSet<PathBuf>) -> anyhow::Result<()> {
        let _blobs = self.store.keep_blobs();
        let mut present = Present::new(&self.store);
        let mut edits = Vec::new();
        for path in paths {
            let before = present.version(path, None)?;
            // Otherwise it would look new, or as if it had never been written.
            let is_seen = before != Version::Absent || !path.exists();
            anyhow::ensure!(is_seen, message!("cannot-read-path", path = path.display()));
            edits.push((
                path,
                NewEdit::certain(
                    Span {
                        before,
                        after: before,
                    },
                    false,
                ),
            ));
        }
        self.store.write(|tables| {
            tables.save_writer(writer, true)?;
            edits
                .iter()
                .try_for_each(|(path, edit)| tables.add_edit(writer.id, path, edit).map(drop))
        })
    }

    /// Returns what is left to do for the writer.
    pub(super) fn record_file_tool(&self, writer: &Writer, doubt: Option<Doubt>) -> Phase {
        match self.save_after(writer, doubt) {
            Ok(()) => Phase::Unsaved,
            Err(_) => {
                // By the time that it can be read, the file may have been moved.
                self.change(writer.id, |held| held.writer.gap = Some(Gap::NotStored));
                Phase::Unscanned
            }
        }
    }

    fn save_after(&self, writer: &Writer, doubt: Option<Doubt>) -> anyhow::Result<()> {
        let _blobs = self.store.keep_blobs();
        let mut present = Present::new(&self.store);
        let mut edits = self.store.read(|tables| tables.edits_by(writer.id))?;
        for stored in &mut edits {
            let (path, edit) = (&stored.path, &mut stored.edit);
            let is_inside = path.starts_with(&writer.project);
            let folder = if is_inside {
                &writer.project
            } else {
                path.parent().unwrap_or(path)
            };
            edit.after = present.version(path, edit.before.unstored())?;
            edit.is_ignored = Rules::of(folder).ignores(path, edit.after.is_folder());
            edit.doubt = doubt;
        }
        edits.retain(|stored| !stored.edit.span().is_empty());
        self.store.write(|tables| {
            tables.remove_edits_by(writer.id)?;
            tables.save_writer(writer, false)?;
            edits
                .iter()
                .try_for_each(|it| tables.add_edit(writer.id, &it.path, &it.edit).map(drop))
        })
    }
}
