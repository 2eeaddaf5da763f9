//! Ingest of recorded frames, and queries on a large ledger. Each figure is shown beside its target.

use std::time::{Duration, Instant};

use dsh_gateway::{
    books,
    dsh::parse_frame,
    ledger::{self, Db, Ledger, OpFilter},
    lifecycle::settle::Activity,
    model::{
        Grouping, Session, SessionId, Time, Tokens,
        log::{Ending, Event, Kind, Message, Model, Origin, Signal},
    },
    search::{self, Query},
    tariff::Tariffs,
};

/// One session of dsh 0.1.0-rc.8: two prompts, a 400-token answer and a compaction. Its ids hold `@copy@`.
const RECORDING: &str = include_str!("recorded-frames.jsonl");
const SESSIONS: i64 = 10_000;
const OPS_A_SESSION: i64 = 10;
const REQUESTS_AN_OP: i64 = 10;
/// 2026-12-01 00:00 in Beijing.
const MONTH_START: i64 = 1_796_054_400_000;
const MONTH_MS: i64 = 31 * 86_400_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let open = async |name| {
        let path = folder.path().join(name);
        ledger::file::create(&path)?;
        Ledger::open(&path, Tariffs::default(), Vec::new()).await
    };
    ingest(&open("ingest").await?).await?;
    let large = open("large").await?;
    fill(&large).await?;
    queries(&large).await
}

fn session(id: &str, project: i64) -> Session {
    Session {
        id: id.into(),
        cwd: Some(format!("/projects/{project}")),
        ..Session::default()
    }
}

/// As the observer does it: parse every frame, and commit what matters once for each 1,024 frames.
async fn ingest(ledger: &Ledger) -> anyhow::Result<()> {
    let copies = (0..1000)
        .map(|n| RECORDING.replace("@copy@", &n.to_string()))
        .collect::<Vec<_>>();
    let frames: Vec<_> = copies.iter().flat_map(|copy| copy.lines()).collect();
    let began = Instant::now();
    frames
        .iter()
        .try_for_each(|frame| serde_json::from_str::<serde_json::Value>(frame).map(drop))?;
    let parsing_alone = began.elapsed();

    let began = Instant::now();
    for batch in frames.chunks(1024) {
        let logged = batch
            .iter()
            .filter_map(|frame| match parse_frame(frame).ok()?? {
                Signal::Logged { session_id, event } if event.kind.matters() => {
                    Some((session_id, event))
                }
                _ => None,
            });
        let logged: Vec<_> = logged.collect();
        let store = ledger.write(move |db| {
            logged.chunk_by(|a, b| a.0 == b.0).try_for_each(|run| {
                let (id, events) = (
                    &run[0].0,
                    run.iter()
                        .map(|(_, event)| event.clone())
                        .collect::<Vec<_>>(),
                );
                db.sessions().add(&session(id, 0))?;
                books::read_log(db, id, &events, false)?;
                books::settling::settle(db, id, Activity::Recent, Time::now()).map(drop)
            })
        });
        store.await?;
    }
    let took = began.elapsed().as_secs_f64();
    let requests = ledger
        .read(|db| db.usage().report(Grouping::Day, None, None))
        .await?
        .total
        .requests;
    let (rate, ratio) = (
        frames.len() as f64 / took,
        took / parsing_alone.as_secs_f64(),
    );
    println!(
        "ingest: {rate:.0} frames/s (target 100000), {ratio:.2} of the time to parse them as JSON; {requests} requests stored"
    );
    Ok(())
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

async fn fill(ledger: &Ledger) -> anyhow::Result<()> {
    for hundred in 0..SESSIONS / 100 {
        ledger
            .write(move |db| {
                (hundred * 100..(hundred + 1) * 100).try_for_each(|n| add_session(db, n))
            })
            .await?;
    }
    let total = ledger
        .read(|db| db.usage().report(Grouping::Day, None, None))
        .await?
        .total;
    println!(
        "ledger: {} requests in one month, {} messages, {SESSIONS} sessions",
        total.requests,
        SESSIONS * OPS_A_SESSION * 2
    );
    Ok(())
}

fn add_session(db: Db, n: i64) -> rusqlite::Result<()> {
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
    let start = MONTH_START + n * (MONTH_MS / SESSIONS);
    let events: Vec<_> = (0..)
        .zip(kinds)
        .map(|(seq, kind)| Event {
            seq,
            time: Time(start + seq * 1000),
            kind,
        })
        .collect();
    db.sessions().add(&session(&id, n % 200))?;
    books::read_log(db, &id, &events, true)?;
    books::settling::settle(db, &id, Activity::Recent, Time::now()).map(drop)
}

async fn queries(ledger: &Ledger) -> anyhow::Result<()> {
    time(ledger, "ops list", |db| {
        books::view::ops(
            db,
            &OpFilter {
                limit: 50,
                ..OpFilter::default()
            },
        )
    })
    .await?;
    for &by in <Grouping as clap::ValueEnum>::value_variants() {
        let (first, last) = (
            jiff::civil::date(2026, 12, 1),
            jiff::civil::date(2026, 12, 31),
        );
        time(ledger, &format!("usage by {by}"), move |db| {
            db.usage().report(by, Some(first), Some(last))
        })
        .await?;
    }
    let repeated = "的".repeat(500);
    // The commonest two characters of `text`, in turns: many texts have both pairs, and none has the phrase.
    let alternating = "的丁".repeat(250);
    for query in [
        "的",
        &repeated,
        &alternating,
        "项目",
        "这个项目的",
        "word7",
        "的 项目 ， word7",
        "没有这个",
    ] {
        let name = format!(
            "search {} ({} characters)",
            query.chars().take(12).collect::<String>(),
            query.chars().count()
        );
        let query = std::sync::Arc::new(Query::parse(query)?);
        time(ledger, &name, move |db| search::find(db, &query, 0)).await?;
    }
    Ok(())
}

/// The median of five runs, with the answer turned into JSON.
async fn time<T: serde::Serialize + Send + 'static>(
    ledger: &Ledger,
    name: &str,
    query: impl FnOnce(Db) -> rusqlite::Result<T> + Clone + Send + 'static,
) -> anyhow::Result<()> {
    let mut runs: Vec<Duration> = Vec::new();
    for _ in 0..5 {
        let began = Instant::now();
        serde_json::to_vec(&ledger.read(query.clone()).await?)?;
        runs.push(began.elapsed());
    }
    runs.sort();
    let ms = runs[2].as_secs_f64() * 1000.0;
    println!("{name}: {ms:.1} ms, {:.2} of the 100 ms target", ms / 100.0);
    Ok(())
}
