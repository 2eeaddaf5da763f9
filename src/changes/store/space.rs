//! The room that checkpoints take, and giving it back.

use std::path::PathBuf;

use rusqlite::Result;

use super::{PathBytes, Store, Tables};
use crate::{
    lifecycle::files::ownership::WriterId,
    model::{OpId, Time},
};

/// What keeps blobs in the store, and can be dropped. A worktree's base cannot.
#[derive(Debug, PartialEq)]
pub enum Holder {
    Op(OpId),
    /// One whose op is not known.
    Writer(WriterId),
    Tree(PathBuf),
}

/// The last scan of a project counts, since the next compares with it.
const NAMED_BLOBS: &str = "
    SELECT entry ->> '$.version.blob' AS blob FROM entries
    UNION SELECT version ->> 'blob' FROM bases
    UNION SELECT version ->> 'blob' FROM inherited
    UNION SELECT edit ->> '$.before.blob' FROM edits
    UNION SELECT edit ->> '$.after.blob' FROM edits";

impl Tables<'_> {
    /// Each with when it was last used, the oldest first.
    pub fn holders(self) -> Result<Vec<(Time, Holder)>> {
        let mut holders = self.0.rows(
            "SELECT max(at), op_id, id FROM writers GROUP BY coalesce(op_id, id)",
            [],
            |row| {
                let (at, op, writer): (_, Option<OpId>, _) = row.try_into()?;
                Ok((at, op.map_or(Holder::Writer(WriterId(writer)), Holder::Op)))
            },
        )?;
        holders.extend(self.0.rows("SELECT used_at, root FROM trees", [], |row| {
            let (at, PathBytes(root)) = row.try_into()?;
            Ok((at, Holder::Tree(root)))
        })?);
        holders.sort_by_key(|(at, _): &(Time, _)| *at);
        Ok(holders)
    }
}

impl Store {
    /// In bytes, without a log of at most a few megabytes.
    pub fn space_used(&self) -> anyhow::Result<u64> {
        if !self.exists() {
            return Ok(0);
        }
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.read(|tables| tables.0.count(sql, []))?.unsigned_abs())
    }

    /// Of the files on the disk, for one who does not have the store open.
    pub fn size_on_disk(&self) -> u64 {
        let files = [self.file.clone(), self.file.with_extension("sqlite-wal")];
        files
            .iter()
            .flat_map(std::fs::metadata)
            .map(|found| found.len())
            .sum()
    }

    /// Deletes the blobs that nothing names. It waits until no scan or undo is under way.
    pub fn sweep(&self) -> anyhow::Result<()> {
        let _alone = self.unnamed_blobs.write();
        let sql = format!(
            "WITH named AS MATERIALIZED (SELECT blob FROM ({NAMED_BLOBS}) WHERE blob NOT NULL)
             DELETE FROM blobs WHERE no IN (
               SELECT no FROM blobs EXCEPT SELECT blob FROM named
               EXCEPT SELECT piece FROM pieces WHERE blob IN named)"
        );
        self.write(|tables| tables.0.run(&sql, []))?;
        // Only this makes the file shorter.
        self.sync()
    }
}
