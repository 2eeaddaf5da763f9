//! `hana-plugin`: packs the Hana plugin together with this very binary.

use std::{
    fs,
    io::{Seek, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde_json::Value;
use zip::{ZipWriter, write::SimpleFileOptions};

use super::print;
use crate::{
    config::DataDir,
    secret,
    supervisor::{Node, Requirement},
};

macro_rules! plugin_files {
    ($($name:literal)+; shared: $($shared:literal)+) => {
        &[
            $(($name, include_str!(concat!("../../adapters/hana/", $name))),)+
            $((
                concat!("browser/", $shared),
                include_str!(concat!("../../pages/shared/", $shared)),
            ),)+
        ]
    };
}

const FILES: &[(&str, &str)] = plugin_files! {
    "manifest.json" "package.json" "index.js" "skills/dsh-hanako/SKILL.md" "routes/ops.js" "routes/webui.js"
    "tools/dsh_approve.js" "tools/dsh_cancel.js" "tools/dsh_ops.js" "tools/dsh_run.js" "tools/dsh_search.js"
    "lib/client.js" "lib/delegations.js" "lib/launcher.js" "lib/page.js" "lib/plugin.js" "lib/settings.js"
    "lib/store.js" "lib/tails.js" "lib/wording.js"
    "browser/base.css" "browser/card.css" "browser/card.html" "browser/card.js" "browser/hana.js"
    "browser/markdown.js" "browser/shell.css" "browser/shell.html" "browser/shell.js";
    shared: "op-status.js" "question.js" "visible.js"
};

const FILE_MODE: u32 = 0o644;
const PROGRAM_MODE: u32 = 0o755;
/// How much of the sources' hash goes into the name of their folder.
const LIB_TAG_LENGTH: usize = 12;

#[derive(clap::Args)]
pub struct HanaPlugin {
    /// Where to write the zip. It works on this operating system and processor only.
    #[arg(long, value_name = "FILE.zip", default_value = "dsh-hanako.zip")]
    out: PathBuf,
}

impl HanaPlugin {
    pub async fn run(self, data: &DataDir) -> anyhow::Result<()> {
        let npm = Node::find(data, &Requirement::lowest())
            .await?
            .and_then(|node| node.own_npm());
        if npm.is_none() {
            print::aside(
                "No Node 22.19+ with its npm was found to pack, so installing dsh will need an \
                 npm on PATH where Hana runs.",
            );
        }
        let out = std::path::absolute(&self.out)?;
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(out.parent().unwrap_or(&out))?;
            pack(&mut file, npm.as_deref())?;
            anyhow::Ok(file.persist(&out)?)
        };
        write().with_context(|| format!("cannot write {}", out.display()))?;
        print::line(&format!(
            "Wrote {}. Drag it into Hana's plugin settings, with full-access plugins allowed.",
            out.display()
        ))
    }
}

fn pack(file: impl Write + Seek, npm: Option<&Path>) -> anyhow::Result<()> {
    let mut zip = ZipWriter::new(file);
    let mut add = |name: &str, bytes: &[u8], mode| {
        zip.start_file(name, SimpleFileOptions::default().unix_permissions(mode))?;
        anyhow::Ok(zip.write_all(bytes)?)
    };
    // Hana reloads a plugin's entry files, but what they import stays cached by path until Hana
    // restarts.
    let sources: String = FILES.iter().map(|(_, text)| *text).collect();
    let lib = format!("lib-{}/", &secret::digest(sources)[..LIB_TAG_LENGTH]);
    for (name, text) in FILES {
        let text = if *name == "manifest.json" {
            versioned(text)?
        } else {
            text.replace("./lib/", &format!("./{lib}"))
        };
        add(&name.replacen("lib/", &lib, 1), text.as_bytes(), FILE_MODE)?;
    }
    add("LICENSE", include_bytes!("../../LICENSE"), FILE_MODE)?;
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

/// Hana refuses a lower version than the one installed, and DSHana's reached 0.16. Ours is one
/// major version up.
fn versioned(manifest: &str) -> anyhow::Result<String> {
    let mut version: semver::Version = env!("CARGO_PKG_VERSION").parse()?;
    version.major += 1;
    let mut manifest: Value = serde_json::from_str(manifest)?;
    manifest["version"] = version.to_string().into();
    Ok(serde_json::to_string_pretty(&manifest)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_the_plugin_is_packed() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("adapters/hana");
        for entry in walkdir::WalkDir::new(&root)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            let name = entry.path().strip_prefix(&root).unwrap();
            assert!(
                name == Path::new("types.d.ts")
                    || FILES.iter().any(|(packed, _)| name == Path::new(packed)),
                "{name:?}"
            );
        }
    }
}
