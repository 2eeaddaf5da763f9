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

macro_rules! guard_files {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../patches/guard/", $name)))),+] };
}

const GUARD_FILES: &[(&str, &str)] = &guard_files![
    "holds.js",
    "index.js",
    "listing.js",
    "package.json",
    "places.js",
    "port.js",
    "sandbox.js",
    "spawning.js",
    "tools.js",
    "turns.js",
    "wrap.js"
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GuardSettings<'a> {
    /// The secret itself never leaves the gateway's memory, except in requests to dsh.
    pub secret_digest: String,
    pub guards_port: bool,
    pub guards_secrets: bool,
    pub data_folder: &'a Path,
    pub dsh_homes: [&'a Path; 2],
    pub hana_home: &'a Path,
}

/// Returns the file for dsh's `--patch`.
pub fn write(data: &DataDir) -> io::Result<PathBuf> {
    let folder = data.join("overlay");
    platform::create_private_dir(&folder)?;
    let plugin = url::Url::from_file_path(folder.join("index.js"));
    let plugin = plugin.map_err(|()| io::Error::other(t!("data-folder-has-no-file")))?;
    let insertion = json!({"insert": [{"id": "dsh-gateway-guard", "name": plugin}]});
    let patch = format!("{SEARCH_PATCH}- {insertion}\n");
    for (name, text) in GUARD_FILES.iter().chain([&("patch.yml", patch.as_str())]) {
        let file = folder.join(name);
        // A start on a full disk gets by with what is there.
        if fs::read_to_string(&file).ok().as_deref() != Some(text) {
            platform::write_private(&file, text)?;
        }
    }
    Ok(folder.join("patch.yml"))
}
