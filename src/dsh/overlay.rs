//! What we load into a dsh that we launch: the guard plugin, and a patch that turns search on.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::Serialize;
use serde_json::json;

use crate::{config::DataDir, platform};

/// Holds [`GuardSettings`]. dsh passes no variable with this prefix on to commands.
pub const SETTINGS_VARIABLE: &str = "DSH_GATEWAY_GUARD";

const SEARCH_PATCH: &str = include_str!("../../patches/session-query.patch.yml");

#[derive(rust_embed::Embed)]
#[folder = "patches/guard"]
struct GuardFiles;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GuardSettings<'a> {
    /// The secret itself never leaves the gateway's memory, except in requests to dsh.
    pub secret_digest: String,
    pub guards_port: bool,
    pub guards_secrets: bool,
    pub data_folder: &'a Path,
    /// Where it notes each paid request.
    pub journal: &'a Path,
    pub dsh_homes: [&'a Path; 2],
    pub hana_home: &'a Path,
    pub hidden: &'a [PathBuf],
    pub shown: &'a [PathBuf],
    /// They run outside the sandbox, so the agent must not change them.
    pub programs: [&'a Path; 2],
    /// For commands. dsh's own PATH has no folder of a project.
    pub launch_path: &'a str,
    pub trusted_path: &'a str,
}

/// Returns the file for dsh's `--patch`.
pub fn write(data: &DataDir) -> io::Result<PathBuf> {
    let folder = data.join("overlay");
    platform::create_private_dir(&folder)?;
    platform::create_private_dir(&super::charges::folder(data))?;
    let plugin = url::Url::from_file_path(folder.join("index.js"));
    let plugin = plugin.map_err(|()| io::Error::other(t!("overlay-path-not-a-url")))?;
    let insertion = json!({"insert": [{"id": "dsh-gateway-guard", "name": plugin}]});
    let patch = format!("{SEARCH_PATCH}- {insertion}\n");
    for name in GuardFiles::iter() {
        if let Some(file) = GuardFiles::get(&name) {
            write_if_changed(&folder.join(&*name), &String::from_utf8_lossy(&file.data))?;
        }
    }
    let patch_file = folder.join("patch.yml");
    write_if_changed(&patch_file, &patch)?;
    Ok(patch_file)
}

/// A start on a full disk gets by with what is there.
fn write_if_changed(file: &Path, text: &str) -> io::Result<()> {
    if fs::read_to_string(file).ok().as_deref() == Some(text) {
        return Ok(());
    }
    if let Some(folder) = file.parent() {
        platform::create_private_dir(folder)?;
    }
    platform::write_private(file, text)
}
