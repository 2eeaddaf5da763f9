//! Copies the files that a scan has found changed into the store.

use std::{collections::BTreeSet, path::PathBuf, time::Instant};

use super::{Entry, Limits, Totals, Tree, parallel};
use crate::changes::{Store, disk::Status, ignore::Ignoring, store::Packed};

/// One transaction. Other projects' steps wait for it, and its files are in memory together.
const BATCH_FILES: usize = 1000;
const BATCH_BYTES: u64 = 8 << 20;

/// Their entries say that they are not stored, and stay so if they cannot be.
pub fn store_files(
    tree: &mut Tree,
    paths: BTreeSet<PathBuf>,
    limits: &Limits,
    deadline: Instant,
    store: &Store,
) -> anyhow::Result<()> {
    let with_entry = |path: PathBuf| tree.entry(&path).cloned().map(|entry| (path, entry));
    let mut files = Vec::from_iter(paths.into_iter().filter_map(with_entry));
    keep_what_fits(&mut files, &tree.totals, limits);
    let mut rest = &files[..];
    while !rest.is_empty() && Instant::now() < deadline {
        let mut bytes = 0;
        let fitting = rest.iter().take(BATCH_FILES).take_while(|(_, entry)| {
            let has_room = bytes < BATCH_BYTES;
            bytes += entry.status.size;
            has_room
        });
        let (batch, later) = rest.split_at(fitting.count());
        store_batch(tree, batch, store)?;
        rest = later;
    }
    for (path, entry) in rest {
        tree.replace(path, Some(to_try_again(entry)));
    }
    Ok(())
}

/// The smallest first, so that one large file does not cost a thousand others their place.
fn keep_what_fits(files: &mut Vec<(PathBuf, Entry)>, stored: &Totals, limits: &Limits) {
    let mut room = Totals {
        entries: 0,
        bytes: limits.bytes.saturating_sub(stored.bytes),
        ignored_bytes: limits.ignored_bytes.saturating_sub(stored.ignored_bytes),
    };
    let mut sizes: Vec<(u64, usize, Ignoring)> = (files.iter().enumerate())
        .map(|(index, (_, entry))| (entry.status.size, index, entry.ignoring))
        .collect();
    sizes.sort_unstable_by_key(|(size, index, _)| (*size, *index));
    let mut fits = vec![false; files.len()];
    for (size, index, ignoring) in sizes {
        let room = room.bytes_for(ignoring);
        fits[index] = size <= *room;
        *room = room.saturating_sub(size);
    }
    let mut fits = fits.into_iter();
    files.retain(|_| fits.next() == Some(true));
}

/// The next scan of every file reads it, even if its status is the same.
fn to_try_again(entry: &Entry) -> Entry {
    Entry {
        is_racy: true,
        ..entry.clone()
    }
}

fn store_batch(tree: &mut Tree, batch: &[(PathBuf, Entry)], store: &Store) -> anyhow::Result<()> {
    let read: Vec<Option<(Packed, Status, bool)>> = parallel::map(batch, |disk, (path, entry)| {
        let content = disk.read(&tree.absolute(path), entry.status.kind).ok()?;
        Some((Packed::of(&content.bytes), content.status, content.is_racy))
    });
    store.write(|tables| {
        for ((path, entry), read) in batch.iter().zip(read) {
            let entry = match read {
                Some((packed, status, is_racy)) => Entry {
                    version: status.stored_as(tables.put(&packed)?),
                    status,
                    is_racy,
                    ignoring: entry.ignoring,
                },
                // Another program may let go of it, which changes no status.
                None => to_try_again(entry),
            };
            tree.replace(path, Some(entry));
        }
        Ok(())
    })
}
