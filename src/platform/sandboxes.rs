//! Tells whether the sandboxed commands of a workspace have run at all between two moments.

use std::{collections::HashSet, fs, path::Path};

/// How often and how long each thread has run. It is the same for as long as all of them sleep.
#[derive(Clone, Debug, PartialEq)]
pub struct Activity(Vec<(u32, String)>);

impl Activity {
    /// Whether none of the threads that were there then has run since. Later ones are other commands'.
    pub fn has_slept_since(&self, earlier: &Self) -> bool {
        let threads: HashSet<_> = self.0.iter().collect();
        earlier.0.iter().all(|thread| threads.contains(thread))
    }
}

/// `None` where that cannot be told: anywhere but under bubblewrap with a process namespace, which
/// keeps all that a command starts below it.
pub fn activity(workspace: &Path) -> Option<Activity> {
    let mut threads = Vec::new();
    let mut queue = vec![(std::process::id(), false)];
    while let Some((process, is_below_a_sandbox)) = queue.pop() {
        let is_sandboxed = is_below_a_sandbox || is_sandbox_of(process, workspace);
        for thread in fs::read_dir(format!("/proc/{process}/task")).ok()? {
            let thread = thread.ok()?;
            let children = fs::read_to_string(thread.path().join("children")).ok()?;
            let children = children.split_whitespace().filter_map(|id| id.parse().ok());
            queue.extend(children.map(|child| (child, is_sandboxed)));
            if is_sandboxed {
                let runs = fs::read_to_string(thread.path().join("schedstat")).ok()?;
                // A kernel that does not count says that the thread has never run.
                (!runs.ends_with(" 0\n")).then_some(())?;
                threads.push((thread.file_name().to_str()?.parse().ok()?, runs));
            }
        }
    }
    (!threads.is_empty()).then_some(Activity(threads))
}

fn is_sandbox_of(process: u32, workspace: &Path) -> bool {
    let line = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
    let words: Vec<_> = line.split(|byte| *byte == 0).collect();
    let binding: [&[u8]; 2] = [b"--bind", workspace.as_os_str().as_encoded_bytes()];
    words.first().is_some_and(|it| it.ends_with(b"bwrap"))
        && words.contains(&&b"--unshare-pid"[..])
        && words.windows(2).any(|pair| pair == binding)
}
