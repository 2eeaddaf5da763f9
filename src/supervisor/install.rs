//! Installs a release of dsh from npm into the data folder.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, ensure};
use semver::Version;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    child::Child,
    node::{Manifest, NPM_SCRIPT, Node, Requirement, version_of},
};
use crate::{
    config::{DataDir, path_from_env},
    model::{Hint, Message},
    platform,
};

const LOCKED_MANIFEST: &str = include_str!("../../patches/dsh-runtime/package.json");
const LOCKED_FILES: [(&str, &str); 3] = [
    ("package.json", LOCKED_MANIFEST),
    (
        "package-lock.json",
        include_str!("../../patches/dsh-runtime/package-lock.json"),
    ),
    (".npmrc", include_str!("../../patches/dsh-runtime/npmrc")),
];
const ENTRY: &str = "node_modules/@deepseek-ai/dsh/lib/bin.js";
/// Without a lock file npm can resolve dsh's peer dependencies for ever.
const RESOLVE_LIMIT: Duration = Duration::from_secs(10 * 60);
const INSTALL_LIMIT: Duration = Duration::from_secs(30 * 60);
const LOOKUP_LIMIT: Duration = Duration::from_secs(60);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// The release whose lock file ships with the gateway.
pub fn locked_release() -> Version {
    let manifest: Value =
        serde_json::from_str(LOCKED_MANIFEST).expect("the shipped manifest is JSON");
    let pinned = manifest["dependencies"][Manifest::PACKAGE].as_str();
    pinned
        .and_then(|version| version.parse().ok())
        .expect("the shipped manifest pins dsh")
}

fn folder(data: &DataDir, release: &Version) -> PathBuf {
    data.join("dsh").join(release.to_string())
}

/// The script that starts an installed release. It exists only once the install is whole.
pub fn entry(data: &DataDir, release: &Version) -> PathBuf {
    folder(data, release).join(ENTRY)
}

pub fn remove(data: &DataDir, release: &Version) {
    // At worst it takes up room.
    let _ = fs::remove_dir_all(folder(data, release));
}

/// What the registry has under a version or a tag.
pub async fn look_up(
    data: &DataDir,
    version_or_tag: &str,
    progress: impl Fn(Message),
) -> anyhow::Result<Manifest> {
    view(data, version_or_tag, "engines", progress).await
}

pub struct Published {
    pub latest: Version,
    pub releases: Vec<Version>,
}

/// Every release that the registry has.
pub async fn published(data: &DataDir, progress: impl Fn(Message)) -> anyhow::Result<Published> {
    #[derive(Deserialize)]
    struct Listing {
        version: Version,
        versions: Option<OneOrMany<String>>,
    }
    let listing: Listing = view(data, "latest", "versions", progress).await?;
    let names = listing.versions.into_iter().flat_map(OneOrMany::into_vec);
    Ok(Published {
        latest: listing.version,
        releases: names.filter_map(|name| name.parse().ok()).collect(),
    })
}

/// npm 12 prints a list even of one result, where earlier ones print the result alone.
#[derive(Deserialize)]
#[serde(untagged)]
enum OneOrMany<T> {
    Many(Vec<T>),
    One(T),
}

impl<T> OneOrMany<T> {
    fn into_vec(self) -> Vec<T> {
        match self {
            Self::Many(all) => all,
            Self::One(only) => vec![only],
        }
    }
}

fn parse_view<T: DeserializeOwned>(output: &[u8]) -> Option<T> {
    let results: OneOrMany<T> = serde_json::from_slice(output).ok()?;
    results.into_vec().pop()
}

/// A release's name, its version and one more field.
async fn view<T: DeserializeOwned>(
    data: &DataDir,
    version_or_tag: &str,
    field: &str,
    progress: impl Fn(Message),
) -> anyhow::Result<T> {
    let node = Node::find_or_make(data, &Requirement::lowest(), progress).await?;
    let mut view = tokio::process::Command::from(npm(&node)?);
    view.args(["view", &format!("{}@{version_or_tag}", Manifest::PACKAGE)]);
    view.args(["name", "version", field, "--json", "--fetch-retries=1"]);
    view.current_dir(data.path())
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let output = timeout(LOOKUP_LIMIT, view.output()).await;
    let output = output.with_context(|| message!("npm-registry-timed-out"))??;
    parse_view(&output.stdout).ok_or_else(|| {
        let complaint = npm_errors(&String::from_utf8_lossy(&output.stderr));
        anyhow!(message!("npm-release-unknown", version_or_tag, complaint))
    })
}

fn cannot_install(release: &Version, error: anyhow::Error) -> anyhow::Error {
    anyhow!(Hint::InstallFailed.after(message!(
        "install-failed",
        release,
        error = Message::from(&error)
    )))
}

/// A Node that the release runs on, whether or not the release is installed.
pub async fn node_for(
    data: &DataDir,
    release: &Version,
    progress: impl Fn(Message),
) -> anyhow::Result<Node> {
    let needed = match Manifest::around(&entry(data, release)) {
        Some(installed) => installed.requirement(),
        None if *release == locked_release() => Requirement::of(release),
        None => look_up(data, &release.to_string(), &progress)
            .await
            .map_err(|error| cannot_install(release, error))?
            .requirement(),
    };
    Node::find_or_make(data, &needed, &progress).await
}

