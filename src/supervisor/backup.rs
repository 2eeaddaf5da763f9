//! Copies of dsh's home from before upgrades, which cannot be undone any other way.
//!
//! A backup is whole before the new dsh starts, and is never changed. Restoring copies it in beside
//! the live files, and only then swaps them by renaming. A note in the data folder outlives a kill
//! or a full disk, and has the restore done again before any dsh starts.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::{
    config::DataDir,
    platform::{self, sharing},
};

const KEPT: usize = 2;
const PREFIX: &str = "dsh-home-";
/// In the data folder, from when a new dsh may touch the home until that is known to be sound.
const NOTE: &str = "upgrade.json";
/// In the home, since that may be a link or a mount, which no rename reaches from outside.
const WORKSHOP: &str = ".dsh-gateway-restoring";
/// In the home too: what a late restore replaced, which may hold work of the user's.
const DISPLACED: &str = ".dsh-gateway-displaced-";
/// Longer than a boot may take. A session that changed later than this was changed by its user.
const UPGRADE_TIME: Duration = Duration::from_secs(5 * 60);

#[derive(Serialize, Deserialize)]
pub struct Backup {
    pub path: PathBuf,
    home: PathBuf,
    /// The release that the home is being moved to.
    release: Version,
    /// Whether it is from an earlier start, since which anybody may have used the home.
    #[serde(skip)]
    is_late: bool,
}

/// What to do about an upgrade that was cut short.
pub enum Unfinished {
    Undo(Backup),
    /// The user has worked in the home since, so it stays with this release.
    Stands(Version),
}

impl Backup {
    /// Until [`Backup::keep_upgrade`] or [`Backup::restore`], the upgrade counts as unfinished.
    pub fn take(data: &DataDir, home: &Path, release: &Version) -> io::Result<Self> {
        let backups = data.join("backups");
        let partial = backups.join("partial");
        remove_if_present(&partial)?;

        let path = backups.join(dated(PREFIX));
        if let Err(error) =
            copy_tree(home, &partial).and_then(|()| sharing::rename(&partial, &path))
        {
            // The first error is the one worth reporting.
            let _ = fs::remove_dir_all(&partial);
            return Err(error);
        }

        let backup = Self {
            path,
            home: home.to_owned(),
            release: release.clone(),
            is_late: false,
        };
        platform::write_private(&data.join(NOTE), serde_json::to_vec(&backup)?)?;
        Ok(backup)
    }

    pub fn unfinished_upgrade(data: &DataDir) -> io::Result<Option<Unfinished>> {
        let note = data.join(NOTE);
        if !note.exists() {
            return Ok(None);
        }
        let backup = Self {
            is_late: true,
            ..serde_json::from_slice(&fs::read(&note)?)?
        };
        let upgrade_end = fs::metadata(&note)?.modified()? + UPGRADE_TIME;
        let was_restoring = backup.home.join(WORKSHOP).join("old").exists();
        let is_in_use =
            !was_restoring && newest_change(&backup.home.join("sessions")) > Some(upgrade_end);
        if is_in_use || !backup.path.is_dir() {
            backup.clear_workshop()?;
            backup.keep_upgrade(data)?;
            return Ok(Some(Unfinished::Stands(backup.release)));
        }
        Ok(Some(Unfinished::Undo(backup)))
    }

    /// Only now are older backups dropped, so that failed upgrades never push good ones out.
    pub fn keep_upgrade(&self, data: &DataDir) -> io::Result<()> {
        fs::remove_file(data.join(NOTE))?;
        remove_older_backups(&data.join("backups"), &self.path)
    }

    pub fn restore(&self, data: &DataDir) -> io::Result<()> {
        self.restore_with(data, sharing::rename)
    }

    fn clear_workshop(&self) -> io::Result<()> {
        let workshop = self.home.join(WORKSHOP);
        self.dispose_of(&workshop.join("old"))?;
        remove_if_present(&workshop)
    }

