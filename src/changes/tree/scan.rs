//! Brings a tree up to date, and says what differs.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    time::{Instant, SystemTime},
};

use super::{Entry, Limits, TooWide, Tree, folders, reading};
use crate::{
    changes::{
        Store,
        disk::{Disk, Kind, Status, is_absence},
        ignore::{IGNORE_FILE, Ignoring, Rules},
        spelling::Spellings,
    },
    git_control::is_dot_git,
    lifecycle::files::{
        Identity, Span, Unstored, UnstoredKind, Version,
        ownership::{Difference, Origin},
    },
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    /// What the watcher reports, if there is one.
    Reported,
    /// Every file. The watcher misses a write through a mapping, or a hard link that came and went.
    Full,
    /// Also decides again what is left out. That looks like a change, so it is for when no writer
    /// is at work, and reports none.
    Fresh,
}

#[derive(Default)]
pub struct Scanned {
    pub differences: Vec<Difference>,
    /// Those of their paths that the watcher missed, and that may have changed before the last scan.
    pub unreported: HashSet<PathBuf>,
    /// A folder that has been closed to us.
    pub unreadable: Option<PathBuf>,
    /// There was nothing to compare with.
    pub is_first: bool,
    pub has_seen_all: bool,
    pub(super) touched: Vec<PathBuf>,
}

impl Scanned {
    pub fn needs_saving(&self) -> bool {
        self.is_first || !self.touched.is_empty()
    }
}

struct Scan<'a> {
    tree: &'a mut Tree,
    limits: &'a Limits,
    is_fresh: bool,
    deadline: Instant,
    disk: Disk,
    rules: Rules,
    /// What each path that was looked at had before.
    former: BTreeMap<PathBuf, Option<Entry>>,
    /// The folders that were left out. Found when first needed.
    left_out: Option<HashMap<Identity, Unstored>>,
    to_list: Vec<PathBuf>,
    listed: HashSet<PathBuf>,
    to_read: BTreeSet<PathBuf>,
    unreadable: Option<PathBuf>,
}

impl Tree {
    /// The caller keeps the store's blobs until the result is saved.
    pub fn scan(
        &mut self,
        depth: Depth,
        limits: &Limits,
        store: &Store,
    ) -> anyhow::Result<Scanned> {
        let (since, deadline) = (
            self.scanned_at.replace(SystemTime::now()),
            Instant::now() + limits.time,
        );
        let mut disk = Disk::default();
        let top = disk.status(&self.root)?;
        // To go on would be to report that nothing ever changes there.
        anyhow::ensure!(
            top.is_some() || !self.root.exists(),
            message!("cannot-read-path", path = self.root.display())
        );
        let is_same_top = top == self.top.as_ref().map(|entry| entry.status);
        let mut reported = self.reported().filter(|_| is_same_top);
        let has_seen_all = depth != Depth::Reported || reported.is_none();
        let mut suspects = BTreeSet::new();
        if has_seen_all {
            suspects = self.differing(reported.is_none());
            // What changed during that look is not the watcher's fault.
            reported = reported.and_then(|early| Some(&early | &self.reported()?));
        }
        suspects.extend(reported.iter().flatten().cloned());
        suspects.extend((!is_same_top).then(PathBuf::new));
        if depth == Depth::Fresh {
            suspects.extend(self.borderline());
        }
        let mut scanned = Scanned {
            is_first: since.is_none(),
            has_seen_all,
            ..Scanned::default()
        };
        if suspects.is_empty() {
            return Ok(scanned);
        }

        let mut scan = Scan {
            rules: Rules::of(&self.root),
            tree: self,
            limits,
            is_fresh: depth == Depth::Fresh || since.is_none(),
            deadline,
            disk,
            former: BTreeMap::new(),
            left_out: None,
            to_list: Vec::new(),
            listed: HashSet::new(),
            to_read: BTreeSet::new(),
            unreadable: None,
        };
        scan.walk(&suspects)?;
        scan.read_files(store)?;
        scan.former
            .retain(|path, former| former.as_ref() != scan.tree.entry(path));
        if let Some(since) = since.filter(|_| !scan.is_fresh) {
            scanned.differences = scan.differences(since);
        }
        if let Some(reported) = reported.filter(|_| has_seen_all) {
            let is_reported = |path: &Path| path.ancestors().any(|it| reported.contains(it));
            let unreported = scan.former.keys().filter(|path| !is_reported(path));
            scanned.unreported = unreported.map(|path| scan.tree.absolute(path)).collect();
        }
        scanned.unreadable = scan.unreadable;
        scanned.touched = scan.former.into_keys().collect();
        Ok(scanned)
    }
}

