use proptest::{collection::vec, prelude::*, sample::Index};
use serde_json::Value;

use super::*;
use crate::testing::fuzz::seeded;

/// One request of a turn.
#[derive(Clone, Debug)]
enum Step {
    Refused,
    Silent,
    MeteredThenFailed(i64),
    Failed(i64),
    Chunked(i64),
    Tool(i64),
}

type Turns = Vec<Vec<Step>>;

fn turns() -> impl Strategy<Value = Turns> {
    let output = || 1..1000_i64;
    let step = prop_oneof![
        Just(Step::Refused),
        Just(Step::Silent),
        output().prop_map(Step::MeteredThenFailed),
        output().prop_map(Step::Failed),
        output().prop_map(Step::Chunked),
        output().prop_map(Step::Tool),
    ];
    vec(vec(step, 1..4), 1..4)
}

impl Step {
    fn events(&self, id: &str) -> Vec<Kind> {
        let failure = |tokens, refused| Kind::RequestFailed { tokens, refused };
        match *self {
            Self::Refused => vec![failure(None, true)],
            Self::Silent => vec![failure(None, false)],
            Self::MeteredThenFailed(output) => {
                vec![Kind::Metered(tokens(output)), failure(None, false)]
            }
            Self::Failed(output) => vec![failure(Some(tokens(output)), false)],
            Self::Chunked(output) => vec![Kind::Metered(tokens(output)), reply(id, output)],
            Self::Tool(output) => [vec![reply(id, output)], call(None)].concat(),
        }
    }

    fn billed(&self) -> i64 {
        match *self {
            Self::Refused | Self::Silent => 0,
            Self::MeteredThenFailed(output)
            | Self::Failed(output)
            | Self::Chunked(output)
            | Self::Tool(output) => output,
        }
    }
}

fn log_of(session: usize, turns: &Turns) -> Vec<Event> {
    let mut kinds = Vec::new();
    for (number, steps) in (1..).zip(turns) {
        let mut middle = Vec::new();
        for (position, step) in steps.iter().enumerate() {
            middle.extend((position > 0).then_some(Kind::RequestStarted));
            middle.extend(step.events(&format!("m{session}.{number}.{position}")));
        }
        kinds.extend(turn(number, &format!("p{session}.{number}"), middle));
    }
    log(LATE_EVENING, kinds)
}

/// Which session moves next, by how many events, and whether its log is read from the start.
type Arrival = (Index, usize, bool);

/// Nothing but the ledger is kept between two reads, so each is also a restart.
fn ledger_after(sessions: &[Turns], arrivals: &[Arrival]) -> InMemory {
    let ledger = InMemory::default();
    let db = ledger.db();
    let logs: Vec<_> = sessions
        .iter()
        .enumerate()
        .map(|(number, turns)| log_of(number, turns))
        .collect();
    let mut read = vec![0; logs.len()];
    let given = arrivals
        .iter()
        .map(|(which, count, again)| (which.index(logs.len()), *count, *again));
    let the_rest = logs
        .iter()
        .enumerate()
        .map(|(number, log)| (number, log.len(), false));
    for (number, count, from_start) in given.chain(the_rest) {
        let id = format!("s{number}");
        let from = if from_start { 0 } else { read[number] };
        read[number] = (read[number] + count).min(logs[number].len());
        add_session(db, &id, None, false);
        read_log(
            db,
            &id.as_str().into(),
            &logs[number][from..read[number]],
            from_start,
        )
        .unwrap();
        settle(db, &id, Activity::Recent);
    }
    ledger
}

fn ops_of(db: Db) -> Value {
    let mut ops = all_ops(db);
    ops.sort_by(|one, other| one.op_id.cmp(&other.op_id));
    json!(ops)
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_interleaving_with_restarts_and_replays_gives_the_same_ops(
        sessions in vec(turns(), 1..4),
        arrivals in vec((any::<Index>(), 1..6_usize, prop::bool::weighted(0.2)), 0..40),
    ) {
        let [plain, shuffled] = [&[][..], &arrivals].map(|order| ledger_after(&sessions, order));
        prop_assert_eq!(ops_of(shuffled.db()), ops_of(plain.db()));
        let bill: i64 = sessions.iter().flatten().flatten().map(Step::billed).sum();
        prop_assert_eq!(total(shuffled.db()).output_tokens, bill);
    }

    #[test]
    fn replaying_changes_nothing_and_each_op_is_announced_once(turns in turns()) {
        let ledger = ledger_after(std::slice::from_ref(&turns), &[]);
        let db = ledger.db();
        let before = (ops_of(db), total(db));
        read_whole(db, "s0", &log_of(0, &turns));
        settle(db, "s0", Activity::Idle);
        prop_assert_eq!((ops_of(db), total(db)), before);
        prop_assert_eq!(db.notices().after(0).unwrap().len(), turns.len());
    }
}
