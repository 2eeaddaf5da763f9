//! Which keys of git's configuration name a program, or send git somewhere else.

use std::path::Path;

use super::{config::Entry, paths, scope::Scope};

/// Every key of these is guarded.
const SECTIONS: [&str; 19] = [
    "alias",
    "browser",
    "difftool",
    "filter",
    "guitool",
    "hook",
    "imap",
    "include",
    "includeif",
    "instaweb",
    "man",
    "mergetool",
    "pager",
    "protocol",
    "safe",
    "sendemail",
    "tar",
    "trace2",
    "url",
];
/// Of a key's last part, in any section, so that most keys of later releases and of tools built on
/// git are covered too.
const ENDINGS: [&str; 33] = [
    "agent",
    "args",
    "askpass",
    "browser",
    "cainfo",
    "clean",
    "cmd",
    "command",
    "cookiefile",
    "curloptresolve",
    "difffilter",
    "driver",
    "editor",
    "external",
    "fsmonitor",
    "helper",
    "hook",
    "lfsurl",
    "pager",
    "path",
    "program",
    "proxy",
    "receivepack",
    "smudge",
    "sslverify",
    "templatedir",
    "textconv",
    "tool",
    "tunnel",
    "uploadpack",
    "vcs",
    "viewer",
    "worktree",
];
/// Keys whose value is a repository's address, or may be.
const ADDRESSES: [&str; 5] = ["url", "pushurl", "remote", "pushremote", "pushdefault"];
const BOOLEANS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "1", "0"];
/// What `git lfs install` writes.
const OF_LFS: [&str; 3] = [
    "git-lfs clean -- %f",
    "git-lfs smudge -- %f",
    "git-lfs filter-process",
];
/// An alias may stand for one of these.
const PLAIN_COMMANDS: [&str; 9] = [
    "add", "branch", "checkout", "commit", "diff", "log", "show", "status", "switch",
];

/// Whether only the user may set it, in a configuration file of `git_folder`.
pub fn is_guarded(entry: &Entry, git_folder: &Path, scope: &Scope) -> bool {
    let (key, value) = (entry.key(), entry.value());
    let section = key.split('.').next().unwrap_or_default();
    let name = key.rsplit('.').next().unwrap_or_default();
    let is_switch = BOOLEANS.contains(&value.to_lowercase().as_str());
    match (section, name) {
        ("core", "fsmonitor") | ("pager", _) | ("difftool" | "mergetool", "prompt") => !is_switch,
        ("core", "quotepath") | ("credential", "usehttppath") | ("filter", "required") => false,
        (_, "twohead" | "octopus" | "mergeoptions" | "strategy") => names_a_path(value.as_bytes()),
        ("filter", _) => !OF_LFS.contains(&value.as_str()),
        ("alias", _) => !is_plain_command(&value),
        ("submodule", "update") => value.starts_with('!'),
        ("core", "worktree") => !is_submodules_own(&value, git_folder, scope),
        ("clean" | "fetch" | "gc" | "push" | "submodule" | "worktree", _) if is_switch => false,
        _ if SECTIONS.contains(&section) => true,
        _ if ADDRESSES.contains(&name) => leads_to_a_program(&value, git_folder, scope),
        _ => ENDINGS.iter().any(|ending| name.ends_with(ending)),
    }
}

/// Ordinary commands delete these together with their branch, remote or submodule.
pub fn may_be_deleted(entry: &Entry) -> bool {
    let sections = ["branch.", "remote.", "submodule."];
    sections
        .iter()
        .any(|section| entry.key.starts_with(section.as_bytes()))
}

/// git runs `git-merge-STRATEGY`, and with a slash in it that is a file in the working folder.
pub fn names_a_path(strategy: &[u8]) -> bool {
    strategy.contains(&b'/') || strategy.contains(&b'\\')
}

fn is_plain_command(alias: &str) -> bool {
    let command = alias.split(' ').next().unwrap_or_default();
    // `--output` writes any file, and git takes the start of an option for the whole.
    let writes = alias.replace(['"', '\'', '\\'], "").contains("--ou");
    PLAIN_COMMANDS.contains(&command) && !writes
}

/// `git submodule` sets `core.worktree` by itself.
fn is_submodules_own(worktree: &str, git_folder: &Path, scope: &Scope) -> bool {
    let is_submodule = git_folder.iter().any(|name| name == "modules");
    let real = paths::resolve(&git_folder.join(worktree)).real;
    // A checkout into a git folder would write hooks.
    is_submodule && scope.watches(&real) && !real.ancestors().any(paths::is_git_folder)
}

/// `helper::address` runs a helper. A repository on this machine runs its own hooks at a push, so
/// it must not be where the agent can write unwatched.
fn leads_to_a_program(address: &str, git_folder: &Path, scope: &Scope) -> bool {
    let names_a_helper = address
        .split_once("::")
        .is_some_and(|(helper, _)| !helper.contains(['/', '[']));
    if names_a_helper || address.starts_with('-') {
        return true;
    }
    let path = match url::Url::parse(address).map(|url| url.to_file_path()) {
        Ok(Ok(path)) if address.starts_with("file:") => path,
        _ => scope.expand(address, paths::working_folder(git_folder)),
    };
    scope.is_writable_unwatched(&paths::resolve(&path).real)
}