/// Returns the Node to run it with.
pub async fn ensure(
    data: &DataDir,
    release: &Version,
    progress: impl Fn(Message),
) -> anyhow::Result<Node> {
    let node = node_for(data, release, &progress).await?;
    if entry(data, release).is_file() {
        return Ok(node);
    }
    progress(message!("install-started", release));
    // `rehearse` may be installing beside a running gateway.
    let lock = platform::create_private_file(&data.join("staging.lock"))?;
    let _lock = tokio::task::spawn_blocking(|| lock.lock().map(|()| lock)).await??;
    if entry(data, release).is_file() {
        return Ok(node);
    }
    let (staging, target) = (data.join("dsh").join("installing"), folder(data, release));
    for leftover in [&staging, &target]
        .into_iter()
        .filter(|folder| folder.exists())
    {
        let removed = fs::remove_dir_all(leftover);
        removed.with_context(|| message!("removal-failed", path = leftover.display()))?;
    }
    platform::create_private_dir(&staging)?;
    run_npm(data, &node, release, &staging, progress)
        .await
        .map_err(|error| cannot_install(release, error))?;

    let mut installed = node.command();
    installed
        .arg(staging.join(ENTRY))
        .env("DSH_HOME", staging.join("scratch-home"));
    let found = version_of(installed).await;
    let found = found.with_context(|| message!("install-result-broken", release))?;
    ensure!(
        found == *release,
        message!("install-wrong-release", found, release)
    );
    platform::blocking(move || platform::sharing::rename(&staging, &target)).await??;
    Ok(node)
}

async fn run_npm(
    data: &DataDir,
    node: &Node,
    release: &Version,
    folder: &Path,
    progress: impl Fn(Message),
) -> anyhow::Result<()> {
    let mut npm = npm(node)?;
    if *release == locked_release() {
        for (name, contents) in LOCKED_FILES {
            fs::write(folder.join(name), contents)?;
        }
        npm.arg("ci");
    } else {
        let manifest = json!({"private": true, "dependencies": {Manifest::PACKAGE: release}});
        fs::write(folder.join("package.json"), manifest.to_string())?;
        npm.arg("install");
    }
    npm.args([
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        "--loglevel=http",
    ]);
    npm.current_dir(folder);

    let mut npm = Child::spawn(&npm, &data.join("install.lock"))?;
    let began = Instant::now();
    let (mut packages, mut reported) = (0, began);
    loop {
        let limit = if packages == 0 {
            RESOLVE_LIMIT
        } else {
            INSTALL_LIMIT
        };
        let line = timeout(limit.saturating_sub(began.elapsed()), npm.line()).await;
        let too_slow = || message!("install-timed-out", minutes = limit.as_secs() / 60);
        let Some(line) = line.with_context(too_slow)? else {
            break;
        };
        packages += usize::from(line.starts_with("npm http") && line.contains(".tgz"));
        if reported.elapsed() > PROGRESS_EVERY {
            let stage = match packages {
                0 => message!("install-resolving"),
                _ => message!("install-packages-fetched", packages),
            };
            progress(message!("install-progress", release, stage));
            reported = Instant::now();
        }
    }
    npm.finish()
        .await
        .map(drop)
        .map_err(|error| anyhow!(npm_errors(&error.to_string())))
}

/// The first two of npm's lines of errors, which have the code and the cause.
fn npm_errors(output: &str) -> String {
    let errors = output
        .lines()
        .filter_map(|line| line.strip_prefix("npm error "));
    let errors: Vec<_> = errors.take(2).collect();
    // npm can crash on a registry that is down, and then names the cause only in its log of requests.
    let has_code = errors.iter().any(|error| error.starts_with("code "));
    if let Some((_, cause)) = output.rsplit_once(" failed with ").filter(|_| !has_code) {
        let code = cause.split_whitespace().next().unwrap_or_default();
        t!("npm-request-failed", code)
    } else if errors.is_empty() {
        output.trim().to_owned()
    } else {
        errors.join(": ").trim_end_matches('.').to_owned()
    }
}

/// The npm that came with this Node, or the script that `DSH_NPM` names, or the one on PATH.
fn npm(node: &Node) -> anyhow::Result<Command> {
    let named = || path_from_env("DSH_NPM").filter(|script| script.is_file());
    let mut npm = match node
        .own_npm()
        .map(|npm| npm.join(NPM_SCRIPT))
        .or_else(named)
    {
        Some(script) => {
            let mut npm = node.command();
            npm.arg(script);
            npm
        }
        None => {
            let on_path = which::which_in("npm", Some(node.search_path()), ".");
            let absent = || message!("npm-missing", path = node.path.display());
            Command::new(on_path.with_context(absent)?)
        }
    };
    npm.env("PATH", node.search_path());
    Ok(npm)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_read_as_any_npm_prints_it() {
        let release = |output: &str| Some(parse_view::<Manifest>(output.as_bytes())?.version);
        let manifest = r#"{"name": "@deepseek-ai/dsh", "version": "0.3.0"}"#;
        for output in [manifest, &format!("[{manifest}]")] {
            assert_eq!(release(output), Some(Version::new(0, 3, 0)));
        }
        for output in ["", "[]", r#"{"error": {"code": "E404"}}"#] {
            assert_eq!(release(output), None);
        }
    }
}
