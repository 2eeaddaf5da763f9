//! Keeps one caller's variables from another's ops.

use std::{env, ffi::OsString, path::Path};

use super::{BadUsage, client::Client};
use crate::{
    config::user_home,
    dsh::HomeSettings,
    lifecycle::environment::UNASKED,
    model::{Environment, KeyStatus, secret},
    platform::search_path,
};

/// What a gateway and its dsh need: who and where the user is, the network, and their own settings.
const NEEDED: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LANGUAGE",
    "TZ",
    "TMPDIR",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "DBUS_SYSTEM_BUS_ADDRESS",
    "SSH_CONNECTION",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "NODE_USE_ENV_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HANA_HOME",
    "MAMBA_EXE",
    "MAMBA_ROOT_PREFIX",
    "CONDA_EXE",
    "NVM_DIR",
    "NVM_HOME",
    "VOLTA_HOME",
    "CARGO_HOME",
    "GNUPGHOME",
    "PNPM_HOME",
    "NPM_CONFIG_REGISTRY",
    "NPM_CONFIG_CACHE",
    "NPM_CONFIG_USERCONFIG",
    "NPM_CONFIG_CAFILE",
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "COMSPEC",
    "PATHEXT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
    "HOMEDRIVE",
    "HOMEPATH",
    "APPDATA",
    "LOCALAPPDATA",
    "PROGRAMDATA",
    "PSMODULEPATH",
    "PROCESSOR_ARCHITECTURE",
];
const NEEDED_PREFIXES: [&str; 5] = ["DSH_", "DEEPSEEK_", "LC_", "XDG_", "PROGRAMFILES"];
/// A folder on `PATH` is kept if it has one of these, or is one of the system's.
const NEEDED_PROGRAMS: [&str; 9] = [
    "dsh",
    "node",
    "npm",
    "git",
    "bash",
    "bwrap",
    "pwsh",
    "micromamba",
    "conda",
];

/// The environment of a gateway that outlives this command, and will serve other projects.
pub fn for_gateway(dsh_home: Option<&Path>) -> anyhow::Result<Vec<(OsString, OsString)>> {
    let dsh_settings = dsh_home.map(HomeSettings::read).unwrap_or_default();
    let is_needed = |name: &OsString| {
        if dsh_settings.mention_variable(&name.to_string_lossy()) && name != "PATH" {
            return true;
        }
        let name = name.to_string_lossy().to_uppercase();
        NEEDED.contains(&&*name)
            || NEEDED_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix))
    };
    let mut kept: Vec<_> = env::vars_os().filter(|(name, _)| is_needed(name)).collect();

    let path = env::var_os("PATH").unwrap_or_default();
    let mut folders: Vec<_> = env::split_paths(&path).collect();
    folders.retain(|folder| search_path::trusted(folder, &user_home(), &[]).is_some());
    let trusted = env::join_paths(&folders)?;
    let programs: Vec<_> = NEEDED_PROGRAMS
        .iter()
        .filter_map(|name| which::which_in(name, Some(&trusted), ".").ok())
        .collect();
    folders.retain(|folder| {
        let has_one = programs.iter().any(|it| it.parent() == Some(folder));
        has_one || search_path::is_of_the_system(folder)
    });
    kept.push(("PATH".into(), env::join_paths(folders)?));
    Ok(kept)
}

/// The variables with these names and, on this machine, this command's `PATH` and SSH agent.
pub fn for_op(names: &[String], is_remote: bool) -> Result<Environment, BadUsage> {
    let unasked = UNASKED.iter().filter(|_| !is_remote);
    let set = unasked.filter_map(|name| Some((name.to_string(), env::var(name).ok()?)));
    let mut variables = Environment::from_iter(set);
    for name in names {
        let shown = name.split('=').next().unwrap_or_default();
        let unset = || t!("env-variable-unset", shown);
        variables.insert(name.clone(), env::var(name).map_err(|_| BadUsage(unset()))?);
    }
    Ok(variables)
}

/// What to tell a caller whose own API key is not the one that pays.
pub async fn note_on_key(client: &Client) -> Option<String> {
    let own = env::var("DEEPSEEK_API_KEY")
        .ok()
        .filter(|key| !key.trim().is_empty())?;
    let KeyStatus { source, digest, .. } = client.json(client.get("key")).await.ok()?;
    let standing = match (source, digest) {
        (_, Some(digest)) if digest == secret::digest(own.trim()) => return None,
        (_, Some(_)) => t!("local-key-differs"),
        (Some(_), None) => t!("local-key-unused"),
        (None, None) => t!("local-key-unused-and-dsh-keyless"),
    };
    let command = client.command();
    Some(t!("local-key-warning", standing, command))
}
