//! A generated month of work, for the benchmarks that need a large ledger.

use std::sync::Arc;

use dsh_gateway::{
    books,
    ledger::{Db, Ledger},
    lifecycle::settle::Activity,
    model::{
        Session, SessionId, Time, Tokens,
        log::{Ending, Event, Kind, Message, Model, Origin},
    },
};

pub const OPS_A_SESSION: i64 = 10;
pub const MONTH_MS: i64 = 31 * 86_400_000;
const REQUESTS_AN_OP: i64 = 10;
const SESSIONS_A_WRITE: usize = 100;

pub struct Month {
    pub start: Time,
    pub sessions: i64,
    /// Their folders. The sessions take turns in them.
    pub projects: Vec<String>,
}

impl Month {
    pub async fn write_to(self, ledger: &Ledger) -> anyhow::Result<()> {
        let numbers = Vec::from_iter(0..self.sessions);
        let month = Arc::new(self);
        for batch in numbers.chunks(SESSIONS_A_WRITE) {
            let (month, batch) = (month.clone(), batch.to_vec());
            let add = move |db: Db| batch.iter().try_for_each(|&n| month.add_session(db, n));
            ledger.write(add).await?;
        }
        Ok(())
    }

    fn add_session(&self, db: Db, n: i64) -> rusqlite::Result<()> {
        let (id, mut random) = (
            SessionId::from(format!("session-{n:032}")),
            fastrand::Rng::with_seed(n as u64),
        );
        let model = Model {
            provider: "deepseek-official".into(),
            model: "deepseek-flash".into(),
        };
        let tokens = Some(Tokens {
            input: 900,
            cache_read: 40_000,
            output: 300,
            ..Tokens::default()
        });
        let mut kinds = Vec::new();
        for op in 0..OPS_A_SESSION {
            let prompt = Message {
                id: format!("{id}/{op}").into(),
                text: text(&mut random),
                origin: Origin::Prompt(None),
            };
            kinds.extend([Kind::TurnStarted(op), Kind::Message(prompt)]);
            for step in 1..=REQUESTS_AN_OP {
                let text = if step == REQUESTS_AN_OP {
                    text(&mut random)
                } else {
                    String::new()
                };
                kinds.push(Kind::Reply {
                    id: format!("{id}/{op}/{step}").into(),
                    text,
                    model: Some(model.clone()),
                    tokens,
                });
            }
            kinds.push(Kind::TurnEnded(Ending::Completed));
        }
        let start = self.start.0 + n * (MONTH_MS / self.sessions);
        let events: Vec<_> = (0..)
            .zip(kinds)
            .map(|(seq, kind)| Event {
                seq,
                time: Time(start + seq * 1000),
                kind,
            })
            .collect();
        db.sessions().add(&Session {
            id: id.clone(),
            cwd: Some(self.projects[n as usize % self.projects.len()].clone()),
            ..Session::default()
        })?;
        books::read_log(db, &id, &events, true)?;
        books::settling::settle(db, &id, Activity::Recent, Time::now()).map(drop)
    }
}

/// About 60 characters, drawn unevenly from 3,000 as in real Chinese, with `的` in every text.
fn text(random: &mut fastrand::Rng) -> String {
    let mut text = String::from("这个项目的");
    for _ in 0..random.usize(20..90) {
        match random.u8(..20) {
            0 => text.push('的'),
            1 => text.push('，'),
            2 => text.push_str(&format!(" word{} ", random.u16(..2000))),
            _ => text.extend(char::from_u32(0x4E00 + 3000_f64.powf(random.f64()) as u32)),
        }
    }
    text
}
