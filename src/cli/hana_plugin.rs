//! `hana-plugin`: packs the Hana plugin or App together with this very binary.

use std::{
    fs,
    io::{Seek, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{hana_package::Package, print};
use crate::{
    config::DataDir,
    supervisor::{Node, Requirement},
};

const FILE_MODE: u32 = 0o644;
const PROGRAM_MODE: u32 = 0o755;

#[derive(clap::Args)]
pub struct HanaPlugin {
    /// Pack the App for Hana 1.x, instead of the plugin for Hana 0.x
    #[arg(long)]
    app: bool,
    /// Where to write the zip. It works on this operating system and processor only [default: dsh-hanako.zip, or dsh-gateway-app.zip]
    #[arg(long, value_name = "FILE.zip")]
    out: Option<PathBuf>,
}

impl HanaPlugin {
    pub async fn run(self, data: &DataDir) -> anyhow::Result<()> {
        let npm = Node::find(data, &Requirement::lowest())
            .await?
            .and_then(|node| node.own_npm());
        if npm.is_none() {
            print::aside(&t!("hana-package-lacks-npm"));
        }
        let (package, usual_name, next_step) = if self.app {
            (
                Package::app()?,
                "dsh-gateway-app.zip",
                t!("hana-app-next-step"),
            )
        } else {
            (
                Package::plugin()?,
                "dsh-hanako.zip",
                t!("hana-plugin-next-step"),
            )
        };
        let out = std::path::absolute(self.out.unwrap_or(usual_name.into()))?;
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(out.parent().unwrap_or(&out))?;
            pack(&mut file, &package, npm.as_deref())?;
            anyhow::Ok(file.persist(&out)?)
        };
        write().with_context(|| t!("file-write-failed", file = out.display()))?;
        print::line(&t!("hana-package-written", out = out.display(), next_step))
    }
}

fn pack(file: impl Write + Seek, package: &Package, npm: Option<&Path>) -> anyhow::Result<()> {
    let mut zip = ZipWriter::new(file);
    let mut add = |name: &str, bytes: &[u8], mode| {
        zip.start_file(name, SimpleFileOptions::default().unix_permissions(mode))?;
        anyhow::Ok(zip.write_all(bytes)?)
    };
    for (name, contents) in &package.0 {
        add(name, contents, FILE_MODE)?;
    }
    let program_name = format!("bin/dsh-gateway{}", std::env::consts::EXE_SUFFIX);
    let program = fs::read(std::env::current_exe()?)?;
    add(&program_name, &program, PROGRAM_MODE)?;
    if let Some(npm) = npm {
        for entry in walkdir::WalkDir::new(npm).sort_by_file_name() {
            let entry = entry?;
            let name = entry
                .path()
                .strip_prefix(npm)?
                .to_string_lossy()
                .replace('\\', "/");
            let is_left_out =
                name.starts_with("docs/") || name.starts_with("man/") || name == "npmrc";
            if entry.file_type().is_file() && !is_left_out {
                add(&format!("npm/{name}"), &fs::read(entry.path())?, FILE_MODE)?;
            }
        }
    }
    zip.finish()?;
    Ok(())
}
