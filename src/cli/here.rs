//! The current folder: its latest op with changes to move, and paths as they are typed in it.

use std::path::{Component, Path, PathBuf};

use anyhow::bail;

use super::client::Client;
use crate::model::{
    AuditList, ChangedFile, Changes, Doubt, MoveKind, Op, OpList, ProjectList, Standing,
};

pub struct Here {
    folder: PathBuf,
    /// Absolute.
    paths: Vec<PathBuf>,
}

impl Here {
    pub fn new(typed: &[PathBuf]) -> anyhow::Result<Self> {
        let folder = dunce::canonicalize(std::env::current_dir()?)?;
        let paths = typed.iter().map(|path| resolve(&folder, path)).collect();
        Ok(Self { folder, paths })
    }

    /// From the root of the op's project or worktree, or else absolute.
    pub fn paths_in(&self, op: &Op) -> Vec<String> {
        let roots = || op.worktree.iter().chain(&op.project);
        let for_api = |path: &PathBuf| {
            let inside = roots().find_map(|root| path.strip_prefix(root).ok());
            match inside.filter(|inside| !inside.as_os_str().is_empty()) {
                Some(inside) => {
                    let names: Vec<_> = inside.iter().map(|name| name.to_string_lossy()).collect();
                    names.join("/")
                }
                None => path.to_string_lossy().into_owned(),
            }
        };
        self.paths.iter().map(for_api).collect()
    }

    /// Of this folder's project, or of the worktree that it is in.
    pub async fn latest_op(
        &self,
        client: &Client,
        kind: MoveKind,
        all: bool,
    ) -> anyhow::Result<Op> {
        let root = self.root(client).await?;
        let mut cursor = None;
        loop {
            let request = client.get("ops").query(&[("cwd", root.to_string_lossy())]);
            let page: OpList = client.json(request.query(&[("cursor", cursor)])).await?;
            let fits = |op: &Op| self.has_work_in(op, root, kind, all);
            if let Some(op) = page.ops.into_iter().find(fits) {
                let is_undone = op
                    .changes
                    .as_ref()
                    .is_some_and(|it| it.state != Standing::InWorktree);
                if kind == MoveKind::Apply && is_undone {
                    return Ok(last_undone(client, fits).await?.unwrap_or(op));
                }
                return Ok(op);
            }
            cursor = page.next;
            if cursor.is_none() {
                let paths = Vec::from_iter(self.paths.iter().map(|it| it.to_string_lossy()));
                let folder = if paths.is_empty() {
                    root.display().to_string()
                } else {
                    paths.join(", ")
                };
                bail!(match kind {
                    MoveKind::Apply => t!("no-op-to-apply", folder),
                    _ => t!("no-op-to-undo", folder),
                });
            }
        }
    }

    /// The nearest folder, from this one up, that is a repository or a recent op's project.
    async fn root(&self, client: &Client) -> anyhow::Result<&Path> {
        let ProjectList { projects } = client.json(client.get("projects")).await?;
        let is_root = |folder: &&Path| {
            folder.join(".git").exists() || projects.iter().any(|it| Path::new(it) == *folder)
        };
        Ok(self
            .folder
            .ancestors()
            .find(is_root)
            .unwrap_or(&self.folder))
    }

    fn has_work_in(&self, op: &Op, root: &Path, kind: MoveKind, all: bool) -> bool {
        let Some(changes) = &op.changes else {
            return false;
        };
        // The list also has the ops of other projects below this folder.
        let home = match (changes.state, kind) {
            (Standing::InWorktree, MoveKind::Undo) => vec![&op.worktree],
            _ => vec![&op.worktree, &op.project],
        };
        let is_of_root = home.into_iter().flatten().any(|it| Path::new(it) == root);
        let is_wanted = |file: &ChangedFile| {
            let file = root.join(&file.path);
            self.paths.is_empty() || self.paths.iter().any(|path| file.starts_with(path))
        };
        is_of_root && has_work(changes, kind, all, is_wanted)
    }
}

