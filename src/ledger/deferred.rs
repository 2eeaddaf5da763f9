//! Changes of ops' states that wait in memory for room on the disk, so that a stop is never lost.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Db, Error, Outcome, Result};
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

    /// Returns how many there were, to be forgotten once the transaction is on disk. One whose
    /// own statement fails is given up, or it would fail every later write.
    pub fn store(&self, db: Db) -> Outcome<usize> {
        let waiting = self.0.lock().clone();
        for (_, _, store) in &waiting {
            db.sql.run("SAVEPOINT waiting_change", [])?;
            match store(db).map_err(Error::from) {
                Ok(()) => {}
                Err(error @ Error::Statement(_)) => {
                    tracing::error!("a change of an op's state is given up: {error}");
                    db.sql.run("ROLLBACK TO waiting_change", [])?;
                }
                Err(error) => return Err(error),
            }
            db.sql.run("RELEASE waiting_change", [])?;
        }
        Ok(waiting.len())
    }

    pub fn forget_first(&self, count: usize) {
        self.0.lock().drain(..count);
    }
}
