//! The compressed forms of dsh's files, in memory.
//!
//! A file is first compressed quickly, since a browser waits for it. Where browsers come over a
//! network, a large one is compressed again afterwards, which takes seconds and saves a seventh.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use axum::BoxError;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{sync::OnceCell, task::spawn_blocking};

use super::compress::{self, Coding};

/// Both codings of every file of two releases of dsh.
const MAX_KEPT: usize = 32 << 20;
const MAX_ENTRIES: usize = 2048;
/// Below this, compressing again would save a few packets.
const WORTH_TIGHTENING: usize = 32 * 1024;
/// The page that asked for the file has the processor first.
const TIGHTENING_DELAY: Duration = Duration::from_secs(20);

#[derive(Clone, PartialEq)]
pub struct Key {
    pub hash: String,
    pub coding: Coding,
    pub has_pictures_lifted: bool,
}

type Entry = (Key, Arc<OnceCell<Bytes>>);

pub struct FileCache {
    /// Least recently used first.
    kept: Mutex<VecDeque<Entry>>,
    tightens: bool,
    /// One file at a time, so that it takes one core and one file's memory.
    tightening: tokio::sync::Mutex<()>,
}

impl FileCache {
    pub fn new(tightens: bool) -> Arc<Self> {
        Arc::new(Self {
            kept: Mutex::default(),
            tightens,
            tightening: tokio::sync::Mutex::default(),
        })
    }

    /// `contents` is called, off the async threads, only if the file is not kept yet.
    pub async fn compressed(
        self: &Arc<Self>,
        key: Key,
        contents: impl FnOnce() -> Vec<u8> + Send + 'static,
    ) -> Result<Bytes, BoxError> {
        let (entry, coding) = (self.entry(key.clone()), key.coding);
        let compress = || async {
            let compressed = exact(spawn_blocking(move || coding.compress(&contents())).await??);
            if self.tightens && coding == Coding::Brotli && compressed.len() >= WORTH_TIGHTENING {
                tokio::spawn(self.clone().tighten(key));
            }
            Ok::<_, BoxError>(compressed)
        };
        let compressed = entry.get_or_try_init(compress).await?.clone();
        self.trim();
        Ok(compressed)
    }

    async fn tighten(self: Arc<Self>, key: Key) {
        tokio::time::sleep(TIGHTENING_DELAY).await;
        let _alone = self.tightening.lock().await;
        let Some(quick) = self
            .with_entry(&key, |entry| entry.get().cloned())
            .flatten()
        else {
            return;
        };
        // If this fails, the quick form goes on serving.
        if let Ok(Ok(tight)) = spawn_blocking(move || compress::tighten_brotli(&quick)).await {
            self.with_entry(&key, |entry| *entry = Arc::new(exact(tight).into()));
        }
    }

    /// `None` if the file is kept no longer.
    fn with_entry<T>(
        &self,
        key: &Key,
        work: impl FnOnce(&mut Arc<OnceCell<Bytes>>) -> T,
    ) -> Option<T> {
        let mut kept = self.kept.lock();
        let (_, entry) = kept.iter_mut().find(|(known, _)| known == key)?;
        Some(work(entry))
    }

    /// Two requests for one new file share its entry, and so its one compression.
    fn entry(&self, key: Key) -> Arc<OnceCell<Bytes>> {
        let mut kept = self.kept.lock();
        let known = kept
            .iter()
            .position(|(known, _)| *known == key)
            .and_then(|at| kept.remove(at));
        let entry = known.map(|(_, entry)| entry).unwrap_or_default();
        kept.push_back((key, entry.clone()));
        entry
    }

    fn trim(&self) {
        let mut kept = self.kept.lock();
        let size_of = |(_, entry): &Entry| entry.get().map_or(0, Bytes::len);
        let mut total: usize = kept.iter().map(size_of).sum();
        while total > MAX_KEPT || kept.len() > MAX_ENTRIES {
            let Some(oldest) = kept.pop_front() else {
                break;
            };
            total = total.saturating_sub(size_of(&oldest));
        }
    }
}

/// Gives back the spare capacity, which `MAX_KEPT` does not count.
fn exact(bytes: Vec<u8>) -> Bytes {
    bytes.into_boxed_slice().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: &str) -> Key {
        Key {
            hash: name.to_owned(),
            coding: Coding::Brotli,
            has_pictures_lifted: false,
        }
    }

    #[test]
    fn the_least_recently_used_file_goes_first_when_the_cache_is_full() {
        let cache = FileCache::new(false);
        for name in ["a", "b", "a", "c"] {
            let _ = cache.entry(key(name)).set(vec![0; MAX_KEPT / 2].into());
            cache.trim();
        }
        assert_eq!(
            ["a", "c", "b"].map(|name| cache.entry(key(name)).initialized()),
            [true, true, false]
        );
    }

    #[tokio::test(start_paused = true)]
    async fn a_large_file_gets_smaller_later_and_keeps_its_contents() {
        let mut random = fastrand::Rng::with_seed(1);
        let line = |_| format!("const value{} = {};\n", random.u16(..), random.u32(..));
        let file = String::from_iter((0..6000).map(line)).into_bytes();
        for tightens in [true, false] {
            let (cache, contents) = (FileCache::new(tightens), file.clone());
            let quick = cache.compressed(key("a"), || contents).await.unwrap();
            tokio::time::sleep(TIGHTENING_DELAY * 2).await;
            let later = cache.compressed(key("a"), Vec::new).await.unwrap();
            assert_eq!(later.len() < quick.len(), tightens);
            let mut contents = Vec::new();
            brotli::BrotliDecompress(&mut &later[..], &mut contents).unwrap();
            assert_eq!(contents, file);
        }
    }
}
