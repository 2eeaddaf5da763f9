//! The PATH on which we, and dsh, look for programs to run outside the sandbox. It has no folder of
//! a project, since the agent may have written there.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::OnceLock,
};

const SYSTEM_FOLDERS: [&str; 6] = [
    "/usr",
    "/bin",
    "/sbin",
    "/nix",
    "/opt/homebrew",
    "/home/linuxbrew",
];
const SYSTEM_VARIABLES: [&str; 3] = ["SystemRoot", "ProgramFiles", "ProgramFiles(x86)"];
/// In the home folder, beside those whose names begin with a dot. Tools are installed there, often
/// as repositories.
const INSTALLATIONS: [&str; 4] = ["AppData", "Library", "scoop", "homebrew"];
const SIGNS_OF_A_PROJECT: [&str; 8] = [
    ".git",
    ".envrc",
    ".venv",
    "node_modules/.bin",
    "package.json",
    "pyproject.toml",
    "Cargo.toml",
    "go.mod",
];

static AT_LAUNCH: OnceLock<OsString> = OnceLock::new();

/// The PATH that this process was started with, which is the one for the agent's commands.
pub fn at_launch() -> OsString {
    let current = || env::var_os("PATH").unwrap_or_default();
    AT_LAUNCH.get().cloned().unwrap_or_else(current)
}

/// Takes every project's folder off this process's PATH. `workspaces` are those that dsh has worked
/// in. It must be called before a second thread starts.
pub fn leave_out_projects(workspaces: &[PathBuf]) {
    let original = AT_LAUNCH.get_or_init(|| env::var_os("PATH").unwrap_or_default());
    let home = dirs::home_dir().unwrap_or_default();
    let folders = env::split_paths(original).filter_map(|it| trusted(&it, &home, workspaces));
    // An empty PATH would stand for the current folder.
    let path = env::join_paths(folders)
        .ok()
        .filter(|path| !path.is_empty());
    #[allow(unsafe_code)]
    // SAFETY: no other thread exists yet that could read the environment.
    unsafe {
        env::set_var("PATH", path.unwrap_or("/usr/bin".into()));
    }
}

pub fn is_of_the_system(folder: &Path) -> bool {
    let named = SYSTEM_VARIABLES.iter().filter_map(env::var_os);
    let mut folders = named
        .map(PathBuf::from)
        .chain(SYSTEM_FOLDERS.map(PathBuf::from));
    folders.any(|system| folder.starts_with(system))
}

/// The folder's real path, so that no link on the way to it can be changed later. `None` if it is
/// in a project, or is not there yet.
pub fn trusted(folder: &Path, home: &Path, workspaces: &[PathBuf]) -> Option<PathBuf> {
    let real = dunce::canonicalize(folder).ok()?;
    let home = dunce::canonicalize(home).unwrap_or(home.to_owned());
    let is_installation = |above: &Path| {
        let top = above
            .strip_prefix(&home)
            .ok()
            .and_then(|it| it.iter().next());
        top.and_then(|name| name.to_str())
            .is_some_and(|name| name.starts_with('.') || INSTALLATIONS.contains(&name))
    };
    let has_a_sign = |above: &Path| SIGNS_OF_A_PROJECT.iter().any(|it| above.join(it).exists());
    let is_a_project = |above: &Path| {
        // A session in the home folder does not make a project of all that is installed there.
        let could_be = !home.starts_with(above) && !is_of_the_system(above);
        let is_known = workspaces.iter().any(|workspace| workspace == above);
        could_be && (is_known || !is_installation(above) && has_a_sign(above))
    };
    let is_in_a_project = folder.ancestors().chain(real.ancestors()).any(is_a_project);
    (folder.is_absolute() && !is_in_a_project).then_some(real)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_existing_folders_outside_projects_are_trusted() {
        let top = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(top.path()).unwrap();
        for folder in [".git", ".pyenv/.git", "repo/.git"] {
            std::fs::create_dir_all(home.join(folder)).unwrap();
        }
        let workspaces = [home.clone(), home.join("plain"), home.join(".config/tool")];
        for (folder, is_trusted) in [
            ("bin", true),
            (".local/bin", true),
            (".pyenv/shims", true),
            ("miniconda/envs/a/bin", true),
            ("repo/tools/bin", false),
            ("python/.venv/bin", false),
            ("js/node_modules/.bin", false),
            ("plain/bin", false),
            (".config/tool/bin", false),
        ] {
            std::fs::create_dir_all(home.join(folder)).unwrap();
            let found = trusted(&home.join(folder), &home, &workspaces);
            assert_eq!(found.is_some(), is_trusted, "{folder}");
        }
        for folder in [Path::new("."), Path::new(""), &home.join("later")] {
            assert_eq!(trusted(folder, &home, &[]), None, "{folder:?}");
        }
    }
}
