//! Each request counts once, whichever side tells of it, in whatever order, and however often.

use fastrand::Rng;

use super::*;
use crate::model::{
    Purpose,
    charge::{Charge, Completion},
};

/// What dsh did, as its log and as the guard have it.
#[derive(Default)]
struct Story {
    events: Vec<Event>,
    charges: Vec<Charge>,
    now: i64,
    turn: i64,
}

impl Story {
    /// Lines often share a millisecond.
    fn log(&mut self, kind: Kind, random: &mut Rng) {
        self.now += random.i64(0..2);
        let (seq, time) = (self.events.len() as i64, Time(LATE_EVENING + self.now));
        self.events.push(Event { seq, time, kind });
    }

    /// Returns its tokens, which no other request has.
    fn charge(&mut self, purpose: Purpose, completion: Completion, lasts: i64) -> Option<Tokens> {
        let number = self.charges.len() as i64;
        let begun_at = Time(LATE_EVENING + self.now);
        self.now += lasts;
        let ended_at = Time(LATE_EVENING + self.now);
        let used = (completion == Completion::Whole).then(|| tokens(1000 + number));
        self.charges.push(Charge {
            id: format!("charge {number}"),
            session: Some(Session::with_id("a".into())),
            turn: Some(self.turn),
            purpose,
            model: model(),
            begun_at,
            sent_at: ended_at,
            ended_at,
            completion,
            tokens: used,
            ..Charge::default()
        });
        used
    }

    fn side_request(
        &mut self,
        id: &str,
        purpose: Purpose,
        tokens: Option<Tokens>,
        random: &mut Rng,
    ) {
        let (id, model) = (id.into(), Some(model()));
        self.log(
            Kind::SideRequest {
                id,
                purpose,
                model,
                tokens,
            },
            random,
        );
    }

    fn step(&mut self, random: &mut Rng) {
        use Completion::{Cut, Free, Whole};
        let id = format!("message {}", self.events.len());
        // The last is a night spent waiting at a budget.
        let lasts = [1, 1, 2, 3000, 36_000_000][random.usize(..5)];
        let ending = [Whole, Whole, Whole, Cut, Free][random.usize(..5)];
        match random.usize(..8) {
            0 => {
                let purpose = [Purpose::Title, Purpose::Search][random.usize(..2)];
                self.side_request(&id, purpose, None, random);
                self.charge(purpose, ending, lasts.min(3000));
            }
            1 => {
                self.side_request(&id, Purpose::Compaction, None, random);
                if let Some(used) = self.charge(Purpose::Compaction, ending, lasts) {
                    self.side_request(&id, Purpose::Compaction, Some(used), random);
                }
            }
            2 => drop(self.charge(Purpose::Review, ending, lasts)),
            _ => {
                self.log(Kind::RequestStarted, random);
                let used = self.charge(Purpose::Turn, ending, lasts);
                let failed = |refused| Kind::RequestFailed {
                    tokens: None,
                    refused,
                };
                match (used, random.usize(..4)) {
                    (None, 0) => self.log(Kind::StepEnded, random),
                    (None, _) => self.log(failed(ending == Free), random),
                    // An empty reply, whose usage dsh drops.
                    (Some(_), 0) => self.log(failed(false), random),
                    (Some(used), choice) => {
                        if choice == 1 {
                            self.log(Kind::Metered(used), random);
                        }
                        self.log(reply(&id, used.output), random);
                    }
                }
            }
        }
    }

    fn told(random: &mut Rng) -> Self {
        let mut story = Self::default();
        for turn in 1..=1 + random.i64(0..3) {
            story.turn = turn;
            story.log(Kind::TurnStarted(turn), random);
            let prompt = message(&format!("prompt {turn}"), Origin::Prompt(None));
            story.log(Kind::Message(prompt), random);
            for _ in 0..random.usize(..8) {
                story.step(random);
            }
            story.log(Kind::TurnEnded(Ending::Completed), random);
            story.now += 1;
        }
        story
    }
}

/// Requests, their output, and those that are unmetered.
fn bill<'a>(charges: impl Iterator<Item = &'a Charge> + Clone) -> (i64, i64, i64) {
    let outputs = charges.clone().filter_map(|it| Some(it.tokens?.output));
    let cut = charges.filter(|it| it.completion == Completion::Cut);
    (
        outputs.clone().count() as i64,
        outputs.sum(),
        cut.count() as i64,
    )
}

fn counted(usage: &Usage) -> (i64, i64, i64) {
    (
        usage.requests,
        usage.output_tokens,
        usage.unmetered_requests,
    )
}

/// Each side arrives in its own order, and either may be far ahead.
fn arrive(db: Db, story: &Story, random: &mut Rng) {
    let (mut events, mut charges) = (
        story.events.iter().peekable(),
        story.charges.iter().peekable(),
    );
    let bias = random.usize(..11);
    while events.peek().is_some() || charges.peek().is_some() {
        if random.usize(..12) <= bias {
            let event = Vec::from_iter(events.next().cloned());
            read_log(db, &"a".into(), &event, false).unwrap();
        } else if let Some(charge) = charges.next() {
            if random.usize(..4) == 0 {
                let in_flight = Charge {
                    completion: Completion::Cut,
                    tokens: None,
                    ..charge.clone()
                };
                requests::record_charge(db, &in_flight).unwrap();
            }
            requests::record_charge(db, charge).unwrap();
        }
    }
}

#[test]
fn the_ledger_is_the_guards_bill_and_each_op_has_its_own_turns_part() {
    for seed in 0..150 {
        let random = &mut Rng::with_seed(seed);
        let (story, ledger) = (Story::told(random), InMemory::default());
        let db = ledger.db();
        add_session(db, "a", None, false);
        arrive(db, &story, random);
        for _ in 0..2 {
            for by in <Grouping as clap::ValueEnum>::value_variants() {
                let total = db.usage().report(*by, None, None).unwrap().total;
                assert_eq!(
                    counted(&total),
                    bill(story.charges.iter()),
                    "seed {seed}, by {by}"
                );
            }
            for (turn, op) in (1..).zip(all_ops(db).iter().rev()) {
                let own = story.charges.iter().filter(|it| it.turn == Some(turn));
                assert_eq!(counted(&op.usage), bill(own), "seed {seed}, turn {turn}");
            }
            read_whole(db, "a", &story.events);
            for charge in &story.charges {
                requests::record_charge(db, charge).unwrap();
            }
        }
    }
}

#[test]
fn a_reply_that_the_guard_never_told_of_still_counts_by_the_log() {
    for seed in 0..100 {
        let random = &mut Rng::with_seed(seed);
        let (mut story, ledger) = (Story::told(random), InMemory::default());
        let db = ledger.db();
        add_session(db, "a", None, false);
        let (_, output, _) = bill(story.charges.iter());
        let is_logged = |charge: &Charge| {
            let has_it = |event: &Event| matches!(event.kind, Kind::Reply { tokens, .. } if tokens == charge.tokens);
            story.events.iter().any(has_it)
        };
        // A full disk and then a kill take the guard's last words.
        let kept = random.usize(..=story.charges.len());
        let lost = story.charges[kept..].to_vec();
        let unknown = lost
            .iter()
            .filter(|it| !is_logged(it) && it.purpose != Purpose::Compaction);
        let (_, unknown_output, _) = bill(unknown.collect::<Vec<_>>().into_iter());
        story.charges.truncate(kept);
        arrive(db, &story, random);
        assert_eq!(
            total(db).output_tokens,
            output - unknown_output,
            "seed {seed}"
        );
    }
}
