//! The releases that were tried lately and would not do, so that a start does not try them again.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::{config::DataDir, platform};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Failure {
    /// It did not get as far as a rehearsal, perhaps for want of a network.
    Install,
    Rehearsal,
}

impl Failure {
    /// None lasts for ever, since the cause may have been this machine's.
    fn lasts(self) -> Duration {
        match self {
            Self::Install => DAY,
            Self::Rehearsal => 7 * DAY,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    failure: Failure,
    at: SystemTime,
}

/// Another release of the gateway may do better, and so starts afresh.
fn file(data: &DataDir) -> PathBuf {
    let gateway = env!("CARGO_PKG_VERSION");
    data.join("rehearsals")
        .join(format!("failures-gateway-{gateway}.json"))
}

/// A file that is missing or damaged only costs some tries.
fn read(data: &DataDir) -> BTreeMap<Version, Entry> {
    let json = fs::read(file(data)).unwrap_or_default();
    serde_json::from_slice(&json).unwrap_or_default()
}

pub fn recent(data: &DataDir, release: &Version, now: SystemTime) -> Option<Failure> {
    let Entry { failure, at } = read(data).remove(release)?;
    let age = now.duration_since(at).ok()?;
    (age < failure.lasts()).then_some(failure)
}

pub fn record(
    data: &DataDir,
    release: &Version,
    failure: Failure,
    at: SystemTime,
) -> anyhow::Result<()> {
    let mut entries = read(data);
    entries.insert(release.clone(), Entry { failure, at });
    platform::create_private_dir(&data.join("rehearsals"))?;
    let json = serde_json::to_vec_pretty(&entries)?;
    Ok(platform::write_private(&file(data), json)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_remembered_for_a_while() {
        let folder = tempfile::tempdir().unwrap();
        let data = DataDir::new(Some(folder.path().to_owned())).unwrap();
        let (first, second) = (Version::new(1, 0, 0), Version::new(2, 0, 0));
        let then = SystemTime::now();
        record(&data, &first, Failure::Install, then).unwrap();
        record(&data, &second, Failure::Rehearsal, then).unwrap();
        let at = |now| (recent(&data, &first, now), recent(&data, &second, now));
        assert_eq!(at(then), (Some(Failure::Install), Some(Failure::Rehearsal)));
        assert_eq!(at(then + 2 * DAY), (None, Some(Failure::Rehearsal)));
        assert_eq!(at(then + 8 * DAY), (None, None));
        assert_eq!(at(then - DAY), (None, None));

        fs::write(file(&data), "{").unwrap();
        assert_eq!(at(then), (None, None));
    }
}
