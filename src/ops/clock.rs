//! The time by which limits are judged, and keeping the machine awake while there is work.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
    mpsc,
};

use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};

use crate::{
    books,
    ledger::Ledger,
    lifecycle::clock::{self, TICK},
    model::Time,
};

pub struct Clock {
    ledger: Ledger,
    last_look: Mutex<(Time, Instant)>,
    is_ticking: AtomicBool,
    keeps_awake: AtomicBool,
}

impl Clock {
    pub(super) fn new(ledger: Ledger) -> Self {
        Self {
            ledger,
            last_look: Mutex::new((Time::now(), Instant::now())),
            is_ticking: AtomicBool::new(false),
            keeps_awake: AtomicBool::new(false),
        }
    }

    /// Any jump before it is in the ledger by the time that this returns.
    pub async fn now(&self) -> Time {
        let mut last_look = self.last_look.lock().await;
        let (before, looked_at) = std::mem::replace(&mut *last_look, (Time::now(), Instant::now()));
        let (now, passed) = (last_look.0, last_look.1 - looked_at);
        if let Some(jump) = clock::jump(before, now, passed, self.is_ticking.load(Ordering::SeqCst))
        {
            tracing::debug!("the clock has jumped: {jump:?}");
            // Ops are stopped in any case if the ledger cannot be written.
            let _ = self
                .ledger
                .write(move |db| books::clock::follow(db, jump))
                .await;
        }
        now
    }

    /// It takes effect at the next tick.
    pub(super) fn keep_awake(&self, is_needed: bool) {
        self.keeps_awake.store(is_needed, Ordering::SeqCst);
    }

    pub async fn keep_ticking(self: Arc<Self>) {
        self.now().await;
        self.is_ticking.store(true, Ordering::SeqCst);
        let mut wakefulness = None;
        loop {
            sleep(TICK).await;
            self.now().await;
            wakefulness = match self.keeps_awake.load(Ordering::SeqCst) {
                true => wakefulness.or_else(|| Some(Wakefulness::begin())),
                false => None,
            };
        }
    }
}

/// Keeps the machine from idle sleep until it is dropped. Closing a lid still puts it to sleep.
struct Wakefulness {
    _until_dropped: mpsc::Sender<()>,
}

impl Wakefulness {
    /// On a thread of its own, since Windows books it to one, and asking for it blocks on Linux.
    fn begin() -> Self {
        let (sender, dropped) = mpsc::channel();
        let _ = std::thread::Builder::new().spawn(move || {
            let lock = keepawake::Builder::default()
                .idle(true)
                .app_name(env!("CARGO_PKG_NAME"))
                .reason("dsh is at work")
                .create();
            match lock {
                Ok(_lock) => drop(dropped.recv()),
                Err(error) => tracing::debug!("cannot keep the machine awake: {error}"),
            }
        });
        Self {
            _until_dropped: sender,
        }
    }
}
