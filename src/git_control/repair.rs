//! Takes back what a sandboxed command has planted in git's control files.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    config::{self, Entry},
    control::{Content, Control, Role},
    finder::Finder,
    keys, paths,
    survey::{Place, Survey},
    writer::Writer,
};
use crate::platform::stamp;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    /// A command is at work. It may be halfway through a rebase, or through deleting a repository.
    During,
    After,
    /// The gateway was killed under a command. What changed later than this is the user's.
    Until(SystemTime),
}

pub struct Repair<'a> {
    pub before: &'a Survey,
    /// Without one, only the repositories that were there before are looked at.
    pub finder: Option<&'a mut Finder>,
    pub moment: Moment,
    /// Where what is removed is kept. It is made when it is needed.
    pub quarantine: &'a Path,
}

/// Each is a path from the root, for a configuration file with the keys after it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    pub taken_back: BTreeSet<String>,
    /// What should have been taken back, and could not be.
    pub left: BTreeSet<String>,
    pub working_hooks: BTreeSet<String>,
}

/// What a file is to hold.
struct Remedy {
    /// `None` removes it.
    content: Option<Content>,
    keys: Vec<String>,
}

impl Repair<'_> {
    pub fn run(mut self) -> Findings {
        let writer = Writer {
            root: &self.before.scope.root,
            quarantine: self.quarantine,
        };
        for folder in self.before.git_folders.keys() {
            writer.reopen(&folder.join("hooks"));
        }
        let mut after = Survey::of(
            self.before.scope.clone(),
            self.before.search(self.finder.take()),
        );
        let before = moved(self.before, &after);
        after.named = before.named.clone();
        after.look_at_named();

        let mut findings = Findings::default();
        // A folder comes before what it holds, so a link in its place is gone by then.
        let files = BTreeSet::from_iter(before.controls.keys().chain(after.controls.keys()));
        for file in files {
            let (old, new) = (before.controls.get(file), after.controls.get(file));
            if old == new || !self.is_the_agents(file, new) {
                continue;
            }
            let relative = file.strip_prefix(writer.root).unwrap_or(file);
            let name = relative.to_string_lossy().replace('\\', "/");
            if let Some(hook) = new.filter(|new| new.role == Role::WorkingHook) {
                let is_changed = old.is_none_or(|old| old.content != hook.content);
                findings.working_hooks.extend(is_changed.then_some(name));
            } else if let Some(remedy) = self.remedy(file, old, new, &before) {
                let present = new.map(|new| &new.content);
                let list = match writer.replace(file, present, remedy.content.as_ref()) {
                    Ok(()) => &mut findings.taken_back,
                    Err(_) => &mut findings.left,
                };
                list.insert(match remedy.keys.is_empty() {
                    true => name,
                    false => format!("{name} ({})", remedy.keys.join(", ")),
                });
            }
        }
        findings
    }

    fn is_the_agents(&self, file: &Path, new: Option<&Control>) -> bool {
        let Moment::Until(end) = self.moment else {
            return true;
        };
        // The user's git rewrites a configuration file whole, with any planted key in it.
        new.is_some_and(|new| new.role == Role::Config)
            || fs::symlink_metadata(file).is_ok_and(|metadata| stamp::changed_at(&metadata) <= end)
    }

    fn remedy(
        &self,
        file: &Path,
        old: Option<&Control>,
        new: Option<&Control>,
        before: &Survey,
    ) -> Option<Remedy> {
        let as_it_was = || Remedy {
            content: old.map(|old| old.content.clone()),
            keys: Vec::new(),
        };
        let Some(new) = new else {
            let old = old?;
            let has_owner = paths::is_git_folder(&old.owner) || old.owner == before.scope.home;
            let is_missed = matches!(old.role, Role::Hook | Role::Config);
            let is_due = self.moment != Moment::During && has_owner && is_missed;
            let has_guarded_part = old.role == Role::Hook || !guarded(old, before).is_empty();
            return (is_due && has_guarded_part).then(as_it_was);
        };
        let is_same = old.is_some_and(|old| old.content == new.content);
        match new.role {
            Role::WorkingHook => None,
            Role::Pointer => redirection(file, old, new, before),
            _ if is_same => None,
            Role::Hook if old.is_none() && before.is_from_template(file, new) => None,
            Role::Hook => Some(as_it_was()),
            Role::RebasePlan if self.moment == Moment::During => None,
            _ if old.is_some_and(|old| old.content.bytes().is_none()) => Some(as_it_was()),
            Role::RebasePlan => match new.content.bytes() {
                Some(plan) => without_new_commands(file, plan, old, new),
                None => Some(as_it_was()),
            },
            Role::Config => match new.content.entries() {
                Some(entries) => with_users_keys(&entries, old, new, before),
                None => Some(as_it_was()),
            },
        }
    }
}

