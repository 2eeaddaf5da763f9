//! Has Node keep dsh's compiled code, which makes each later start an eighth shorter.

use std::{fs, process::Command};

use semver::Version;

use crate::{config::DataDir, platform};

/// The guard takes it out of dsh's environment again, so that no command inherits it.
const VARIABLE: &str = "NODE_COMPILE_CACHE";
/// It takes some megabytes, and must not be what leaves the ledger with no room.
const MIN_FREE_BYTES: u64 = 1 << 30;

/// The cache is in the data folder, where the agent cannot write. Node does without it if it fails.
pub fn enable(dsh: &mut Command, data: &DataDir, release: &Version) {
    // A virus scanner would inspect each of its thousand files.
    if cfg!(windows) || std::env::var_os(VARIABLE).is_some() {
        return;
    }
    if platform::free_bytes(data.path()).is_none_or(|free| free < MIN_FREE_BYTES) {
        return;
    }
    let caches = data.join("compile-cache");
    let own = caches.join(release.to_string());
    if !own.exists() {
        // An earlier release's is of no more use, and there may be none.
        let _ = fs::remove_dir_all(&caches);
    }
    if platform::create_private_dir(&own).is_ok() {
        dsh.env(VARIABLE, own);
    }
}
