//! Projects as they were last scanned.

use std::path::{Path, PathBuf};

use rusqlite::{Result, params};
use serde::{Serialize, de::DeserializeOwned};

use super::{PathBytes, Tables};
use crate::{ledger::Json, model::Time};

impl Tables<'_> {
    /// Returns whether there is such a tree.
    pub fn visit_entries<E: DeserializeOwned>(
        self,
        root: &Path,
        mut visit: impl FnMut(PathBuf, E),
    ) -> Result<bool> {
        let Some(tree) = self.tree_at(root)? else {
            return Ok(false);
        };
        self.0.visit(
            "SELECT path, entry FROM entries WHERE tree = ?",
            [tree],
            |row| {
                let (PathBytes(path), Json(entry)) = row.try_into()?;
                visit(path, entry);
                Ok(true)
            },
        )?;
        Ok(true)
    }

    fn tree_at(self, root: &Path) -> Result<Option<i64>> {
        self.0
            .value("SELECT no FROM trees WHERE root = ?", [PathBytes(root)])
    }

    /// `None` removes an entry.
    pub fn set_entries<'a, E: Serialize + 'a>(
        self,
        root: &Path,
        entries: impl IntoIterator<Item = (&'a Path, Option<&'a E>)>,
    ) -> Result<()> {
        let tree = self.0.count(
            "INSERT INTO trees (root, used_at) VALUES (?1, ?2)
             ON CONFLICT DO UPDATE SET used_at = ?2 RETURNING no",
            params![PathBytes(root), Time::now()],
        )?;
        for (path, entry) in entries {
            let path = PathBytes(path);
            match entry {
                Some(entry) => self.0.run(
                    "REPLACE INTO entries VALUES (?, ?, ?)",
                    params![tree, path, Json(entry)],
                )?,
                None => self.0.run(
                    "DELETE FROM entries WHERE tree = ? AND path = ?",
                    params![tree, path],
                )?,
            }
        }
        Ok(())
    }

    pub fn remove_tree(self, root: &Path) -> Result<()> {
        self.0
            .run("DELETE FROM trees WHERE root = ?", [PathBytes(root)])
    }
}
