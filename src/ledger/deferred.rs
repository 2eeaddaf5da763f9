//! Changes of ops' states that wait in memory for room on the disk, so that a stop is never lost.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Db, Result};
use crate::lifecycle::{OpHead, OpKey, OpState};

type Store = Arc<dyn Fn(Db) -> Result<()> + Send + Sync>;

/// Oldest first.
#[derive(Default)]
pub struct Deferred(Mutex<Vec<(OpKey, OpState, Store)>>);

impl Deferred {
    pub fn add(&self, op: OpKey, state: OpState, store: Store) {
        self.0.lock().push((op, state, store));
    }

    pub fn apply_to(&self, head: &mut OpHead) {
        if let Some((_, state, _)) = self.0.lock().iter().rfind(|(op, ..)| *op == head.key) {
            head.state = state.clone();
        }
    }

    /// Returns how many there were, to be forgotten once the transaction is on disk.
    pub fn store(&self, db: Db) -> Result<usize> {
        let waiting = self.0.lock().clone();
        waiting.iter().try_for_each(|(_, _, store)| store(db))?;
        Ok(waiting.len())
    }

    pub fn forget_first(&self, count: usize) {
        self.0.lock().drain(..count);
    }
}