/// So that each `apply` reverses one `undo`, the last first.
async fn last_undone(client: &Client, fits: impl Fn(&Op) -> bool) -> anyhow::Result<Option<Op>> {
    let AuditList { entries } = client.json(client.get("audit")).await?;
    for entry in entries.iter().filter(|entry| entry.action == "undo") {
        let op = client.op(&entry.detail, 0.0).await?;
        if fits(&op) {
            return Ok(Some(op));
        }
    }
    Ok(None)
}

fn has_work(
    changes: &Changes,
    kind: MoveKind,
    all: bool,
    is_wanted: impl Fn(&ChangedFile) -> bool,
) -> bool {
    let is_to_move = |file: &ChangedFile| {
        let is_elsewhere = matches!(changes.state, Standing::Undone | Standing::InBranch);
        let is_undone = file.undone || file.certain && is_elsewhere;
        // An op whose changes are all in doubt is not passed over for an older one. What changed
        // beside its job is most likely the person's, though.
        let is_undecided =
            changes.state != Standing::Undone && file.doubt != Some(Doubt::JobRunning);
        let is_taken =
            file.certain || (all || is_undecided) && file.doubt != Some(Doubt::NotStored);
        match kind {
            MoveKind::Apply => is_undone || changes.state == Standing::InWorktree,
            _ => !is_undone && is_taken,
        }
    };
    let has_unlisted = changes.files.len() < changes.file_count;
    let settled = match kind {
        MoveKind::Apply => Standing::InProject,
        _ => Standing::Undone,
    };
    let mut listed = changes.files.iter().chain(&changes.ignored);
    listed.any(|file| is_wanted(file) && is_to_move(file))
        || has_unlisted && changes.state != settled
}

/// The file itself may be gone, or be a link, so only the folders that lead to it are resolved.
fn resolve(folder: &Path, typed: &Path) -> PathBuf {
    let mut path = PathBuf::new();
    for part in folder.join(typed).components() {
        if matches!(part, Component::Normal(_) | Component::ParentDir)
            && let Ok(real) = dunce::canonicalize(&path)
        {
            path = real;
        }
        match part {
            Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_is_taken_from_the_current_folder_even_if_it_is_gone() {
        let top = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(top.path()).unwrap();
        let resolved = |typed: &str| resolve(&top.join("web"), Path::new(typed));
        assert_eq!(resolved("./gone/a.js"), top.join("web/gone/a.js"));
        assert_eq!(resolved("../api/"), top.join("api"));
        assert_eq!(resolved("."), top.join("web"));
    }

    #[test]
    fn an_op_whose_changes_are_all_in_doubt_is_still_the_latest() {
        for (doubt, is_chosen) in [
            ("ignored-modified", true),
            ("other-op", true),
            ("job-running", false),
            ("not-stored", false),
        ] {
            let files =
                json!([{"path": "a", "status": "modified", "certain": false, "doubt": doubt}]);
            let changes = Changes {
                ignored: serde_json::from_value(files).unwrap(),
                ..Changes::default()
            };
            assert_eq!(
                has_work(&changes, MoveKind::Undo, false, |_| true),
                is_chosen,
                "{doubt}"
            );
        }
    }

    #[test]
    fn an_op_with_only_doubts_left_is_passed_over_unless_all_is_asked_for() {
        let files = json!([
            {"path": "a", "status": "added", "undone": true},
            {"path": "b", "status": "added", "certain": false, "doubt": "job-running"},
        ]);
        let changes = Changes {
            files: serde_json::from_value(files).unwrap(),
            file_count: 2,
            state: Standing::Undone,
            ..Changes::default()
        };
        assert!(!has_work(&changes, MoveKind::Undo, false, |_| true));
        assert!(has_work(&changes, MoveKind::Undo, true, |_| true));
        assert!(has_work(&changes, MoveKind::Apply, false, |_| true));
        assert!(!has_work(&changes, MoveKind::Apply, false, |it| it.path == "b"));
    }
}