/// The survey as it would read had its repositories been where they are now.
fn moved(before: &Survey, after: &Survey) -> Survey {
    let now_at: BTreeMap<_, _> = after
        .git_folders
        .iter()
        .filter_map(|(folder, identity)| Some(((*identity)?, folder)))
        .collect();
    let relocate = |path: &Path, owner: &Path| -> Option<(PathBuf, PathBuf)> {
        let identity = (*before.git_folders.get(owner)?)?;
        let new_owner = now_at.get(&identity).filter(|folder| **folder != owner)?;
        let inside = path.strip_prefix(owner).map(|rest| new_owner.join(rest));
        let beside = path
            .strip_prefix(paths::working_folder(owner))
            .map(|rest| paths::working_folder(new_owner).join(rest));
        let path = inside.or(beside).unwrap_or(path.to_owned());
        Some((path, (*new_owner).clone()))
    };
    let mut survey = before.clone();
    let mut arrivals = Vec::new();
    survey.controls.retain(|path, control| {
        let Some((path, owner)) = relocate(path, &control.owner) else {
            return true;
        };
        let control = control.clone();
        arrivals.push((path, Control { owner, ..control }));
        false
    });
    survey.controls.extend(arrivals);
    let place_now = |place: &Place| match relocate(&place.path, &place.owner) {
        Some((path, owner)) => Place {
            path,
            owner,
            role: place.role,
        },
        None => place.clone(),
    };
    // What a deleted repository named is an ordinary file again.
    let is_read = |place: &Place| {
        place.owner == before.scope.home
            || place.owner.is_file()
            || paths::is_git_folder(&place.owner)
    };
    survey.named = before.named.iter().map(place_now).filter(is_read).collect();
    survey
}

fn guarded(control: &Control, survey: &Survey) -> Vec<Entry> {
    let mut entries = control.content.entries().unwrap_or_default();
    entries.retain(|entry| keys::is_guarded(entry, &control.owner, &survey.scope));
    entries
}

/// The file with the guarded keys that it had, and the other keys that it has now.
fn with_users_keys(
    entries: &[Entry],
    old: Option<&Control>,
    new: &Control,
    before: &Survey,
) -> Option<Remedy> {
    let users = old.map(|old| guarded(old, before)).unwrap_or_default();
    let mut planted = guarded(new, before);
    planted.retain(|entry| !users.contains(entry));
    let is_replaced = |user: &Entry| planted.iter().any(|entry| entry.key == user.key);
    let lost: Vec<_> = users
        .iter()
        .filter(|user| !entries.contains(user))
        .filter(|user| is_replaced(user) || !keys::may_be_deleted(user))
        .collect();
    if planted.is_empty() && lost.is_empty() {
        return None;
    }

    let present = new.content.bytes().unwrap_or_default();
    let mut text = Vec::new();
    let mut copied_to = 0;
    for entry in &planted {
        text.extend(&present[copied_to..entry.span.start]);
        copied_to = entry.span.end;
    }
    text.extend(&present[copied_to..]);
    for entry in &lost {
        // The first line break ends a value that a backslash has left open.
        text.extend(b"\n\n");
        text.extend(entry.to_text());
    }
    let is_as_it_was = |old: &&Control| {
        let (repaired, was) = (config::parse(&text), old.content.entries());
        let (repaired, was) = (repaired.unwrap_or_default(), was.unwrap_or_default());
        repaired.len() == was.len() && repaired.iter().all(|entry| was.contains(entry))
    };
    let content = match old.filter(is_as_it_was) {
        Some(old) => old.content.clone(),
        None => holding(text, new),
    };
    let keys = BTreeSet::from_iter(planted.iter().chain(lost).map(Entry::key));
    Some(Remedy {
        content: Some(content),
        keys: keys.into_iter().collect(),
    })
}

fn without_new_commands(
    file: &Path,
    plan: &[u8],
    old: Option<&Control>,
    new: &Control,
) -> Option<Remedy> {
    let lines = |text: &[u8]| -> Vec<Vec<u8>> {
        let lines = text.split_inclusive(|byte| *byte == b'\n');
        lines.map(<[u8]>::to_vec).collect()
    };
    let users = lines(old.and_then(|old| old.content.bytes()).unwrap_or_default());
    let runs_a_command = |line: &[u8]| {
        let first = line.trim_ascii().split(u8::is_ascii_whitespace).next();
        matches!(first, Some(b"exec" | b"x"))
            || file.ends_with("strategy") && keys::names_a_path(line)
    };
    let mut kept = lines(plan);
    kept.retain(|line| !runs_a_command(line) || users.contains(line));
    let text = kept.concat();
    (text != plan).then(|| Remedy {
        content: (!text.is_empty()).then(|| holding(text, new)),
        keys: Vec::new(),
    })
}

fn holding(bytes: Vec<u8>, like: &Control) -> Content {
    let mode = match like.content {
        Content::File { mode, .. } => mode,
        _ => None,
    };
    Content::File { bytes, mode }
}

/// A pointer may lead where it did, or to a folder whose own control files are watched.
fn redirection(
    file: &Path,
    old: Option<&Control>,
    new: &Control,
    before: &Survey,
) -> Option<Remedy> {
    let target = new.target.as_deref()?;
    let former = old.and_then(|old| old.target.as_deref());
    let is_rewritten = old.is_some_and(|old| old.content != new.content);
    if former == Some(target) && (target.is_absolute() || !is_rewritten) {
        return None;
    }
    let is_sound = if file.ends_with(".git") {
        let mut users = before
            .controls
            .values()
            .filter_map(|old| old.target.as_deref());
        before.scope.watches(target) || target.is_absolute() && users.any(|known| known == target)
    } else {
        // `git worktree add` writes the only `commondir` that there should be.
        let worktrees = new.owner.parent().filter(|it| it.ends_with("worktrees"));
        worktrees.and_then(Path::parent) == Some(target)
            && before.scope.watches(target)
            && paths::is_git_folder(target)
    };
    let displaces = is_rewritten && former.is_some_and(Path::exists);
    (displaces || !is_sound).then(|| Remedy {
        content: old.filter(|_| is_rewritten).map(|old| old.content.clone()),
        keys: Vec::new(),
    })
}
