//! A project, its checkpoints, and the calls that the path of a step makes.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    changes::{
        Limits, Store, Transaction,
        store::{Role, Writer},
    },
    checkpoints::{
        Direction,
        mover::Move,
        part::Target,
        recorder::Recorder,
        recording::Recording,
        worktrees::{Origin, Worktree},
    },
    config::DataDir,
    lifecycle::{files::ownership::WriterId, order::Workplace},
    model::{Changes, Doubt, MoveRequest, OpId, Problem, Receipt},
    testing::files::{Listing, listing, shell},
};

pub struct Bench {
    _top: tempfile::TempDir,
    pub root: PathBuf,
    pub data: DataDir,
    pub recorder: Recorder,
    pub place: Workplace,
    /// The ops that work in its worktree.
    pub siblings: Vec<OpId>,
    limits: Limits,
}

/// Lets the file system's clock move on, so that what is there counts as older than the next step.
pub fn let_files_age() {
    std::thread::sleep(Duration::from_millis(25));
}

pub fn only(paths: &[&str]) -> MoveRequest {
    MoveRequest {
        paths: paths.iter().map(|it| it.to_string()).collect(),
        ..MoveRequest::default()
    }
}

pub fn all() -> MoveRequest {
    MoveRequest {
        all: true,
        ..MoveRequest::default()
    }
}

fn recorder(data: &DataDir, limits: &Limits) -> Recorder {
    let limits = limits.clone();
    Recorder::new(Store::new(data), move || limits.clone())
}

impl Bench {
    pub fn new(setup: &str) -> Self {
        Self::limited(setup, |_| {})
    }

    pub fn limited(setup: &str, limit: impl FnOnce(&mut Limits)) -> Self {
        let top = tempfile::tempdir().unwrap();
        let [root, data] =
            ["项目", "data"].map(|name| top.path().canonicalize().unwrap().join(name));
        std::fs::create_dir(&root).unwrap();
        shell(&root, setup);
        let mut limits = Limits::within(5 << 30, vec![data.clone(), root.join("private")]);
        limit(&mut limits);
        let data = DataDir::new(Some(data)).unwrap();
        data.create().unwrap();
        Self {
            _top: top,
            recorder: recorder(&data, &limits),
            place: Workplace {
                project: root.to_str().unwrap().into(),
                worktree: None,
            },
            siblings: Vec::new(),
            root,
            data,
            limits,
        }
    }

    /// As after a kill.
    pub fn restart(&mut self) {
        self.recorder = recorder(&self.data, &self.limits);
        assert!(
            Transaction::recover(&self.data, &self.recorder.store)
                .unwrap()
                .is_empty()
        );
        self.recorder.recover().unwrap();
    }

    /// The ops `a` and `b` work in the copy from then on.
    pub fn copy(&mut self) -> PathBuf {
        let root = self.data.join("worktrees/copy");
        self.place.worktree = Some(root.to_str().unwrap().into());
        self.siblings = vec!["a".into(), "b".into()];
        self.worktree().fill(None, &[]).unwrap();
        root
    }

    /// As `--after` does it. The op `c` works there.
    pub fn copy_the_copy(&mut self) -> PathBuf {
        let (earlier, root) = (self.place.clone(), self.data.join("worktrees/later"));
        let work = self
            .worktree()
            .pending(Some(&self.recording("a")))
            .unwrap()
            .work;
        self.place.worktree = Some(root.to_str().unwrap().into());
        self.siblings = vec!["c".into()];
        let worktree = Worktree::of(&earlier, &self.recorder).unwrap();
        self.worktree()
            .fill(
                Some(Origin {
                    worktree,
                    work,
                    in_doubt: Default::default(),
                }),
                &[],
            )
            .unwrap();
        root
    }

