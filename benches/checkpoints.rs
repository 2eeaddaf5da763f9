//! All of a step's checkpointing in 50,000 files, beside `git stash create` on the same files.

use std::{fs, path::Path, process::Command, time::Instant};

use dsh_gateway::{
    Recorder,
    changes::{
        Limits, Store,
        store::{Role, Writer},
    },
    config::DataDir,
};

const RUNS: usize = 9;

fn git(folder: &Path, args: &str) {
    let settings = ["user.name=bench", "user.email=bench@localhost", "gc.auto=0"];
    let run = Command::new("git")
        .args(settings.iter().flat_map(|setting| ["-c", setting]))
        .args(args.split(' '))
        .current_dir(folder)
        .output();
    assert!(run.expect("git runs").status.success());
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1e3
}

fn resident_mb() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kb = status
        .split("VmRSS:")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next());
    kb.and_then(|kb| kb.parse::<f64>().ok()).unwrap_or(f64::NAN) / 1024.0
}

/// The pair with the median ratio.
fn report(what: &str, mut pairs: Vec<(f64, f64)>) {
    pairs.sort_by(|one, other| (one.0 / one.1).total_cmp(&(other.0 / other.1)));
    let (ours, stash) = pairs[pairs.len() / 2];
    println!(
        "  {what}: {:.3} of git stash create ({ours:.1} ms against {stash:.0})",
        ours / stash
    );
}

fn measure(files: usize) -> anyhow::Result<()> {
    let top = tempfile::tempdir()?;
    let project = top.path().canonicalize()?.join("project");
    let file = |number: usize| {
        project.join(format!(
            "{}/{}/{number}.txt",
            number % 50,
            number % (files / 20)
        ))
    };
    for number in 0..files {
        fs::create_dir_all(file(number).with_file_name(""))?;
        fs::write(file(number), format!("line {number}\n").repeat(50))?;
    }
    // git reads again every file that is as new as its index.
    std::thread::sleep(std::time::Duration::from_secs(1));
    for args in ["init", "add -A", "commit -m first", "status"] {
        git(&project, args);
    }
    let data = DataDir::new(Some(top.path().join("data")))?;
    data.create()?;
    let recorder = Recorder::new(Store::new(&data), || Limits::within(5 << 30, Vec::new()));
    let resident = resident_mb();
    let first = milliseconds(|| recorder.look_at(&project, &project));
    println!(
        "{files} files: the first scan takes {first:.0} ms and {:.0} MB",
        resident_mb() - resident
    );

    for edited in [0, 10] {
        let (mut watched, mut unwatched) = (Vec::new(), Vec::new());
        for run in 0..RUNS {
            let writer = Writer {
                project: project.clone(),
                folder: project.clone(),
                ..Writer::new(Role::Command)
            };
            let id = writer.id;
            let before = milliseconds(|| recorder.begin(writer));
            (0..edited).try_for_each(|number| fs::write(file(number), run.to_string()))?;
            let step = before + milliseconds(|| recorder.end(id, None));
            // With no watcher, each of a step's two scans looks at every file.
            let scans = milliseconds(|| (0..2).for_each(|_| recorder.verify(&project)));
            let stash = milliseconds(|| git(&project, "stash create"));
            watched.push((step, stash));
            unwatched.push((step + scans, stash));
        }
        report(&format!("a step that edits {edited} files"), watched);
        report("the same with no watcher", unwatched);
    }
    Ok(())
}

fn main() -> anyhow::Result<()> {
    [5_000, 50_000].into_iter().try_for_each(measure)
}
