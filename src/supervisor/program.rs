//! A dsh that is on disk and runs.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Context;
use semver::Version;
use serde::{Deserialize, Serialize};

use super::{
    install,
    node::{self, Manifest, Node, Requirement, version_of},
};
use crate::{config::DataDir, model::Message};

const SCRIPT_EXTENSIONS: [&str; 3] = ["js", "mjs", "cjs"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    Program(PathBuf),
    /// Installed in the data folder.
    Release(Version),
}

impl Source {
    /// A path, or a name on PATH.
    pub fn named(name: &Path) -> anyhow::Result<Self> {
        let found = if name.is_file() {
            std::path::absolute(name).ok()
        } else {
            which::which(name).ok()
        };
        found
            .map(Self::Program)
            .with_context(|| message!("dsh-program-missing", name = name.display()))
    }

    /// The Node that it needs, as far as that is known without running it.
    pub fn requirement(&self, data: &DataDir) -> Requirement {
        let (program, otherwise) = match self {
            Self::Program(path) => (path.clone(), Requirement::lowest()),
            Self::Release(release) => (install::entry(data, release), Requirement::of(release)),
        };
        Manifest::around(&program).map_or(otherwise, |manifest| manifest.requirement())
    }
}

#[derive(Clone)]
pub struct Program {
    pub release: Version,
    path: PathBuf,
    /// An executable may bring its own.
    node: Option<Node>,
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let real = dunce::canonicalize(path).unwrap_or_default();
    let extension = real.extension().unwrap_or_default();
    extensions
        .iter()
        .any(|name| extension.eq_ignore_ascii_case(name))
}

impl Program {
    /// Installs whatever `source` still lacks.
    pub async fn prepare(
        data: &DataDir,
        source: &Source,
        progress: impl Fn(Message),
    ) -> anyhow::Result<Self> {
        match source {
            Source::Release(release) => {
                let node = install::ensure(data, release, progress).await?;
                // It was run once when it was installed.
                Ok(Self {
                    release: release.clone(),
                    path: install::entry(data, release),
                    node: Some(node),
                })
            }
            // npm's launcher on Windows is a `.cmd`.
            Source::Program(path) if has_extension(path, &["js", "mjs", "cjs", "cmd"]) => {
                let node = Node::find_or_make(data, &source.requirement(data), progress).await?;
                // Asking dsh itself would add a seventh to its start.
                match Manifest::around(path) {
                    Some(manifest) => Ok(Self {
                        release: manifest.version,
                        path: path.clone(),
                        node: Some(node),
                    }),
                    None => Self::examine(data, path, Some(node)).await,
                }
            }
            Source::Program(path) => Self::find(data, path).await,
        }
    }

    /// Installs nothing.
    pub async fn find(data: &DataDir, path: &Path) -> anyhow::Result<Self> {
        let needed = Source::Program(path.to_owned()).requirement(data);
        let mut program = Self::examine(data, path, Node::find(data, &needed).await?).await?;
        // A launcher tells its release only by running, and will look for Node on PATH.
        if let Ok(Some(node)) = Node::find(data, &Requirement::of(&program.release)).await {
            program.node = Some(node);
        }
        Ok(program)
    }

    async fn examine(data: &DataDir, path: &Path, node: Option<Node>) -> anyhow::Result<Self> {
        let mut program = Self {
            release: Version::new(0, 0, 0),
            path: path.to_owned(),
            node,
        };
        let release = version_of(program.command(&data.join("dsh-start"))).await;
        let needed = Source::Program(path.to_owned()).requirement(data);
        program.release = release
            .with_context(|| message!("dsh-program-broken", needed = node::advice(&needed)))?;
        Ok(program)
    }

    /// What to try if it does not boot, where its Node is not one that its release is known to take.
    pub fn node_advice(&self) -> Option<Message> {
        let manifest = Manifest::around(&self.path);
        let needed =
            manifest.map_or_else(|| Requirement::of(&self.release), |own| own.requirement());
        let fits = self
            .node
            .as_ref()
            .is_some_and(|node| needed.allows(&node.version));
        (!fits).then(|| node::advice(&needed))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn command(&self, home: &Path) -> Command {
        let mut command;
        match &self.node {
            Some(node) if has_extension(&self.path, &SCRIPT_EXTENSIONS) => {
                command = node.command();
                command.arg(dunce::canonicalize(&self.path).unwrap_or(self.path.clone()));
            }
            node => {
                command = Command::new(&self.path);
                command.envs(node.iter().map(|node| ("PATH", node.search_path())));
            }
        }
        command.env("DSH_HOME", home);
        command
    }

    /// Whether it runs with these variables. A version manager's shim needs the user's real home.
    pub async fn runs_with(&self, home: &Path, variables: &[(&str, &Path)]) -> bool {
        let mut command = self.command(home);
        command.envs(variables.iter().copied());
        version_of(command).await.is_ok()
    }
}