    pub fn worktree(&self) -> Worktree<'_> {
        Worktree::of(&self.place, &self.recorder).unwrap()
    }

    /// What keeps the copy, which is removed if nothing does.
    pub fn tidy(&self) -> Vec<String> {
        let unsaved = self.worktree().unsaved(None).unwrap();
        if unsaved.is_empty() {
            self.worktree().remove().unwrap();
        }
        unsaved
    }

    pub fn run(&self, script: &str) -> String {
        shell(&self.root, script)
    }

    pub fn listing(&self) -> Listing {
        listing(&self.root)
    }

    /// Each op has a session of its own name.
    pub fn writer(&self, op: &str, role: Role, folder: &str) -> Writer {
        Writer {
            op: Some(op.into()),
            session_id: op.into(),
            project: self.place.root().into(),
            folder: crate::changes::below(self.place.root(), Path::new(folder)),
            command: (role != Role::FileTool).then(|| format!("command of {op}")),
            ..Writer::new(role)
        }
    }

    pub fn begin(&self, op: &str, role: Role, folder: &str) -> WriterId {
        let writer = self.writer(op, role, folder);
        let id = writer.id;
        self.recorder.begin(writer);
        id
    }

    pub fn begin_file_tool(&self, op: &str, path: impl AsRef<Path>) -> WriterId {
        let writer = self.writer(op, Role::FileTool, "");
        let id = writer.id;
        self.recorder
            .begin_file_tool(writer, &[self.place.root().join(path)]);
        id
    }

    pub fn end(&self, writer: WriterId) {
        self.recorder.end(writer, None);
    }

    pub fn command(&self, op: &str, script: &str) {
        let mut writer = self.writer(op, Role::Command, "");
        if self.place.worktree.is_some() {
            // There it matters whether git was run.
            writer.command = Some(script.to_owned());
        }
        let id = writer.id;
        self.recorder.begin(writer);
        shell(self.place.root(), script);
        self.end(id);
    }

    pub fn file_tool(&self, op: &str, path: &str, script: &str) {
        let writer = self.begin_file_tool(op, path);
        shell(self.place.root(), script);
        self.end(writer);
    }

    pub fn recording(&self, op: &str) -> Recording {
        Recording::of_unit(
            &self.recorder.store,
            &op.into(),
            &self.siblings,
            &self.place,
        )
        .unwrap()
    }

    /// As the op's end does it.
    pub fn changes(&self, op: &str) -> Changes {
        self.recorder.catch_up();
        for root in self
            .recording(op)
            .writers
            .iter()
            .filter_map(|it| it.tree.as_ref())
        {
            self.recorder.verify(root);
        }
        self.recording(op).changes(&self.recorder).unwrap()
    }

    /// Each file, ignored ones last and in brackets, with its doubt after a question mark.
    pub fn listed(&self, op: &str) -> Vec<String> {
        let Changes { files, ignored, .. } = self.changes(op);
        let doubt = |it: Option<Doubt>| it.map(|it| format!("?{it}")).unwrap_or_default();
        let files = files
            .iter()
            .map(|it| format!("{} {}{}", it.status, it.path, doubt(it.doubt)));
        files
            .chain(
                ignored
                    .iter()
                    .map(|it| format!("{} [{}]{}", it.status, it.path, doubt(it.doubt))),
            )
            .collect()
    }

    pub fn patch(&self, op: &str) -> Vec<u8> {
        self.recording(op)
            .patch(&self.recorder, None)
            .unwrap()
            .unwrap()
    }

    pub fn make(
        &self,
        ops: &[&str],
        direction: Direction,
        request: &MoveRequest,
    ) -> anyhow::Result<Receipt> {
        let target = |op: &&str| Target {
            recording: self.recording(op),
            sessions: vec![(*op).into()],
        };
        let (recorder, data) = (&self.recorder, &self.data);
        Move {
            direction,
            request,
            recorder,
            data,
        }
        .make(&Vec::from_iter(ops.iter().map(target)))
    }

    pub fn undo(&self, op: &str) -> Receipt {
        self.undo_with(op, MoveRequest::default())
    }

    pub fn undo_with(&self, op: &str, request: MoveRequest) -> Receipt {
        self.make(&[op], Direction::Undo, &request).unwrap()
    }

    pub fn apply(&self, op: &str) -> Receipt {
        self.make(&[op], Direction::Apply, &MoveRequest::default())
            .unwrap()
    }

    /// Also checks that nothing was touched.
    pub fn refusal(&self, op: &str, direction: Direction, request: MoveRequest) -> Problem {
        let before = self.listing();
        let refusal = self.make(&[op], direction, &request).unwrap_err();
        assert_eq!(self.listing(), before);
        refusal.downcast().unwrap()
    }
}
