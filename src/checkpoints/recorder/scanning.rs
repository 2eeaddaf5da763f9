//! One scan of one project, with its differences given to their writers.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    time::Instant,
};

use super::{
    Recorder,
    claims::{Held, Phase},
};
use crate::{
    changes::{
        Depth, Limits, Scanned, TooWide, Tree,
        store::{Gap, NewEdit, Role, Writer},
    },
    config::user_home,
    lifecycle::files::ownership::{Claim, Difference, Origin, Share, shares},
    model::Doubt,
    platform::sandboxes::{self, Activity},
};

pub struct Project {
    pub root: PathBuf,
    pub tree: Option<Tree>,
    pub used_at: Instant,
    is_too_wide: bool,
    /// For each turn, the last command that has ended since every file was looked at.
    unverified: Vec<Writer>,
    /// At the last scan, by the folders of jobs.
    activity: HashMap<PathBuf, Activity>,
}

impl Project {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            tree: None,
            used_at: Instant::now(),
            is_too_wide: false,
            unverified: Vec::new(),
            activity: HashMap::new(),
        }
    }

    /// As it does a session's folder that lies in its dependencies or its build output.
    pub fn leaves_out(&self, folder: &Path) -> bool {
        let inside = folder.strip_prefix(&self.root).unwrap_or(folder);
        let is_closed = |tree: &Tree| !tree.is_folder(inside);
        folder != self.root && self.tree.as_ref().is_some_and(is_closed)
    }

    pub fn note_end_of(&mut self, writer: &Writer) {
        let is_alike = |it: &Writer| (&it.session_id, it.turn) == (&writer.session_id, writer.turn);
        self.unverified.retain(|it| !is_alike(it));
        self.unverified.push(writer.clone());
    }

    /// Returns the folders whose jobs have slept since the last time.
    pub fn note_activity(&mut self, job_folders: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let earlier = std::mem::take(&mut self.activity);
        let mut slept = BTreeSet::new();
        for folder in job_folders
            .iter()
            .filter(|it| it.starts_with(&self.root) || self.root.starts_with(it))
        {
            let Some(now) = sandboxes::activity(folder) else {
                continue;
            };
            if earlier
                .get(folder)
                .is_some_and(|then| now.has_slept_since(then))
            {
                slept.insert(folder.clone());
            }
            self.activity.insert(folder.clone(), now);
        }
        slept
    }
}

/// Its keys and all the rest of a home are nothing to copy for a question.
fn holds_too_much(root: &Path, limits: &Limits) -> bool {
    let home = user_home();
    let home = dunce::canonicalize(&home).unwrap_or(home);
    root.parent().is_none() || home.starts_with(root) || limits.private.iter().any(|it| it == root)
}

impl Recorder {
    /// If it fails, the project's writers are marked for that.
    pub(super) fn scan(&self, project: &mut Project, depth: Depth) -> anyhow::Result<()> {
        let outcome = self.scan_and_save(project, depth);
        let is_too_wide = outcome.as_ref().is_err_and(|error| error.is::<TooWide>());
        if is_too_wide && !project.is_too_wide {
            // A later scan must not compare with what was there before this one.
            let _ = self.store.write(|tables| tables.remove_tree(&project.root));
        }
        let mut has_writers = false;
        for held in self.claims.lock().all_in(&project.root) {
            let is_at_work = held.phase != Phase::Starting;
            has_writers |= is_at_work;
            held.is_blind = outcome.is_err() && !is_too_wide;
            if is_too_wide {
                held.writer.tree = None;
            }
            let gap = match &outcome {
                Ok(gap) => gap.clone(),
                Err(_) => is_too_wide.then_some(Gap::TooWide),
            };
            held.writer.gap = held.writer.gap.take().or(gap.filter(|_| is_at_work));
            if held.phase == Phase::Unscanned && !held.is_blind {
                held.phase = Phase::Unsaved;
            }
        }
        // What a command has just made may be a folder that a new scan leaves out.
        project.is_too_wide = is_too_wide && !has_writers;
        if let Err(error) = &outcome
            && !is_too_wide
        {
            tracing::warn!(
                "cannot take a checkpoint of {}: {error:#}",
                project.root.display()
            );
        }
        outcome.map(drop)
    }