impl Scan<'_> {
    /// A folder is done before what is in it.
    fn walk(&mut self, suspects: &BTreeSet<PathBuf>) -> Result<(), TooWide> {
        let mut spellings = Spellings::default();
        for path in suspects {
            let absolute = self.tree.absolute(path);
            let is_to_do = |folder| self.tree.is_folder(folder) && !self.listed.contains(folder);
            if path.parent().is_none_or(is_to_do)
                && let Ok(status) = self.disk.status(&absolute)
            {
                let is_root = path.parent().is_none();
                let status =
                    status.filter(|_| is_root || spellings.is_exact(&absolute, &mut self.disk));
                self.examine(path, status)?;
            }
            while let Some(folder) = self.to_list.pop() {
                self.list(folder)?;
            }
        }
        Ok(())
    }

    /// A folder that cannot be read keeps what is known of its files.
    fn list(&mut self, folder: PathBuf) -> Result<(), TooWide> {
        self.tree.watch(&folder);
        let absolute = self.tree.absolute(&folder);
        let listing = match self.disk.list(&absolute) {
            Ok(listing) => listing,
            Err(error) if is_absence(&error) => Vec::new(),
            Err(_) => {
                self.leave_unread(&folder);
                return Ok(());
            }
        };
        let present: HashSet<_> = listing.iter().map(|(name, _)| name).collect();
        let gone = self
            .tree
            .names_in(&folder)
            .filter(|name| !present.contains(name));
        for path in Vec::from_iter(gone.map(|name| folder.join(name))) {
            self.set(&path, None);
        }
        for (name, status) in &listing {
            match status {
                Some(_) => self.examine(&folder.join(name), *status)?,
                None => self.unreadable = Some(absolute.clone()),
            }
        }
        self.listed.insert(folder);
        Ok(())
    }

    fn leave_unread(&mut self, folder: &Path) {
        let was_read = self
            .former_of(folder)
            .is_some_and(|it| it.version.is_folder());
        if was_read {
            self.unreadable = Some(self.tree.absolute(folder));
        } else if let Some(mut entry) = self.tree.entry(folder).cloned() {
            entry.version = Version::Unstored(entry.status.unstored(UnstoredKind::Folder));
            self.set(folder, Some(entry));
        }
    }

    fn examine(&mut self, path: &Path, status: Option<Status>) -> Result<(), TooWide> {
        if self.tree.totals.entries > self.limits.entries || Instant::now() > self.deadline {
            return Err(TooWide);
        }
        let Some(status) = status else {
            self.set(path, None);
            return Ok(());
        };
        let is_folder = status.kind == Kind::Folder;
        let is_settled =
            |it: &Entry| !(it.is_racy || self.is_fresh && it.version.unstored().is_some());
        if !is_folder
            && self
                .tree
                .entry(path)
                .is_some_and(|it| it.status == status && is_settled(it))
        {
            return Ok(());
        }
        let absolute = self.tree.absolute(path);
        if self.limits.private.contains(&absolute) {
            return Ok(());
        }
        let version = match is_folder {
            true => self.folder_version(path, &status),
            false => Version::Unstored(status.unstored(UnstoredKind::File)),
        };
        if version.is_folder() {
            self.to_list.push(path.to_owned());
        } else if status.can_be_stored() {
            self.to_read.insert(path.to_owned());
        }
        let entry = Entry {
            version,
            status,
            ignoring: self.rules.ignoring(&absolute, is_folder),
            is_racy: false,
        };
        self.set(path, Some(entry));
        Ok(())
    }

    /// While writers are at work, a folder stays looked into or left out, even if it is moved.
    fn folder_version(&mut self, path: &Path, status: &Status) -> Version {
        let open = Version::Folder { mode: status.mode };
        if path.parent().is_none() || !self.is_fresh && self.tree.is_folder(path) {
            return open;
        }
        if !self.is_fresh
            && let Some(known) = self.left_out().get(&status.identity)
        {
            return Version::Unstored(*known);
        }
        let is_too_deep = path.iter().count() > folders::MAX_DEPTH;
        let folder = self.tree.absolute(path);
        let kind = folders::left_out(&folder, &mut self.rules, self.limits.ignored_entries);
        let kind = kind.or(is_too_deep.then_some(UnstoredKind::Folder));
        kind.map_or(open, |kind| Version::Unstored(status.unstored(kind)))
    }

    fn left_out(&mut self) -> &HashMap<Identity, Unstored> {
        self.left_out.get_or_insert_with(|| {
            let entries = self.tree.entries().map(|(.., entry)| entry);
            let entries = entries.chain(self.former.values().flatten());
            let unstored = entries.filter_map(|entry| entry.version.unstored());
            // An inode's number alone is soon given to another folder.
            let is_known_folder =
                |it: &Unstored| it.kind != UnstoredKind::File && it.identity.born != 0;
            unstored
                .filter(is_known_folder)
                .map(|it| (it.identity, it))
                .collect()
        })
    }

    fn former_of(&self, path: &Path) -> Option<&Entry> {
        self.former
            .get(path)
            .map_or(self.tree.entry(path), Option::as_ref)
    }

    /// What was in a folder goes with it.
    fn set(&mut self, path: &Path, entry: Option<Entry>) {
        if !entry.as_ref().is_some_and(|it| it.version.is_folder()) {
            for inner in Vec::from_iter(self.tree.names_in(path).map(|name| path.join(name))) {
                self.set(&inner, None);
            }
        }
        let former = self.tree.replace(path, entry);
        self.former.entry(path.to_owned()).or_insert(former);
    }

    fn read_files(&mut self, store: &Store) -> anyhow::Result<()> {
        let mut paths = std::mem::take(&mut self.to_read);
        if !self.is_fresh {
            // A file that was not stored is known again only as long as it stays so.
            let formers = self.former.values().flatten().filter(|it| !it.is_racy);
            let unstored: HashSet<_> = formers.filter_map(|it| it.version.unstored()).collect();
            let is_known = |it: &Entry| {
                it.version
                    .unstored()
                    .is_some_and(|it| unstored.contains(&it))
            };
            paths.retain(|path| !self.tree.entry(path).is_some_and(is_known));
        }
        reading::store_files(self.tree, paths, self.limits, self.deadline, store)
    }

    fn differences(&mut self, since: SystemTime) -> Vec<Difference> {
        let Self {
            tree,
            former,
            rules,
            ..
        } = self;
        let identity = |entry: Option<&Entry>| entry.map(|it| it.status.identity);
        let (mut vacated, mut arrived) = (HashMap::new(), HashSet::new());
        for (path, old) in former.iter() {
            let new = identity(tree.entry(path));
            if new != identity(old.as_ref()) {
                vacated.extend(old.iter().map(|old| (old.status.identity, (path, old))));
                arrived.extend(new);
            }
        }
        // What is new may be all that is left of it, as after `gzip`.
        let is_irreplaceable = |(path, old): &(&PathBuf, &Entry)| {
            let kind = old.version.unstored().map(|it| it.kind);
            let is_data =
                old.status.kind != Kind::Other && !path.file_name().is_some_and(is_dot_git);
            is_data
                && matches!(kind, Some(UnstoredKind::File | UnstoredKind::Folder))
                && tree.entry(path).is_none()
        };
        let has_lost_data = vacated
            .iter()
            .any(|(identity, it)| !arrived.contains(identity) && is_irreplaceable(it));
        let have_rules_changed = former.keys().any(|path| path.ends_with(IGNORE_FILE));

        let mut differences = Vec::new();
        for (path, old) in former.iter() {
            let (old, new) = (old.as_ref(), tree.entry(path));
            let [before, after] = [old, new].map(|it| it.map_or(Version::Absent, |it| it.version));
            let span = Span { before, after };
            let is_same_status = old.map(|it| it.status) == new.map(|it| it.status);
            if span.is_empty() || span.has_unstored() && is_same_status {
                continue;
            }
            let arrival = new.filter(|_| identity(new) != identity(old));
            let source = arrival.and_then(|it| vacated.get(&it.status.identity));
            let origin = match source {
                Some((_, was)) if was.version.unstored().is_some() && was.version != after => {
                    Origin::Unrecorded
                }
                Some((source, _)) => Origin::Moved(tree.absolute(source)),
                None if arrival.is_some_and(|it| it.status.is_older_than(since)) => {
                    Origin::Unrecorded
                }
                None if has_lost_data && old.is_none() && after.is_listed() => Origin::Unrecorded,
                None => Origin::Here,
            };
            let path = tree.absolute(path);
            let was = old.map(|it| it.ignoring);
            let is_ignored = match new {
                Some(new) => {
                    new.ignoring == Ignoring::Ignored
                        || have_rules_changed && was == Some(Ignoring::Ignored)
                }
                None if was == Some(Ignoring::Plain) => rules.ignores(&path, before.is_folder()),
                None => was == Some(Ignoring::Ignored),
            };
            differences.push(Difference {
                path,
                span,
                // A secret stays out of the patch under its new name too.
                is_ignored: is_ignored
                    || source.is_some_and(|(_, was)| was.ignoring == Ignoring::Ignored),
                origin,
                has_moved_away: identity(old).is_some_and(|it| arrived.contains(&it)),
            });
        }
        differences
    }
}