    /// Deletes replaced files only if nobody but the failed dsh can have written them.
    fn dispose_of(&self, replaced: &Path) -> io::Result<()> {
        if !self.is_late || !replaced.exists() {
            return remove_if_present(replaced);
        }
        let kept = self.home.join(dated(DISPLACED));
        tracing::warn!(
            "what the restore of dsh's home replaced is kept in {}",
            kept.display()
        );
        sharing::rename(replaced, &kept)
    }

    fn restore_with(
        &self,
        data: &DataDir,
        mut rename: impl FnMut(&Path, &Path) -> io::Result<()>,
    ) -> io::Result<()> {
        let workshop = self.home.join(WORKSHOP);
        let (new, old) = (workshop.join("new"), workshop.join("old"));
        remove_if_present(&new)?;
        if let Err(error) = copy_tree(&self.path, &new) {
            let _ = fs::remove_dir_all(&new);
            return Err(error);
        }
        self.dispose_of(&old)?;
        fs::create_dir(&old)?;
        let restored = names_in(&new)?;
        for name in names_in(&self.home)?
            .into_iter()
            .filter(|name| !is_ours(name))
        {
            rename(&self.home.join(&name), &old.join(&name))?;
            if restored.contains(&name) {
                rename(&new.join(&name), &self.home.join(&name))?;
            }
        }
        for name in names_in(&new)? {
            rename(&new.join(&name), &self.home.join(&name))?;
        }
        fs::remove_file(data.join(NOTE))?;
        self.clear_workshop()?;
        remove_backup(&self.path)
    }
}

fn dated(prefix: &str) -> String {
    let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ");
    format!("{prefix}{now}")
}

fn is_ours(name: &std::ffi::OsStr) -> bool {
    name == WORKSHOP || name.to_string_lossy().starts_with(DISPLACED)
}

/// Under its own name, a half-deleted backup would pass for a whole one.
fn remove_backup(backup: &Path) -> io::Result<()> {
    let doomed = backup.with_file_name("partial");
    remove_if_present(&doomed)?;
    sharing::rename(backup, &doomed)?;
    fs::remove_dir_all(doomed)
}

fn names_in(folder: &Path) -> io::Result<Vec<std::ffi::OsString>> {
    fs::read_dir(folder)?
        .map(|entry| Ok(entry?.file_name()))
        .collect()
}

fn remove_if_present(folder: &Path) -> io::Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)
    } else {
        Ok(())
    }
}

/// `newest` is named, since the clock may have been set back.
fn remove_older_backups(backups: &Path, newest: &Path) -> io::Result<()> {
    let mut names = names_in(backups)?;
    names.retain(|name| name.to_string_lossy().starts_with(PREFIX) && backups.join(name) != newest);
    names.sort();
    let mut older = names.iter().rev().skip(KEPT - 1);
    older.try_for_each(|name| remove_backup(&backups.join(name)))
}

