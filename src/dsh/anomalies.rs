//! Counts what dsh said that we did not understand.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;

use crate::text;

/// Far more types than dsh and its plugins have. Past it they are counted, but not named.
const MAX_NAMES: usize = 256;

/// Since the gateway started.
#[derive(Default)]
pub struct Anomalies {
    unknown_events: AtomicU64,
    unparsed_frames: AtomicU64,
    named: Mutex<HashSet<String>>,
}

impl Anomalies {
    /// Counts an event, and logs its type the first time.
    pub fn count_unknown_event(&self, name: &str) {
        self.unknown_events.fetch_add(1, Relaxed);
        let name = text::visible(&text::one_line(name, 100));
        let mut named = self.named.lock();
        if named.len() < MAX_NAMES && !named.contains(&name) {
            tracing::info!("ignoring dsh's events of the unknown type `{name}`");
            named.insert(name);
        }
    }

    pub(super) fn count_unparsed_frame(&self) {
        if self.unparsed_frames.fetch_add(1, Relaxed) == 0 {
            tracing::warn!("a frame from dsh does not parse; health counts any further ones");
        }
    }

    pub fn unknown_events(&self) -> u64 {
        self.unknown_events.load(Relaxed)
    }

    pub fn unparsed_frames(&self) -> u64 {
        self.unparsed_frames.load(Relaxed)
    }
}