    /// Returns what the scan may have missed.
    fn scan_and_save(&self, project: &mut Project, depth: Depth) -> anyhow::Result<Option<Gap>> {
        let (store, root) = (&self.store, project.root.clone());
        let limits = (self.limits)();
        if project.is_too_wide || project.tree.is_none() && holds_too_much(&root, &limits) {
            return Err(TooWide.into());
        }
        let _blobs = store.keep_blobs();
        let mut tree = project
            .tree
            .take()
            .map_or_else(|| Tree::load(&root, store), Ok)?;
        let reaching = self.claims.lock().reaching(&root);
        let has_writers = reaching.iter().any(|held| held.is_in(&root));
        let depth = match depth {
            Depth::Fresh if has_writers || !project.unverified.is_empty() => Depth::Full,
            _ => depth,
        };
        let scanned = tree.scan(depth, &limits, store)?;
        let job_folders = self.claims.lock().job_folders();
        let slept = project.note_activity(&job_folders);
        let edits = attribute(&scanned, &reaching, &slept, project);
        if scanned.needs_saving() {
            store.write(|tables| {
                tree.save(&scanned, tables)?;
                let mut saved = Vec::new();
                for (writer, path, edit) in &edits {
                    if !saved.contains(&writer.id) {
                        let is_open = reaching.iter().any(|held| held.writer.id == writer.id);
                        tables.save_writer(writer, is_open)?;
                        saved.push(writer.id);
                    }
                    tables.add_edit(writer.id, path, edit)?;
                }
                Ok(())
            })?;
        }
        if scanned.has_seen_all {
            project.unverified.clear();
        }
        project.tree = Some(tree);
        project.used_at = Instant::now();
        let unreadable = scanned
            .unreadable
            .map(|it| Gap::Unreadable(it.display().to_string()));
        Ok(unreadable.or(scanned.is_first.then_some(Gap::NotStored)))
    }
}

fn attribute<'a>(
    scanned: &'a Scanned,
    reaching: &'a [Held],
    slept: &BTreeSet<PathBuf>,
    project: &'a Project,
) -> Vec<(&'a Writer, &'a Path, NewEdit)> {
    let claim = |held: &'a Held| Claim {
        writer: held.writer.id,
        reach: &held.reach,
        is_blind: held.is_blind && held.is_in(&project.root),
        has_slept: held.writer.role == Role::Job
            && !held.writer.has_full_access
            && slept.contains(&held.writer.folder),
    };
    let claims = Vec::from_iter(reaching.iter().map(claim));
    // Another project's writer has that project's scan for its record.
    let own = |id| {
        reaching
            .iter()
            .find(|held| held.writer.id == id && held.is_in(&project.root))
    };

    let mut edits = Vec::new();
    for difference in &scanned.differences {
        let Difference {
            path,
            span,
            is_ignored,
            origin,
            ..
        } = difference;
        let moved_from = || match origin {
            Origin::Moved(source) => Some(source.into()),
            _ => None,
        };
        let edit = |doubt, rivals| NewEdit {
            doubt,
            rivals,
            moved_from: moved_from(),
            ..NewEdit::certain(*span, *is_ignored)
        };
        let is_unreported = scanned.unreported.contains(path);
        let unobserved = is_unreported.then_some(Doubt::Unobserved);
        for Share {
            writer,
            doubt,
            rivals,
        } in shares(difference, &claims)
        {
            let edit = edit(unobserved.or(doubt), rivals);
            edits.extend(own(writer).map(|held| (&held.writer, path.as_path(), edit)));
        }
        let earlier = project.unverified.iter().filter(|_| is_unreported);
        for writer in earlier.filter(|it| it.has_full_access || path.starts_with(&it.folder)) {
            edits.push((writer, path.as_path(), edit(unobserved, Vec::new())));
        }
    }
    edits
}