fn newest_change(folder: &Path) -> Option<SystemTime> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok()?.modified().ok())
        .max()
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    platform::create_private_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, source, copy) = (entry.file_type()?, entry.path(), to.join(entry.file_name()));
        if is_ours(&entry.file_name()) {
            continue;
        } else if to.starts_with(&source) {
            return Err(io::Error::other(t!("backup-data-folder-in-home")));
        } else if kind.is_symlink() {
            platform::copy_link(&source, &copy)?;
        } else if kind.is_dir() {
            copy_tree(&source, &copy)?;
        } else if kind.is_file() {
            fs::copy(&source, &copy)?;
            // A read-only file cannot be opened for a flush on Windows, and is copied without one.
            if let Ok(file) = fs::File::options().append(true).open(&copy) {
                file.sync_all()?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    struct Scene {
        data: DataDir,
        home: PathBuf,
        _folder: tempfile::TempDir,
    }

    impl Scene {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let data = DataDir::new(Some(folder.path().join("data"))).unwrap();
            let scene = Self {
                data,
                home: folder.path().join("home"),
                _folder: folder,
            };
            for name in [
                "sessions/p/a",
                "sessions/p/b",
                "settings.yaml",
                ".credentials.yaml",
            ] {
                scene.write(name, "before");
            }
            scene
        }

        fn write(&self, name: &str, text: &str) {
            let path = self.home.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }

        fn back_up(&self) -> Backup {
            Backup::take(&self.data, &self.home, &Version::new(0, 3, 0)).unwrap()
        }

        fn unfinished(&self) -> Option<Unfinished> {
            Backup::unfinished_upgrade(&self.data).unwrap()
        }

        fn convert(&self) {
            self.write("sessions/p/a", "converted");
            self.write("settings.yaml.imported", "converted");
            fs::remove_file(self.home.join("settings.yaml")).unwrap();
        }

        fn files(&self) -> BTreeMap<PathBuf, String> {
            let entries = walkdir::WalkDir::new(&self.home).into_iter().flatten();
            let files = entries.filter(|entry| entry.file_type().is_file());
            files
                .map(|file| (file.path().into(), fs::read_to_string(file.path()).unwrap()))
                .collect()
        }
    }

    #[test]
    fn a_restore_that_is_cut_at_any_step_is_finished_at_the_next_start() {
        for steps in 0.. {
            let scene = Scene::new();
            let before = scene.files();
            let backup = scene.back_up();
            scene.convert();
            let mut left = 0..steps;
            let restored = backup.restore_with(&scene.data, |from, to| {
                left.next().ok_or(io::ErrorKind::Interrupted)?;
                fs::rename(from, to)
            });
            let unfinished = scene.unfinished();
            assert_eq!(unfinished.is_some(), restored.is_err());
            if let Some(Unfinished::Undo(backup)) = unfinished {
                backup.restore(&scene.data).unwrap();
            }
            let mut after = scene.files();
            after.retain(|path, _| !path.to_string_lossy().contains(DISPLACED));
            assert_eq!(after, before, "cut after {steps} renames");
            if restored.is_ok() {
                assert!(steps > 4);
                break;
            }
        }
    }

    #[test]
    fn a_restore_that_cannot_copy_leaves_the_live_home_alone() {
        let scene = Scene::new();
        let backup = scene.back_up();
        scene.convert();
        scene.write(WORKSHOP, "a file, so that nothing can be written under it");
        let converted = scene.files();
        assert!(backup.restore(&scene.data).is_err());
        assert_eq!(scene.files(), converted);
        assert!(scene.unfinished().is_some());
    }

    #[test]
    fn work_done_since_an_unfinished_upgrade_is_never_rolled_back() {
        let scene = Scene::new();
        scene.back_up();
        let note = fs::File::options()
            .write(true)
            .open(scene.data.join(NOTE))
            .unwrap();
        note.set_modified(SystemTime::now() - UPGRADE_TIME * 2)
            .unwrap();
        drop(note);
        scene.write("sessions/p/c", "the user's");
        assert!(
            matches!(scene.unfinished(), Some(Unfinished::Stands(release)) if release.minor == 3)
        );
        assert!(scene.unfinished().is_none());
    }

    #[test]
    fn a_late_restore_deletes_nothing() {
        let scene = Scene::new();
        scene.back_up();
        scene.write("skills/mine.md", "the user's");
        let Some(Unfinished::Undo(backup)) = scene.unfinished() else {
            panic!()
        };
        backup.restore(&scene.data).unwrap();
        assert!(!scene.home.join("skills").exists());
        assert!(scene.files().values().any(|text| text == "the user's"));
    }

    #[test]
    fn the_last_two_backups_are_kept_however_many_upgrades_fail() {
        let scene = Scene::new();
        let upgrade = |succeeds| {
            let backup = scene.back_up();
            match succeeds {
                true => backup.keep_upgrade(&scene.data).unwrap(),
                false => backup.restore(&scene.data).unwrap(),
            }
            backup.path
        };
        let taken = [true, true, true, false, false].map(upgrade);
        assert_eq!(
            taken.map(|path| path.exists()),
            [false, true, true, false, false]
        );
    }
}
