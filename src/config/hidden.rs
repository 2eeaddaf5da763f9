//! The user's files that the agent cannot read: our list, with `hide` and `show`.

use std::path::{Path, PathBuf};

use super::{Settings, path_from_env, user_home};

const WELL_KNOWN: &str = include_str!("../../data/hidden-places.txt");

#[derive(Default)]
pub struct HiddenPlaces {
    pub hidden: Vec<PathBuf>,
    /// Some may lie inside hidden ones.
    pub shown: Vec<PathBuf>,
}

impl HiddenPlaces {
    pub fn of(settings: &Settings) -> Self {
        Self::with(settings, &user_home(), path_from_env)
    }

    fn with(settings: &Settings, home: &Path, variable: impl Fn(&str) -> Option<PathBuf>) -> Self {
        let expand = |line: &str| {
            let mut names = line.split('/');
            let mut path = match names.next()? {
                "~" => home.to_owned(),
                start => variable(start.strip_prefix('$')?)?,
            };
            path.extend(names);
            Some(path)
        };
        let is_shown = |path: &PathBuf| settings.show.iter().any(|shown| path.starts_with(shown));
        let mut hidden: Vec<_> = WELL_KNOWN.lines().filter_map(expand).collect();
        hidden.retain(|path| !is_shown(path));
        hidden.extend(settings.hide.iter().cloned());
        let mut shown = settings.show.clone();
        shown.retain(|path| !settings.hide.contains(path));
        Self { hidden, shown }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn show_takes_places_off_our_list_and_hide_wins_over_it() {
        let settings = Settings {
            hide: vec!["/h/.config/mine".into(), "/h/both".into()],
            show: vec![
                "/h/.config".into(),
                "/h/.ssh/config".into(),
                "/h/both".into(),
            ],
            ..Settings::default()
        };
        let variable = |name: &str| (name == "GNUPGHOME").then(|| "/keys".into());
        let HiddenPlaces { hidden, shown } =
            HiddenPlaces::with(&settings, Path::new("/h"), variable);
        for (path, is_hidden) in [
            ("/h/.ssh", true),
            ("/keys", true),
            ("/h/.config/mine", true),
            ("/h/both", true),
            ("/h/.config/gh", false),
            ("/h/.npmrc", false),
        ] {
            assert_eq!(hidden.contains(&path.into()), is_hidden, "{path}");
        }
        assert_eq!(shown, ["/h/.config", "/h/.ssh/config"].map(PathBuf::from));
    }

    #[test]
    fn every_line_of_the_list_is_a_comment_or_a_path() {
        for line in WELL_KNOWN.lines().filter(|line| !line.is_empty()) {
            assert!(
                line.starts_with(['#', '$']) || line.starts_with("~/"),
                "{line}"
            );
        }
    }
}
