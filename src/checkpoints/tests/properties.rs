//! An agent and a person change one tree at random, with kills and a full disk at random writes.
//! The oracle reads the whole tree around each action, and so knows who did what.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs,
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, PermissionsExt, symlink},
    },
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
};

use fastrand::Rng;
use gix::bstr::ByteSlice;

use super::bench::{Bench, let_files_age};
use crate::{
    changes::{
        faults::{self, Fault},
        store::Role,
    },
    checkpoints::Direction,
    model::{Changes, ErrorCode, MoveRequest, Problem, Receipt},
    testing::files::{Listing, Node},
};

const NAMES: [&[u8]; 9] = [
    b"a",
    b"A",
    b"b c",
    b"x.log",
    b".env",
    b"dir",
    b"sub",
    "文".as_bytes(),
    b"\xff\n",
];
const RULES: [&str; 6] = ["*.log", ".env", "dir/", "/sub", "!x.log", "*"];
const LINES: usize = 12;
const SETUP: &str = "mkdir -p api/dir api/node_modules web; echo '*.log' > .gitignore
    for file in a x.log .env api/a api/dir/a api/node_modules/a web/a; do seq -f \"person $file %g\" 12 > $file; done";

#[derive(Clone, Copy, PartialEq)]
enum Who {
    Agent,
    Person,
}

struct Game {
    bench: Bench,
    random: Rng,
    words: usize,
    /// The inode of the dependency folder, in which nothing is recorded.
    dependencies: u64,
    /// Each path that the agent has changed, with what was there before it first did.
    agents: BTreeMap<PathBuf, Option<Node>>,
    /// Those that the person has changed since the first op began.
    persons: BTreeSet<PathBuf>,
    has_reached_into_dependencies: bool,
    history: Vec<String>,
}

fn differing(one: &Listing, other: &Listing) -> BTreeSet<PathBuf> {
    let paths = one.keys().chain(other.keys());
    paths
        .filter(|path| one.get(*path) != other.get(*path))
        .cloned()
        .collect()
}

fn is_file(node: Option<&Node>) -> bool {
    node.is_some_and(|it| !matches!(it, Node::Folder(_)))
}

