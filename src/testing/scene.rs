//! The workers around a fake dsh, on paused time.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::{task::JoinSet, time::sleep};

use crate::{
    books,
    checkpoints::Checkpoints,
    config::{DataDir, LiveSettings, Settings},
    dsh::{Client, FakeDsh, Upstream},
    health::{CompatibilityGate, Status},
    ledger::{self, Ledger},
    lifecycle::{OpKey, settle::Activity},
    model::{Budgets, Money, Op, Problem, SessionId, State, Time},
    ops::{Edges, Ops},
    tariff::Tariffs,
};

pub struct Scene {
    pub dsh: Arc<FakeDsh>,
    pub ops: Ops,
    pub checkpoints: Arc<Checkpoints>,
    pub project: String,
    workers: JoinSet<()>,
    _folder: tempfile::TempDir,
}

impl Scene {
    pub async fn new(daily_budget: Option<Money>) -> Self {
        let budgets = Budgets {
            day: daily_budget,
            ..Budgets::default()
        };
        Self::under(budgets).await
    }

    pub async fn under(budgets: Budgets) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(folder.path()).unwrap();
        let data = DataDir::new(Some(top.join("data"))).unwrap();
        data.create().unwrap();
        std::fs::create_dir(top.join("project")).unwrap();
        ledger::file::create(&data.ledger()).unwrap();
        let (dsh, status) = (Arc::new(FakeDsh::default()), Status::default());
        let ledger = Ledger::open(&data.ledger(), Tariffs::default(), Vec::new()).await;
        let edges = Edges {
            upstream: Arc::new(Upstream::new(data.join("cookie"), None)),
            ledger: ledger.unwrap(),
            compatibility: CompatibilityGate {
                data: data.clone(),
                status: status.clone(),
                rehearses: false,
            },
            status,
            data,
        };
        edges.upstream.set_client(Some(dsh.client()));
        edges.status.update(|facts| facts.state = State::Ready);
        let checkpoints = Checkpoints::new(
            edges.data.clone(),
            edges.ledger.clone(),
            edges.status.clone(),
            1 << 30,
        );
        let checkpoints = Arc::new(checkpoints);
        let settings = Settings {
            daily_budget: budgets.day,
            monthly_budget: budgets.month,
            max_cost: budgets.op,
            ..Settings::default()
        };
        let mut scene = Self {
            dsh,
            ops: Ops::new(edges, checkpoints.clone(), LiveSettings::new(settings)),
            checkpoints,
            project: top.join("project").to_string_lossy().into_owned(),
            workers: JoinSet::new(),
            _folder: folder,
        };
        scene.restart_workers();
        scene
    }

    pub fn restart_workers(&mut self) {
        self.workers = JoinSet::new();
        self.workers.spawn(self.ops.dispatcher.clone().run());
        self.workers.spawn(self.checkpoints.clone().keep_records());
        let (dsh, ledger) = (self.dsh.clone(), self.ops.edges.ledger.clone());
        self.workers.spawn(async move {
            let client = dsh.client();
            loop {
                read_logs(&client, &ledger).await;
                dsh.logged.notified().await;
            }
        });
    }

    /// Long enough for all that needs no time to be done.
    pub async fn settle(&self) {
        sleep(Duration::from_secs(1)).await;
    }

    /// A read-only task in the project, with these fields over it.
    pub async fn submit(&self, fields: Value, key: Option<&str>) -> Result<OpKey, Problem> {
        let mut request = json!({"task": "go", "cwd": self.project, "permissionMode": "read-only"});
        let given = fields.as_object().unwrap().clone();
        request.as_object_mut().unwrap().extend(given);
        let request = serde_json::from_value(request).unwrap();
        self.ops
            .intake
            .accept(request, key.map(str::to_owned))
            .await
    }

    /// Returns once it is sent, if nothing is in its way.
    pub async fn delegate(&self, fields: Value) -> (OpKey, SessionId) {
        let op = self.submit(fields, None).await.unwrap();
        self.settle().await;
        (op, self.op(op).await.session_id.unwrap())
    }

    pub async fn op(&self, op: OpKey) -> Op {
        let shown = self
            .ops
            .edges
            .ledger
            .read(move |db| books::view::op(db, op));
        shown.await.unwrap()
    }

    /// Its status, or why it has stopped.
    pub async fn standing(&self, op: OpKey) -> &'static str {
        match self.op(op).await {
            Op { queued: true, .. } => "queued",
            Op {
                stop_reason: Some(reason),
                ..
            } => reason.as_str(),
            Op { status, .. } => status.as_str(),
        }
    }

    pub async fn finish(&self, session_id: &SessionId) {
        self.dsh.end_turn(session_id, "completed");
        self.settle().await;
    }
}

/// What the observer does, which has tests of its own.
async fn read_logs(client: &Client, ledger: &Ledger) {
    for session in client.sessions().await.unwrap() {
        let id = session.id.clone();
        let mark = ledger
            .read(move |db| db.sessions().mark(&id))
            .await
            .unwrap();
        let Ok(history) = client.history(&session, mark).await else {
            continue;
        };
        let read = ledger.write(move |db| {
            db.sessions().add(&session)?;
            books::read_log(db, &session.id, &history.events, history.from_start)?;
            books::settling::settle(db, &session.id, Activity::Recent, Time::now())
        });
        read.await.unwrap();
    }
}
