use std::{cell::RefCell, sync::Arc, time::Duration};

use tokio::{
    sync::broadcast,
    time::{sleep, timeout},
};

use super::*;
use crate::{
    books,
    dsh::{Error, Upstream},
    health::Status,
    ledger::{self, Ledger, OpFilter},
    model::{
        MessageId, OpStatus, SessionId, State,
        log::{Ending, History, Mark, Message, Origin},
    },
    observer::{Observer, driver::Driver, heartbeat, source::Source},
    tariff::Tariffs,
};

/// A dsh with one session, `a`.
#[derive(Default)]
struct Played {
    log: Vec<Event>,
    unsent: Vec<Signal>,
    hides_history: bool,
}

impl Source for &RefCell<Played> {
    async fn signals(&mut self, patience: Duration) -> Result<Vec<Signal>, Error> {
        sleep(patience.max(Duration::from_millis(1))).await;
        Ok(std::mem::take(&mut self.borrow_mut().unsent))
    }

    async fn sessions(&self) -> Result<Vec<Session>, Error> {
        Ok(vec![session("a")])
    }

    async fn history(&self, _: &Session, mark: Option<Mark>) -> Result<History, Error> {
        let Played {
            log,
            hides_history: false,
            ..
        } = &*self.borrow()
        else {
            return Err(Error::Unexpected("hidden".into()));
        };
        let from = mark.map_or(0, |mark| mark.seq as usize + 1);
        Ok(History {
            events: log[from..].to_vec(),
            from_start: from == 0,
            next_seq: log.len() as i64,
        })
    }

    async fn unqueue(&self, _: &SessionId, _: &MessageId) -> Result<(), Error> {
        Ok(())
    }
}

impl Played {
    fn write(&mut self, kind: Kind, is_sent: bool) {
        let event = event(self.log.len() as i64, kind);
        self.unsent
            .extend(is_sent.then(|| logged("a", event.clone())));
        self.log.push(event);
    }

    fn set_running(&mut self, running: bool) {
        self.unsent.push(Signal::Running {
            session_id: "a".into(),
            running,
        });
    }
}

/// Plays a scene while an op runs in `a`.
async fn during_a_turn(scene: impl AsyncFnOnce(&RefCell<Played>, &Observer)) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger");
    ledger::file::create(&path).unwrap();
    let observer = Observer {
        upstream: Arc::new(Upstream::new(folder.path().join("cookie"), None)),
        ledger: Ledger::open(&path, Tariffs::default(), Vec::new())
            .await
            .unwrap(),
        status: Status::default(),
        output: broadcast::Sender::new(1),
        drafts: Default::default(),
        attached: true,
    };
    let mut played = Played::default();
    let prompt = Message {
        id: "m".into(),
        text: "go".into(),
        origin: Origin::Prompt(None),
    };
    played.write(Kind::TurnStarted(1), false);
    played.write(Kind::Message(prompt), false);
    let dsh = RefCell::new(played);
    let listed = vec![Session {
        running: true,
        ..session("a")
    }];
    let driver = Driver::begin(&observer, &dsh, listed).await.unwrap();
    tokio::select! {
        Err(failure) = driver.run() => panic!("{failure}"),
        () = scene(&dsh, &observer) => {}
    }
}

async fn status_after(seconds: u64, observer: &Observer) -> OpStatus {
    sleep(Duration::from_secs(seconds)).await;
    let filter = OpFilter {
        limit: 1,
        ..OpFilter::default()
    };
    let list = observer
        .ledger
        .read(move |db| books::view::ops(db, &filter));
    list.await.unwrap().ops[0].status
}

#[tokio::test(start_paused = true)]
async fn a_gap_in_the_live_events_is_filled_from_history() {
    during_a_turn(async |dsh, observer| {
        assert_eq!(status_after(30, observer).await, OpStatus::Running);
        dsh.borrow_mut()
            .write(Kind::TurnEnded(Ending::Completed), false);
        dsh.borrow_mut().write(Kind::Titled("t".into()), true);
        assert_eq!(status_after(1, observer).await, OpStatus::Ok);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_stops_with_no_end_in_the_log_is_interrupted() {
    during_a_turn(async |dsh, observer| {
        dsh.borrow_mut().set_running(false);
        assert_eq!(status_after(3, observer).await, OpStatus::Interrupted);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_late_turn_of_an_ended_op_that_stops_with_no_end_leaves_its_session_free() {
    during_a_turn(async |dsh, observer| {
        let ledger = &observer.ledger;
        let op = ledger
            .read(|db| db.ops().unended())
            .await
            .unwrap()
            .remove(0);
        dsh.borrow_mut()
            .write(Kind::TurnEnded(Ending::Completed), true);
        assert_eq!(status_after(3, observer).await, OpStatus::Ok);

        let late = Message {
            id: "late".into(),
            text: "also this".into(),
            origin: Origin::Prompt(Some(op.id.steering("1"))),
        };
        dsh.borrow_mut().write(Kind::TurnStarted(2), true);
        dsh.borrow_mut().write(Kind::Message(late), true);
        let open_turns_after = async |seconds| {
            sleep(Duration::from_secs(seconds)).await;
            ledger.read(|db| db.turns().open()).await.unwrap()
        };
        assert_eq!(open_turns_after(3).await, [("a".into(), Some(op.key))]);
        dsh.borrow_mut().set_running(false);
        assert_eq!(open_turns_after(3).await, []);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_history_that_cannot_be_read_shows_in_health_and_ends_no_op() {
    during_a_turn(async |dsh, observer| {
        dsh.borrow_mut().hides_history = true;
        dsh.borrow_mut()
            .write(Kind::TurnEnded(Ending::Completed), false);
        dsh.borrow_mut().set_running(false);
        assert_eq!(status_after(10, observer).await, OpStatus::Running);
        assert!(observer.status.get().blind_to(&"a".into()).is_some());

        dsh.borrow_mut().hides_history = false;
        assert_eq!(status_after(20, observer).await, OpStatus::Ok);
        assert!(observer.status.get().blind_to(&"a".into()).is_none());
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_log_that_the_ledger_cannot_store_is_unreadable_and_observing_goes_on() {
    during_a_turn(async |dsh, observer| {
        let run = |sql| observer.ledger.write(move |db| db.sql.run(sql, []));
        run("CREATE TRIGGER refuse BEFORE UPDATE ON turns BEGIN SELECT raise(ABORT, 'no'); END")
            .await
            .unwrap();
        dsh.borrow_mut()
            .write(Kind::TurnEnded(Ending::Completed), false);
        dsh.borrow_mut().set_running(false);
        assert_eq!(status_after(10, observer).await, OpStatus::Running);
        assert_eq!(observer.status.get().unreadable_sessions, 1);

        run("DROP TRIGGER refuse").await.unwrap();
        assert_eq!(status_after(20, observer).await, OpStatus::Ok);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_frozen_dsh_shows_within_fifteen_seconds() {
    let status = Status::default();
    status.set(State::Ready, None);
    let beating = heartbeat::keep_beating(std::future::pending, &status);
    assert!(timeout(Duration::from_secs(15), beating).await.is_err());
    assert_eq!(status.get().fault().unwrap().state, State::Unreachable);
}