fn shown(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Every line that the person wrote, wherever it is.
fn persons_lines(listing: &Listing) -> BTreeSet<Vec<u8>> {
    let texts = listing.values().filter_map(|node| match node {
        Node::File(_, text) => Some(text),
        _ => None,
    });
    texts
        .flat_map(|it| it.lines())
        .filter(|it| it.starts_with(b"person"))
        .map(Vec::from)
        .collect()
}

impl Game {
    fn new(seed: u64) -> Self {
        let bench = Bench::new(SETUP);
        let_files_age();
        Self {
            dependencies: fs::metadata(bench.root.join("api/node_modules"))
                .unwrap()
                .ino(),
            bench,
            random: Rng::with_seed(seed),
            words: 0,
            agents: BTreeMap::new(),
            persons: BTreeSet::new(),
            has_reached_into_dependencies: false,
            history: vec![format!("seed {seed}")],
        }
    }

    fn is_dependencies(&self, path: &Path) -> bool {
        let found = fs::symlink_metadata(self.bench.root.join(path));
        found.is_ok_and(|it| it.is_dir() && it.ino() == self.dependencies)
    }

    fn is_in_dependencies(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|it| self.is_dependencies(it))
    }

    fn pick(
        &mut self,
        folder: &str,
        fits: impl Fn(&Self, &Path, &Node) -> bool,
    ) -> Option<PathBuf> {
        let listing = self.bench.listing();
        let fitting = listing
            .iter()
            .filter(|(path, node)| path.starts_with(folder) && fits(self, path, node));
        let fitting = Vec::from_iter(fitting.map(|(path, _)| path.clone()));
        self.random.choice(fitting)
    }

    /// A name in a folder, which may be taken.
    fn place(&mut self, folder: &str) -> PathBuf {
        let is_open = |game: &Self, path: &Path, node: &Node| {
            !is_file(Some(node)) && !game.is_in_dependencies(&path.join("x"))
        };
        let parent = self.pick(folder, is_open).unwrap();
        parent.join(OsStr::from_bytes(self.random.choice(NAMES).unwrap()))
    }

    fn line(&mut self, who: Who) -> String {
        self.words += 1;
        format!(
            "{} {}\n",
            if who == Who::Agent { "agent" } else { "person" },
            self.words
        )
    }

    /// One line if it is a file, or else a new one. A link is not written through.
    fn write(&mut self, who: Who, path: &Path) -> std::io::Result<()> {
        let file = self.bench.root.join(path);
        if file.is_symlink() {
            return Ok(());
        }
        let mut lines = Vec::from_iter(
            fs::read_to_string(&file)
                .unwrap_or_default()
                .split_inclusive('\n')
                .map(String::from),
        );
        lines.resize_with(LINES, || self.line(who));
        let number = self.random.usize(..LINES);
        lines[number] = self.line(who);
        fs::write(file, lines.concat())
    }

    /// One that the file system refuses is no action.
    fn change_something(&mut self, who: Who, folder: &str) -> String {
        let root = self.bench.root.clone();
        let is_fixed = |path: &Path| ["", "api", "web"].map(Path::new).contains(&path);
        let action = self.random.usize(..10);
        let may_reach = who == Who::Agent && action == 0;
        let old = self.pick(folder, |game, path, _| {
            !is_fixed(path) && (may_reach || !game.is_in_dependencies(path))
        });
        let new = self.place(folder);
        let old = old.unwrap_or(new.clone());
        self.has_reached_into_dependencies |=
            self.is_in_dependencies(&old) || self.is_dependencies(&old);
        let (from, to) = (root.join(&old), root.join(&new));
        let modes = if from.is_dir() {
            [0o700, 0o755, 0o2775]
        } else {
            [0o600, 0o664, 0o755]
        };
        let rule = self.random.choice(RULES).unwrap();
        let (name, outcome) = match action {
            0 | 1 => ("move", fs::rename(from, to)),
            2 => (
                "delete",
                fs::remove_file(&from).or_else(|_| fs::remove_dir_all(&from)),
            ),
            3 => ("make folder", fs::create_dir(to)),
            4 => ("link", symlink(old.file_name().unwrap(), to)),
            5 if !from.is_symlink() => (
                "chmod",
                fs::set_permissions(
                    from,
                    fs::Permissions::from_mode(self.random.choice(modes).unwrap()),
                ),
            ),
            6 => (rule, fs::write(to.with_file_name(".gitignore"), rule)),
            7 => ("write", self.write(who, &new)),
            _ if old.ends_with(".gitignore") => ("nothing", Ok(())),
            _ => ("edit", self.write(who, &old)),
        };
        format!("{name} {old:?} {new:?} {}", outcome.is_ok())
    }

    fn act(&mut self, who: Who, action: impl FnOnce(&mut Self) -> String) {
        let before = self.bench.listing();
        let what = action(self);
        self.history.push(format!(
            "{}: {what}",
            if who == Who::Agent { "agent" } else { "person" }
        ));
        for path in differing(&before, &self.bench.listing()) {
            match who {
                Who::Agent => drop(
                    self.agents
                        .entry(path.clone())
                        .or_insert(before.get(&path).cloned()),
                ),
                Who::Person => drop(self.persons.insert(path)),
            }
        }
    }

    fn maybe(&mut self, who: Who, folder: &str) {
        while self.random.usize(..5) < 2 {
            self.act(who, |game| game.change_something(who, folder));
        }
    }

    fn plan_fault(&mut self, one_in: usize, within: usize) {
        let fault = (
            self.random.usize(..within),
            self.random.choice([Fault::Kill, Fault::FullDisk]).unwrap(),
        );
        let fault = (self.random.usize(..one_in) == 0).then_some(fault);
        self.history.extend(fault.map(|it| format!("{it:?}")));
        faults::plan(fault);
    }

    /// Returns `None` if the gateway was killed in it.
    fn survive<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self)));
        faults::plan(None);
        match outcome {
            Ok(value) => return Some(value),
            Err(cause) if cause.is::<Fault>() => {}
            Err(cause) => std::panic::resume_unwind(cause),
        }
        None
    }

    fn step(&mut self, op: &str) {
        let folder = self.random.choice(["", "api"]).unwrap();
        let kind = self.random.usize(..8);
        self.history
            .push(format!("step {kind} of {op} in {folder:?}"));
        if kind < 3 {
            let path = self.place("");
            let writer = self.bench.begin_file_tool(op, &path);
            self.act(Who::Agent, |game| {
                format!("tool {path:?} {:?}", game.write(Who::Agent, &path))
            });
            return self.bench.end(writer);
        }
        let mut writer = self.bench.begin(op, Role::Command, folder);
        self.act(Who::Agent, |game| game.change_something(Who::Agent, folder));
        self.maybe(Who::Agent, folder);
        if folder == "api" {
            self.maybe(Who::Person, "web");
        }
        if kind == 7 {
            let job = self.bench.writer(op, Role::Job, folder);
            self.bench
                .recorder
                .end(std::mem::replace(&mut writer, job.id), Some(job));
            self.history.push("job".into());
            self.maybe(Who::Agent, folder);
            self.maybe(Who::Person, "");
        }
        self.bench.end(writer);
    }

    /// Returns its changes, and whether it has lost its last step to a kill.
    fn op(&mut self, op: &str) -> (Changes, bool) {
        self.bench
            .recorder
            .look_at(&self.bench.root, &self.bench.root);
        for _ in 0..self.random.usize(1..6) {
            self.plan_fault(12, 4);
            let is_killed = self.survive(|game| game.step(op)).is_none();
            self.history.push("between".into());
            self.maybe(Who::Person, "");
            if is_killed {
                self.bench.restart();
                return (self.bench.changes(op), true);
            }
        }
        (self.bench.changes(op), false)
    }

    /// Tries again after a fault, which must have left all or nothing.
    fn move_despite_faults(
        &mut self,
        ops: &[&str],
        direction: Direction,
        request: &MoveRequest,
    ) -> Receipt {
        let before = self.bench.listing();
        let dry_run = MoveRequest {
            dry_run: true,
            ..request.clone()
        };
        let preview = self.bench.make(ops, direction, &dry_run).unwrap();
        assert_eq!(self.bench.listing(), before, "a dry run changes nothing");
        let request = MoveRequest {
            plan_id: Some(preview.plan_id.clone()),
            ..request.clone()
        };
        self.plan_fault(2, 14);
        match self.survive(|game| game.bench.make(ops, direction, &request)) {
            Some(Ok(receipt)) => assert_eq!(receipt.actions, preview.actions),
            Some(Err(_)) => {
                assert_eq!(
                    self.bench.listing(),
                    before,
                    "a move that fails changes nothing"
                );
                self.bench.make(ops, direction, &request).unwrap();
            }
            None => {
                self.bench.restart();
                // Anything else must be the whole move, which the caller checks.
                if self.bench.listing() == before {
                    self.bench
                        .make(
                            ops,
                            direction,
                            &MoveRequest {
                                plan_id: None,
                                ..request
                            },
                        )
                        .unwrap();
                }
            }
        }
        preview
    }

    /// Returns how far it got, so that the test can tell that it reaches each check.
    fn play(&mut self) -> &'static str {
        let ops = &["first", "second"][..self.random.usize(1..=2)];
        let (changes, were_killed): (Vec<_>, Vec<_>) = ops.iter().map(|op| self.op(op)).unzip();
        self.maybe(Who::Person, "");
        let latest_first = Vec::from_iter(ops.iter().rev().copied());
        let before = self.bench.listing();
        let was_in_dependencies = BTreeSet::from_iter(
            before
                .keys()
                .filter(|it| self.is_in_dependencies(it))
                .cloned(),
        );
        let is_apart = self.persons.iter().all(|theirs| {
            self.agents
                .keys()
                .all(|ours| !theirs.starts_with(ours) && !ours.starts_with(theirs))
        });
        let is_complete = changes.iter().all(|it| it.complete)
            && !were_killed.contains(&true)
            && !self.has_reached_into_dependencies;
        let request = MoveRequest::default();

        if let Err(refusal) = self.bench.make(
            &latest_first,
            Direction::Undo,
            &MoveRequest {
                dry_run: true,
                ..request.clone()
            },
        ) {
            assert_eq!(
                refusal.downcast::<Problem>().unwrap().code,
                ErrorCode::Conflict
            );
            assert!(
                !(is_apart && is_complete),
                "only somebody else's work can be in the way"
            );
            return "conflict";
        }
        let receipt = self.move_despite_faults(&latest_first, Direction::Undo, &request);
        let after = self.bench.listing();
        let changed = differing(&before, &after);
        let is_dependency =
            |path: &&PathBuf| was_in_dependencies.contains(*path) || self.is_in_dependencies(path);

        for path in changed.iter().filter(|it| !is_dependency(it)) {
            let is_agents = self.agents.keys().any(|it| it.starts_with(path));
            assert!(
                is_agents,
                "only what the op has written is touched: {path:?}"
            );
        }
        let lost = Vec::from_iter(
            persons_lines(&before)
                .difference(&persons_lines(&after))
                .map(|it| it.as_bstr().to_owned()),
        );
        assert!(lost.is_empty(), "nothing of the person's is lost: {lost:?}");

        let files = changed.iter().filter(|it| {
            !is_dependency(it) && (is_file(before.get(*it)) || is_file(after.get(*it)))
        });
        let (files, moved) = (
            BTreeSet::from_iter(files.map(|it| shown(it))),
            BTreeSet::from_iter(receipt.moved),
        );
        assert!(
            files.is_subset(&moved),
            "the receipt names all that was done: {files:?} {moved:?}"
        );
        assert!(
            moved.is_subset(&changed.iter().map(|it| shown(it)).collect()),
            "all that the receipt names was done"
        );
        let listed = changes
            .iter()
            .flat_map(|it| it.files.iter().chain(&it.ignored));
        assert!(
            moved.is_subset(&listed.map(|it| it.path.clone()).collect()),
            "the changes name all that was done"
        );
        for (op, changes) in ops.iter().zip(&changes) {
            let patch = self.bench.patch(op);
            let headings =
                BTreeSet::from_iter(patch.lines().filter(|it| {
                    it.starts_with(b"diff --git ") || it.starts_with(b"# diff --git ")
                }));
            assert_eq!(
                headings.len(),
                changes.file_count,
                "the diff names the files that are listed"
            );
        }
        if is_apart && is_complete {
            for (path, original) in &self.agents {
                assert_eq!(
                    after.get(path),
                    original.as_ref(),
                    "complete means that nothing is missing: {path:?}"
                );
            }
        }

        ops.iter()
            .for_each(|op| drop(self.move_despite_faults(&[op], Direction::Apply, &request)));
        assert_eq!(
            self.bench.listing(),
            before,
            "all that was overwritten can be had back"
        );
        if is_apart && is_complete {
            "whole"
        } else {
            "partial"
        }
    }
}

#[test]
fn undo_never_destroys() {
    let number = |name| {
        std::env::var(name)
            .ok()
            .map(|it| it.parse::<u64>().unwrap())
    };
    let (first, rounds) = (
        number("SEED").unwrap_or(0),
        number("FUZZ_ROUNDS").unwrap_or(150),
    );
    let mut endings = BTreeMap::<_, u64>::new();
    for seed in first..first + rounds {
        let mut game = Game::new(seed);
        match catch_unwind(AssertUnwindSafe(|| game.play())) {
            Ok(ending) => *endings.entry(ending).or_default() += 1,
            Err(_) => panic!("{}", game.history.join("\n")),
        }
    }
    for ending in ["conflict", "partial", "whole"] {
        assert!(
            endings.get(ending).unwrap_or(&0) >= &(rounds / 20),
            "{endings:?}"
        );
    }
}
