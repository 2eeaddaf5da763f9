//! What people have on screen just now. The end of an op that somebody is watching needs no push.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;

/// A page that is there is heard from every two seconds.
const HEARD_WITHIN: Duration = Duration::from_secs(5);

/// The id of an op or a session, and when the page last showed it.
type Sighting = Mutex<Option<(String, Instant)>>;

#[derive(Clone, Default)]
pub struct Audience(Arc<Mutex<Vec<Weak<Sighting>>>>);

/// One open page.
pub struct Watcher(Arc<Sighting>);

impl Audience {
    pub fn join(&self) -> Watcher {
        let sighting = Arc::default();
        let mut pages = self.0.lock();
        pages.retain(|page| page.strong_count() > 0);
        pages.push(Arc::downgrade(&sighting));
        Watcher(sighting)
    }

    /// `id` is an op's or a session's.
    pub fn is_watching(&self, id: &str) -> bool {
        let pages = self.0.lock();
        pages.iter().filter_map(Weak::upgrade).any(|page| {
            let sighting = page.lock();
            sighting
                .as_ref()
                .is_some_and(|(seen, at)| seen == id && at.elapsed() < HEARD_WITHIN)
        })
    }
}

impl Watcher {
    pub fn is_seeing(&self, id: Option<&str>) {
        let mut sighting = self.0.lock();
        *sighting = id.map(|id| (id.to_owned(), Instant::now()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_page_that_is_silent_or_closed_watches_nothing() {
        let audience = Audience::default();
        let page = audience.join();
        page.is_seeing(Some("op_1"));
        assert!(audience.is_watching("op_1") && !audience.is_watching("op_2"));
        tokio::time::advance(HEARD_WITHIN).await;
        assert!(!audience.is_watching("op_1"));
        page.is_seeing(Some("op_1"));
        drop(page);
        assert!(!audience.is_watching("op_1"));
    }
}
