//! The variables that the settings in a dsh home name.
//!
//! Releases keep settings in different files and shapes, and a plugin's may name a variable
//! anywhere, so the files are read as words and not as YAML.

use std::{fs, path::Path};

const DEEPSEEKS_KEY: &str = "DEEPSEEK_API_KEY";
const PATCH: &str = "cordis.patch.yml";

#[derive(Default)]
pub struct HomeSettings {
    words: Vec<String>,
}

impl HomeSettings {
    pub fn read(home: &Path) -> Self {
        let profiles = fs::read_dir(home.join("profiles")).into_iter().flatten();
        let patches = profiles.flatten().map(|profile| profile.path().join(PATCH));
        let files = patches.chain([home.join(PATCH), home.join("settings.yaml")]);
        let texts: Vec<_> = files.filter_map(|it| crate::text::read(&it).ok()).collect();
        Self::of(&texts.join("\n"))
    }

    fn of(text: &str) -> Self {
        let lines = text.lines().filter(|it| !it.trim_start().starts_with('#'));
        let is_a_break = |letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter);
        let words = lines.flat_map(|line| line.split(is_a_break));
        Self {
            words: words
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
                .collect(),
        }
    }

    /// A provider that names no key is given the one in `<PROVIDER>_API_KEY`.
    pub fn mention_variable(&self, name: &str) -> bool {
        let provider = name.strip_suffix("_API_KEY");
        let provider = provider.map(|it| it.to_lowercase().replace('_', "-"));
        let is_it = |word: &String| word == name || provider.as_ref() == Some(word);
        self.words.iter().any(is_it)
    }

    /// Of the providers other than DeepSeek.
    pub fn key_names(&self) -> Vec<String> {
        let pairs = self.words.windows(2).filter(|pair| pair[0] == "apiKeyEnv");
        let mut names: Vec<_> = pairs.map(|pair| pair[1].clone()).collect();
        names.retain(|name| name != DEEPSEEKS_KEY && !name.contains('-'));
        names.sort();
        names.dedup();
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_counts_if_it_or_its_provider_is_named_outside_a_comment() {
        let settings = HomeSettings::of(
            "# apiKeyEnv: OLD_KEY\r\nproviders:\r\n  openai: {}\r\n  mine: { \"apiKeyEnv\": 'MY_KEY' }\r\n\
             token: !!js process.env.BOT_TOKEN",
        );
        for (name, is_named) in [
            ("MY_KEY", true),
            ("OPENAI_API_KEY", true),
            ("BOT_TOKEN", true),
            ("OLD_KEY", false),
            ("KEY", false),
            ("GROQ_API_KEY", false),
        ] {
            assert_eq!(settings.mention_variable(name), is_named, "{name}");
        }
        assert_eq!(settings.key_names(), ["MY_KEY"]);
    }
}
