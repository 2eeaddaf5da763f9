//! A repository of a project, and its mirror in a copy.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use gix::{
    ObjectId, Repository,
    bstr::{BString, ByteSlice},
    refs::{
        file::log,
        transaction::{PreviousValue, RefEdit},
    },
};
use serde::{Deserialize, Serialize};

use super::transfer::transfer;
use crate::{
    changes::{below, repository},
    platform::stamp::read_regular,
};

const SHARED_REFS: [&str; 3] = ["refs/heads/", "refs/tags/", "refs/remotes/"];
const STASH: &str = "refs/stash";
const MAX_LOG_BYTES: u64 = 16 << 20;

/// What is remembered of a mirror. The store keeps it as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Mirror {
    /// From the root of the project or the copy.
    pub path: PathBuf,
    /// The folder that it names for the project's objects, if the project has a repository.
    pub borrows: Option<PathBuf>,
    /// The project's commit that the copy's branch begins at.
    pub start: Option<String>,
    /// A later one whose files a resolve has brought in, where the branch could not move along.
    pub taken_in: Option<String>,
    /// What the refs that it was given point to.
    pub given: BTreeSet<String>,
}

pub type Refs = BTreeMap<BString, ObjectId>;

pub struct Pair {
    /// `None` if the project has no repository there.
    pub project: Option<Repository>,
    pub copy: Repository,
    pub mirror: Mirror,
}

impl Pair {
    /// `None` if the agent has deleted the mirror.
    pub fn open(project: &Path, root: &Path, mirror: &Mirror) -> anyhow::Result<Option<Self>> {
        let folder = below(root, &mirror.path).join(".git");
        if fs::symlink_metadata(&folder).is_err() {
            return Ok(None);
        }
        ensure!(
            is_self_contained(&folder, mirror),
            message!("worktree-repository-odd", folder = folder.display())
        );
        Ok(Some(Self {
            project: repository::open(&below(project, &mirror.path)),
            copy: gix::open_opts(&folder, gix::open::Options::isolated())?,
            mirror: mirror.clone(),
        }))
    }

    /// What the agent has committed, tagged or stashed, by names below `refs/`.
    pub fn own_refs(&self) -> anyhow::Result<Refs> {
        let mut own = Refs::new();
        for (name, id) in refs_of(&self.copy)? {
            let short = name.strip_prefix(b"refs/").unwrap_or(&name);
            if name != STASH && !short.starts_with(b"remotes/") {
                own.insert(short.into(), id);
            }
        }
        for (number, id) in self.stashes().into_iter().enumerate() {
            own.insert(format!("stash/{number}").into(), id);
        }
        if let Ok(head) = self.copy.head()
            && head.is_detached()
            && let Some(id) = head.id()
        {
            own.insert("detached".into(), id.detach());
        }
        // Of a copy that an earlier release made, nothing is known of what it was given.
        let is_projects = |id: &ObjectId| match (&self.project, &self.mirror.start) {
            (Some(project), None) => project.has_object(id),
            _ => self.mirror.given.contains(&id.to_string()),
        };
        own.retain(|_, id| !is_projects(id));
        Ok(own)
    }

    /// The oldest first, so that each keeps its number.
    pub fn stashes(&self) -> Vec<ObjectId> {
        let file = self.copy.git_dir().join("logs").join(STASH);
        let lines = read_regular(&file, MAX_LOG_BYTES).unwrap_or_default();
        let entries = log::iter::forward(&lines).flatten();
        entries.map(|entry| entry.new_oid()).collect()
    }

    /// Those of [`Self::own_refs`] that the project lacks, by their whole names there.
    pub fn unlanded(&self, namespace: &str) -> anyhow::Result<Refs> {
        let landed = self.project.as_ref().map(refs_of).transpose()?;
        let landed = landed.unwrap_or_default();
        let mut unlanded = Refs::new();
        for (name, id) in self.own_refs()? {
            let is_there = |(name, known): (&BString, &ObjectId)| {
                *known == id && name.starts_with(namespace.as_bytes())
            };
            if landed.iter().any(is_there) {
                continue;
            }
            let mut whole = BString::from([namespace.as_bytes(), &name].concat());
            // What has landed earlier is never overwritten.
            if landed.contains_key(&whole) {
                whole.extend(format!("-{}", id.to_hex_with_len(7)).bytes());
            }
            unlanded.insert(whole, id);
        }
        Ok(unlanded)
    }

