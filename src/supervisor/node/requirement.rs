//! The versions of Node that a release of dsh runs on.

use std::{fmt, path::Path};

use semver::Version;
use serde::Deserialize;

use crate::{dsh::releases, text};

/// Lines of Node with long-term support, in the order in which we would install them.
const LTS_MAJORS: [u64; 5] = [24, 26, 28, 30, 22];

/// What we read of dsh's `package.json`, on disk or in the registry.
#[derive(Deserialize)]
pub struct Manifest {
    name: String,
    pub version: Version,
    #[serde(default)]
    engines: Engines,
}

#[derive(Default, Deserialize)]
struct Engines {
    node: Option<String>,
}

impl Manifest {
    pub const PACKAGE: &str = "@deepseek-ai/dsh";

    /// Of the dsh that a script belongs to, or that npm's `dsh.cmd` starts.
    pub fn around(program: &Path) -> Option<Self> {
        let program = dunce::canonicalize(program).ok()?;
        let beside = program.parent()?.join("node_modules").join(Self::PACKAGE);
        let mut folders = program
            .ancestors()
            .skip(1)
            .take(3)
            .chain([beside.as_path()]);
        folders.find_map(|folder| {
            let json = text::read(&folder.join("package.json")).ok()?;
            serde_json::from_str::<Self>(&json)
                .ok()
                .filter(|found| found.name == Self::PACKAGE)
        })
    }

    pub fn requirement(&self) -> Requirement {
        let stated = self.engines.node.as_deref().and_then(Requirement::parse);
        stated.unwrap_or_else(|| Requirement::of(&self.version))
    }
}

/// A range of versions, as npm writes one.
#[derive(Clone)]
pub struct Requirement {
    range: js_semver::Range,
    written: String,
}

impl Requirement {
    fn parse(written: &str) -> Option<Self> {
        Some(Self {
            range: written.parse().ok()?,
            written: written.trim().to_owned(),
        })
    }

    /// For a release whose package is not at hand, or has no `engines`.
    pub fn of(release: &Version) -> Self {
        Self::parse(releases::node_range(release)).expect("the shipped ranges are valid")
    }

    /// What the oldest dsh needs. On an older Node it prints nothing and exits 0.
    pub fn lowest() -> Self {
        Self::of(&Version::new(0, 0, 0))
    }

    pub fn allows(&self, node: &Version) -> bool {
        node.to_string()
            .parse()
            .is_ok_and(|node| self.range.satisfies(&node))
    }

    /// Whether `node` is below all that is allowed, rather than in a gap or above.
    pub fn is_above(&self, node: &Version) -> bool {
        !(0..node.major).any(|major| self.allows_newest_of(major)) && !self.allows(node)
    }

    fn allows_newest_of(&self, major: u64) -> bool {
        self.allows(&Version::new(major, 999, 0))
    }

    /// The line of Node to install.
    pub fn major_to_install(&self) -> Option<u64> {
        LTS_MAJORS
            .into_iter()
            .find(|major| self.allows_newest_of(*major))
    }
}

/// In words, where the range is of the usual kind.
impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let in_words = |alternative: &str| {
            let lowest = |sign| alternative.strip_prefix(sign)?.parse::<Version>().ok();
            match (lowest(">="), lowest("^")) {
                (Some(lowest), _) => t!("node-range-open", lowest),
                (_, Some(lowest)) => t!("node-range-in-major", lowest, major = lowest.major),
                _ => alternative.to_owned(),
            }
        };
        let alternatives: Vec<_> = self
            .written
            .split("||")
            .map(str::trim)
            .map(in_words)
            .collect();
        f.write_str(&alternatives.join(", or "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requirement(manifest: &str) -> Requirement {
        serde_json::from_str::<Manifest>(manifest)
            .unwrap()
            .requirement()
    }

    #[test]
    fn dsh_0_3_takes_neither_node_22_nor_25() {
        let needed = requirement(r#"{"name": "", "version": "0.3.0-rc.4"}"#);
        let allowed = ["22.19.0", "24.16.0", "24.22.3", "25.9.0", "26.13.1"]
            .map(|node| needed.allows(&node.parse().unwrap()));
        assert_eq!(allowed, [false, false, true, false, true]);
        assert_eq!(
            needed.to_string(),
            "24.22.3 or a later 24, or 26.13.1 or later"
        );
        assert_eq!(needed.major_to_install(), Some(24));
    }

    #[test]
    fn a_package_s_own_engines_come_first() {
        let needed =
            requirement(r#"{"name": "", "version": "0.1.0", "engines": {"node": ">=25 <27"}}"#);
        assert_eq!(needed.major_to_install(), Some(26));
        assert!(
            needed.is_above(&Version::new(24, 0, 0)) && !needed.is_above(&Version::new(28, 0, 0))
        );
    }
}
