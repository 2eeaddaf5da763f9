//! Installs a release of dsh from npm into the data folder.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use semver::Version;
use serde_json::{Value, json};

use super::{
    child::Child,
    node::{NPM_SCRIPT, Node, version_of},
};
use crate::config::{DataDir, path_from_env};

const MANIFEST: &str = include_str!("../../patches/dsh-runtime/package.json");
const LOCK: &str = include_str!("../../patches/dsh-runtime/package-lock.json");
const NPMRC: &str = include_str!("../../patches/dsh-runtime/npmrc");
const PACKAGE: &str = "@deepseek-ai/dsh";
const ENTRY: &str = "node_modules/@deepseek-ai/dsh/lib/bin.js";
/// Without a lock file npm can resolve dsh's peer dependencies for ever.
const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
const MIRROR_ADVICE: &str = "If npm's registry is slow or out of reach, as it often is in China, choose a mirror such as \
    npmmirror with `npm config set registry <URL>` or the variable npm_config_registry; for a proxy set HTTPS_PROXY";

/// The release whose lock file ships with the gateway.
pub fn locked_release() -> Version {
    let manifest: Value = serde_json::from_str(MANIFEST).expect("the shipped manifest is JSON");
    let version = manifest["dependencies"][PACKAGE].as_str().and_then(|version| version.parse().ok());
    version.expect("the shipped manifest pins dsh")
}

/// The script that starts an installed release. It exists only once the install is whole.
pub fn entry(data: &DataDir, release: &Version) -> PathBuf {
    data.join("dsh").join(release.to_string()).join(ENTRY)
}

pub async fn ensure(data: &DataDir, node: &Node, release: &Version, progress: impl Fn(String)) -> anyhow::Result<()> {
    if entry(data, release).is_file() {
        return Ok(());
    }
    progress(format!("installing dsh {release} from npm"));
    let (staging, target) = (data.join("dsh").join("installing"), data.join("dsh").join(release.to_string()));
    for leftover in [&staging, &target].into_iter().filter(|folder| folder.exists()) {
        fs::remove_dir_all(leftover).with_context(|| format!("cannot remove {}", leftover.display()))?;
    }
    fs::create_dir_all(&staging)?;
    let fetched = tokio::time::timeout(TIME_LIMIT, run_npm(data, node, release, &staging, progress)).await;
    let fetched = fetched.context("npm did not finish in 30 minutes").and_then(|result| result);
    fetched.with_context(|| format!("cannot install dsh {release}. {MIRROR_ADVICE}"))?;

    let mut installed = node.command();
    installed.arg(staging.join(ENTRY)).env("DSH_HOME", staging.join("scratch-home"));
    let found = version_of(installed).await.with_context(|| format!("the installed dsh {release} does not run"))?;
    ensure!(found == *release, "npm installed dsh {found}, not {release}");
    Ok(fs::rename(staging, target)?)
}

async fn run_npm(
    data: &DataDir,
    node: &Node,
    release: &Version,
    folder: &Path,
    progress: impl Fn(String),
) -> anyhow::Result<()> {
    let mut npm = npm(node)?;
    if *release == locked_release() {
        for (name, contents) in [("package.json", MANIFEST), ("package-lock.json", LOCK), (".npmrc", NPMRC)] {
            fs::write(folder.join(name), contents)?;
        }
        npm.arg("ci");
    } else {
        fs::write(
            folder.join("package.json"),
            json!({"private": true, "dependencies": {PACKAGE: release}}).to_string(),
        )?;
        npm.arg("install");
    }
    npm.args(["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=http"]);
    npm.current_dir(folder).env("PATH", node.search_path());

    let mut npm = Child::spawn(&npm, &data.join("install.lock"))?;
    let (mut packages, mut reported) = (0, Instant::now());
    while let Some(line) = npm.line().await {
        packages += usize::from(line.starts_with("npm http") && line.contains(".tgz"));
        if reported.elapsed() > Duration::from_secs(2) {
            let stage =
                if packages == 0 { "resolving packages".into() } else { format!("{packages} packages fetched") };
            progress(format!("installing dsh {release} from npm: {stage}"));
            reported = Instant::now();
        }
    }
    npm.finish().await.map(drop)
}

/// The npm that came with this Node, or the script that `DSH_NPM` names, or the one on PATH.
fn npm(node: &Node) -> anyhow::Result<Command> {
    let named = || path_from_env("DSH_NPM").filter(|script| script.is_file());
    if let Some(script) = node.own_npm().map(|npm| npm.join(NPM_SCRIPT)).or_else(named) {
        let mut npm = node.command();
        npm.arg(script);
        return Ok(npm);
    }
    let on_path = which::which_in("npm", Some(node.search_path()), ".");
    Ok(Command::new(on_path.with_context(|| format!("{} came without npm; install npm", node.path.display()))?))
}
