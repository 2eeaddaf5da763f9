//! A snapshot of 50,000 files after the first, beside `git status` on the same files.

use std::{fs, path::Path, process::Command, time::Instant};

use dsh_gateway::{changes::Store, config::DataDir};

const FILES: usize = 50_000;
const RUNS: usize = 9;

fn git(folder: &Path, args: &str) {
    let identity = [
        "-c",
        "user.name=bench",
        "-c",
        "user.email=bench@localhost",
        "-c",
        "gc.auto=0",
    ];
    let run = Command::new("git")
        .args(identity)
        .args(args.split(' '))
        .current_dir(folder)
        .output();
    assert!(run.expect("git runs").status.success());
}

fn seconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

fn main() -> anyhow::Result<()> {
    let top = tempfile::tempdir()?;
    let project = top.path().join("project");
    let file =
        |number: usize| project.join(format!("{}/{}/{number}.txt", number % 50, number % 2500));
    for number in 0..FILES {
        fs::create_dir_all(file(number).with_file_name(""))?;
        fs::write(file(number), format!("line {number}\n").repeat(50))?;
    }
    for args in ["init", "add -A", "commit -m first", "status"] {
        git(&project, args);
    }
    let store = Store::open(&DataDir::new(Some(top.path().join("data")))?, &project, &[])?;
    let snapshot = || {
        let taken = store.folder(&project).baseline().expect("a snapshot");
        store.save("bench", &taken).expect("a saved snapshot");
    };
    println!("the first snapshot: {:.1} s", seconds(snapshot));
    for edited in [0, 10] {
        let mut pairs = Vec::new();
        for run in 0..RUNS {
            (0..edited).try_for_each(|number| fs::write(file(number), run.to_string()))?;
            pairs.push((seconds(snapshot), seconds(|| git(&project, "status"))));
        }
        pairs.sort_by(|one, other| (one.0 / one.1).total_cmp(&(other.0 / other.1)));
        let (ours, status) = pairs[RUNS / 2];
        println!(
            "with {edited} files edited: {:.2} of git status ({:.0} ms against {:.0} ms)",
            ours / status,
            ours * 1e3,
            status * 1e3
        );
    }
    Ok(())
}
