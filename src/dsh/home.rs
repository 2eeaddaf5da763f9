//! What can be told about a dsh home and its users from outside.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use semver::Version;
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::{config::user_home, platform};

const FOLDER: &str = ".dsh";
/// Ours: the newest release that a gateway has started on the home.
const STAMP: &str = ".dsh-gateway-release";

/// Where dsh keeps its data unless `DSH_HOME` is set.
pub fn users_own() -> PathBuf {
    user_home().join(FOLDER)
}

/// The oldest release that can still open `home`. dsh converts a home one way.
pub fn oldest_reader(home: &Path) -> Option<Version> {
    stamped(home).max(by_signs(home))
}

/// Records that `release` is about to run on `home`. Releases after 0.2.1 leave no sign of their
/// own, yet write sessions that earlier ones cannot open.
pub fn stamp(home: &Path, release: &Version) -> std::io::Result<()> {
    if stamped(home).is_some_and(|stamped| stamped >= *release) {
        return Ok(());
    }
    platform::create_private_dir(home)?;
    platform::write_private(&home.join(STAMP), format!("{release}\n"))
}

/// The newest release that a gateway has started on `home`.
pub fn stamped(home: &Path) -> Option<Version> {
    let stamp = crate::text::read(&home.join(STAMP)).ok()?;
    stamp.trim().parse().ok()
}

/// The oldest reader, judged by the files that each release converts.
fn by_signs(home: &Path) -> Option<Version> {
    let log_format = newest_log_format(home);
    let has_imported_settings = home.join("settings.yaml.imported").exists();
    let credentials = fs::read_to_string(home.join(".credentials.yaml")).unwrap_or_default();
    let has_versioned_credentials = credentials
        .lines()
        .any(|line| line.trim_end() == "version: 1");
    let release = match log_format {
        Some(4..) => "0.2.0-0",
        _ if has_imported_settings => "0.2.0-0",
        Some(_) => "0.1.3-0",
        None if has_versioned_credentials => "0.1.1-0",
        None => return None,
    };
    release.parse().ok()
}

/// The highest N among the files `sessions/<project>/<session>/session.vN.*`.
fn newest_log_format(home: &Path) -> Option<u32> {
    let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let format_of = |log: fs::DirEntry| {
        let name = log.file_name();
        let rest = name.to_str()?.strip_prefix("session.v")?;
        rest.split('.').next()?.parse().ok()
    };
    children(home.join("sessions"))
        .flat_map(|project| children(project.path()))
        .flat_map(|session| children(session.path()))
        .filter_map(format_of)
        .max()
}

/// The id of another `dsh web` or dsh Desktop of this user that is using `home`. dsh leaves no lock
/// to look for.
pub fn other_user_of(home: &Path) -> Option<u32> {
    let mut system = System::new().ok()?;
    let wanted = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_environ(UpdateKind::Always)
        .with_user(UpdateKind::Always)
        .with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let user = system.process(sysinfo::get_current_pid().ok()?)?.user_id();
    let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut processes = system.processes().values();
    let other = processes.find(|process| {
        process.user_id() == user
            && serves_dsh(process.cmd())
            && real(&home_of(process)) == real(home)
    });
    other.map(|process| process.pid().as_u32())
}

fn home_of(process: &Process) -> PathBuf {
    let variable = |prefix: &str| {
        let mut entries = process.environ().iter();
        entries.find_map(|entry| {
            let value = entry.to_str()?.strip_prefix(prefix)?;
            (!value.is_empty()).then(|| PathBuf::from(value))
        })
    };
    let home = variable("DSH_HOME=")
        .or_else(|| Some(variable("HOME=")?.join(FOLDER)))
        .unwrap_or_else(users_own);
    process.cwd().unwrap_or(Path::new("")).join(home)
}

fn serves_dsh(command: &[OsString]) -> bool {
    let words: Vec<_> = command
        .iter()
        .map(|word| word.to_string_lossy().to_lowercase().replace('\\', "/"))
        .collect();
    let program = words
        .first()
        .and_then(|program| program.rsplit('/').next())
        .unwrap_or_default();
    let desktop_names = [
        "deepseek harness",
        "deepseek-harness-desktop",
        "dsh desktop",
        "dsh-desktop",
    ];
    if desktop_names.iter().any(|name| program.starts_with(name)) {
        return true;
    }
    // dsh is the program itself, or the script that an interpreter was given.
    let script = words
        .iter()
        .skip(1)
        .find(|word| !word.starts_with('-'))
        .map_or("", String::as_str);
    let interpreted = ["node", "bun", "sh", "bash", "python"]
        .iter()
        .any(|name| program.starts_with(name));
    let names_dsh = |path: &str| {
        path.contains("dsh") || path.contains("deepseek") || path.contains("runtime-bootstrap")
    };
    let is_dsh = if interpreted {
        names_dsh(script)
    } else {
        names_dsh(program) && !program.starts_with("dsh-gateway")
    };
    let serves_web = words
        .iter()
        .any(|word| word == "web" || word == "--profile=web");
    is_dsh && serves_web
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dsh_web_and_desktop_are_told_from_look_alikes() {
        let serves =
            |line: &str| serves_dsh(&line.split('|').map(OsString::from).collect::<Vec<_>>());
        assert!(serves("node|/usr/local/bin/dsh|web"));
        assert!(serves(
            r"C:\nodejs\node.exe|C:\npm\node_modules\@deepseek-ai\dsh\lib\bin.js|--profile|web"
        ));
        assert!(serves(
            "/Applications/DeepSeek Harness.app/Contents/MacOS/DeepSeek Harness"
        ));
        assert!(!serves("node|/usr/local/bin/dsh|--profile|headless"));
        assert!(!serves("grep|dsh|web"));
        assert!(!serves("/bin/dsh-gateway|keep|--|dsh|web"));
    }

    #[test]
    fn a_converted_home_names_the_oldest_release_that_reads_it() {
        let home = tempfile::tempdir().unwrap();
        assert_eq!(oldest_reader(home.path()), None);
        fs::write(home.path().join(".credentials.yaml"), "version: 1\r\n").unwrap();
        assert!(oldest_reader(home.path()) > "0.1.0-rc.8".parse().ok());
        let session = home.path().join("sessions/--p--/s");
        fs::create_dir_all(&session).unwrap();
        fs::write(session.join("session.v4.jsonl.zstd"), "").unwrap();
        assert!(oldest_reader(home.path()) > "0.1.5".parse().ok());
        assert!(oldest_reader(home.path()) < "0.2.1-rc.2".parse().ok());

        for release in ["0.3.0-rc.1", "0.2.2-rc.5"] {
            stamp(home.path(), &release.parse().unwrap()).unwrap();
        }
        assert_eq!(oldest_reader(home.path()), "0.3.0-rc.1".parse().ok());
    }
}
