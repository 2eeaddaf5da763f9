//! Ingest of recorded frames, and queries on a large ledger. Each figure is shown beside its target.

mod month;

use std::time::{Duration, Instant};

use dsh_gateway::{
    books,
    dsh::parse_frame,
    ledger::{self, Db, Ledger, OpFilter},
    lifecycle::settle::Activity,
    model::{Grouping, Session, SessionId, Time, log::Signal},
    search::{self, Query},
    tariff::Tariffs,
};

use self::month::{Month, OPS_A_SESSION};

/// One session of dsh 0.1.0-rc.8: two prompts, a 400-token answer and a compaction. Its ids hold `@copy@`.
const RECORDING: &str = include_str!("recorded-frames.jsonl");
const SESSIONS: i64 = 10_000;
/// 2026-12-01 00:00 in Beijing.
const MONTH_START: i64 = 1_796_054_400_000;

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

fn session(id: &SessionId) -> Session {
    Session {
        id: id.clone(),
        cwd: Some("/projects/0".into()),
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
                db.sessions().add(&session(id))?;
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

async fn fill(ledger: &Ledger) -> anyhow::Result<()> {
    let month = Month {
        start: Time(MONTH_START),
        sessions: SESSIONS,
        projects: (0..200).map(|n| format!("/projects/{n}")).collect(),
    };
    month.write_to(ledger).await?;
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
    // The commonest two characters of the generated texts, in turns: many texts have both pairs, and none has the phrase.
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
