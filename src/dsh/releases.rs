//! What is known about dsh's releases from outside: which are tested, what Node they need, and
//! their published advisories. What a running dsh can do is never inferred from these.

use std::sync::LazyLock;

use semver::Version;
use serde::Deserialize;

use crate::{model::Language, text::messages};

#[derive(Deserialize)]
struct Releases {
    tested: Vec<Version>,
    node: Vec<NodeNeed>,
    advisory: Vec<Advisory>,
}

#[derive(Deserialize)]
struct NodeNeed {
    from: Version,
    range: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Advisory {
    pub id: String,
    summary: String,
    summary_zh: String,
    fixed_in: Option<Version>,
    /// For an advisory that names no fix.
    last_affected: Option<Version>,
}

impl Advisory {
    pub fn summary(&self) -> &str {
        match messages::language() {
            Language::Zh => &self.summary_zh,
            Language::En => &self.summary,
        }
    }
}

static RELEASES: LazyLock<Releases> = LazyLock::new(|| {
    let shipped = toml::from_str(include_str!("../../data/dsh-releases.toml"));
    shipped.expect("the shipped list of releases is valid")
});

/// Whether the gateway's own tests run on this release.
pub fn is_tested(release: &Version) -> bool {
    RELEASES.tested.contains(release)
}

/// The Node that a release needs, as an npm range, for a package that has no `engines`.
pub fn node_range(release: &Version) -> &'static str {
    let need = RELEASES.node.iter().rfind(|need| need.from <= *release);
    need.map_or("*", |need| &need.range)
}

pub fn advisories(release: &Version) -> Vec<&'static Advisory> {
    let affects = |advisory: &&Advisory| {
        let is_fixed = advisory
            .fixed_in
            .as_ref()
            .is_some_and(|fixed| fixed <= release);
        !is_fixed
            && advisory
                .last_affected
                .as_ref()
                .is_none_or(|last| release <= last)
    };
    RELEASES.advisory.iter().filter(affects).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_has_the_advisories_and_the_node_of_its_time() {
        for (release, count, node) in [
            ("0.1.0-rc.8", 8, ">=22.19.0"),
            ("0.1.2-alpha.1", 6, ">=22.19.0"),
            ("0.1.7-rc.2", 4, ">=22.19.0"),
            ("0.2.1-rc.2", 2, ">=22.19.0"),
            ("0.2.2-rc.1", 2, ">=24.9.0"),
            ("0.3.0-rc.3", 1, "^24.22.3 || >=26.13.1"),
            ("0.3.0-rc.4", 0, "^24.22.3 || >=26.13.1"),
        ] {
            let release = release.parse().unwrap();
            assert_eq!(
                (advisories(&release).len(), node_range(&release)),
                (count, node)
            );
        }
    }
}