    pub fn land(&self, refs: &Refs) -> anyhow::Result<()> {
        if refs.is_empty() {
            return Ok(());
        }
        let project = self.project()?;
        for id in refs.values() {
            transfer(&self.copy, project, *id)?;
        }
        set_refs(project, refs, PreviousValue::MustNotExist)
    }

    pub fn is_ancestor(&self, earlier: ObjectId, later: ObjectId) -> bool {
        let common = self.copy.merge_base(earlier, later).ok().flatten();
        common.is_some_and(|common| common == earlier)
    }

    pub fn project(&self) -> anyhow::Result<&Repository> {
        let project = self.project.as_ref();
        project.context(message!("worktree-project-has-no-git"))
    }

    /// Moves the copy's branches and tags to where the project's are now, except those that the
    /// agent has moved or is on.
    pub fn refresh(&mut self) -> anyhow::Result<()> {
        let Some(project) = self
            .project
            .as_ref()
            .filter(|_| self.mirror.borrows.is_some())
        else {
            return Ok(());
        };
        let (ours, head) = (refs_of(&self.copy)?, self.copy.head_name()?);
        let mut moved = shared_refs_of(project)?;
        moved.retain(|name, id| {
            let is_current = head.as_ref().is_some_and(|head| head.as_bstr() == name);
            let is_untouched = |own: &ObjectId| self.mirror.given.contains(&own.to_string());
            !is_current
                && ours
                    .get(name)
                    .is_none_or(|own| own != id && is_untouched(own))
        });
        let given = moved.values().map(ToString::to_string);
        self.mirror.given.extend(given);
        set_refs(&self.copy, &moved, PreviousValue::Any)
    }
}

/// The agent writes this folder. With a link in it, we would read or write another repository.
fn is_self_contained(folder: &Path, mirror: &Mirror) -> bool {
    let is_plain = |found: Result<walkdir::DirEntry, walkdir::Error>| {
        found.is_ok_and(|it| it.file_type().is_file() || it.file_type().is_dir())
    };
    let mut inside = walkdir::WalkDir::new(folder)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|it| it.depth() != 1 || it.file_name() != "hooks");
    if !folder.is_dir() || !inside.all(is_plain) || folder.join("commondir").exists() {
        return false;
    }
    let alternates = fs::read_to_string(folder.join("objects/info/alternates"));
    let alternates = alternates.unwrap_or_default();
    let mut named = alternates.lines().map(Path::new);
    named.all(|named| mirror.borrows.as_deref() == Some(named))
}

/// Not those that only name another.
pub(super) fn refs_of(repository: &Repository) -> anyhow::Result<Refs> {
    let references = repository.references()?;
    let direct = references.all()?.flatten().filter_map(|reference| {
        let id = reference.try_id()?.detach();
        Some((reference.name().as_bstr().to_owned(), id))
    });
    Ok(direct.collect())
}

pub(super) fn shared_refs_of(repository: &Repository) -> anyhow::Result<Refs> {
    let mut refs = refs_of(repository)?;
    refs.retain(|name, _| SHARED_REFS.iter().any(|it| name.starts_with(it.as_bytes())));
    Ok(refs)
}

pub(super) fn set_refs(
    repository: &Repository,
    refs: &Refs,
    expected: PreviousValue,
) -> anyhow::Result<()> {
    let mut edits = Vec::new();
    for (name, id) in refs {
        edits.push(RefEdit {
            change: gix::refs::transaction::Change::Update {
                log: Default::default(),
                expected: expected.clone(),
                new: (*id).into(),
            },
            name: name.as_bstr().try_into()?,
            deref: false,
        });
    }
    let (who, mut time) = (identity(repository), Default::default());
    repository.edit_references_as(edits, Some(who.to_ref(&mut time)))?;
    Ok(())
}

/// The user's, or else ours.
pub(super) fn identity(repository: &Repository) -> gix::actor::Signature {
    let settings = repository.config_snapshot();
    let setting = |key, fallback: &str| settings.string(key).unwrap_or(fallback.into());
    gix::actor::Signature {
        name: setting("user.name", "dsh-gateway"),
        email: setting("user.email", "dsh-gateway@localhost"),
        time: gix::date::Time::now_local_or_utc(),
    }
}
