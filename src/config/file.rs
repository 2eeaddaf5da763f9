//! Reads `config.toml`, reporting every mistake with its line.

use std::path::Path;

use anyhow::anyhow;
use serde::Deserialize;
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

use super::{Settings, expand_home};
use crate::text;

pub fn read(path: &Path) -> anyhow::Result<Settings> {
    if !path.exists() {
        return Ok(Settings::default());
    }
    let mut settings = Settings::parse(&text::read(path)?).map_err(|mistakes| {
        let lines: Vec<_> = mistakes
            .iter()
            .map(|mistake| format!("{}, {mistake}", path.display()))
            .collect();
        anyhow!(lines.join("\n"))
    })?;
    let folder = path.parent().unwrap_or(path);
    let paths = [
        &mut settings.dsh,
        &mut settings.dsh_home,
        &mut settings.hana_home,
        &mut settings.tls_cert,
        &mut settings.tls_key,
    ];
    let lists = settings.hide.iter_mut().chain(&mut settings.show);
    let lists = lists.chain(settings.project.iter_mut().map(|project| &mut project.path));
    for path in paths.into_iter().flatten().chain(lists) {
        *path = folder.join(expand_home(path));
    }
    Ok(settings)
}

impl Settings {
    /// Parses the text of a config file. Each mistake starts with `line N: `.
    pub fn parse(source: &str) -> Result<Self, Vec<String>> {
        let at = |offset: usize, what: &str| {
            let before = source.bytes().take(offset);
            let line = 1 + before.filter(|byte| *byte == b'\n').count();
            t!("config-fault-at-line", line, what)
        };
        let describe =
            |error: toml::de::Error| at(error.span().map_or(0, |span| span.start), error.message());
        let mut document = DeTable::parse(source).map_err(|error| vec![describe(error)])?;
        let mut repeats = Vec::new();
        tidy(document.get_mut(), &mut repeats);
        let mut mistakes: Vec<_> = repeats
            .into_iter()
            .map(|offset| at(offset, &t!("config-key-repeated")))
            .collect();

        // serde stops at the first mistake, so each key is also tried alone.
        let mut entries: Vec<_> = document.get_ref().clone().into_iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        for (key, value) in entries {
            let alone = Spanned::new(key.span(), DeTable::from_iter([(key, value)]));
            if let Err(error) = Settings::deserialize(Deserializer::from(alone)) {
                mistakes.push(describe(error));
            }
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        Settings::deserialize(Deserializer::from(document)).map_err(|error| vec![describe(error)])
    }
}

/// Makes `Public_URL` read as `public-url`, and a bare date as a quoted one.
fn tidy(table: &mut DeTable, repeats: &mut Vec<usize>) {
    for (mut key, mut value) in std::mem::take(table) {
        *key.get_mut() = key.get_ref().to_lowercase().replace('_', "-").into();
        tidy_value(value.get_mut(), repeats);
        let offset = key.span().start;
        if table.insert(key, value).is_some() {
            repeats.push(offset);
        }
    }
}

fn tidy_value(value: &mut DeValue, repeats: &mut Vec<usize>) {
    match value {
        DeValue::Table(table) => tidy(table, repeats),
        DeValue::Array(items) => {
            for item in items.iter_mut() {
                tidy_value(item.get_mut(), repeats);
            }
        }
        DeValue::Datetime(date) => *value = DeValue::String(date.to_string().into()),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mistake_is_reported_with_its_line() {
        let source = "listn = 1\nlisten = 'nowhere'\n\npublic-url = ['https://a.test/ui']\n\
                      [timeouts]\nping = 0\n";
        let mistakes = Settings::parse(source).unwrap_err();
        let expected = [
            "line 1: unknown field `listn`",
            "line 2: `nowhere`",
            "line 4: ",
            "line 6: ",
        ];
        assert_eq!(mistakes.len(), expected.len(), "{mistakes:?}");
        for (mistake, start) in mistakes.iter().zip(expected) {
            assert!(mistake.starts_with(start), "{mistake}");
        }
        assert!(mistakes[2].contains("path prefix"), "{}", mistakes[2]);
    }

    #[test]
    fn letter_case_underscores_and_crlf_do_not_matter() {
        let settings =
            Settings::parse("Public_URL = 'HTTPS://GW.test/'\r\nLISTEN = 'localhost:1'\r\n")
                .unwrap();
        assert_eq!(settings.public_url[0].to_string(), "https://gw.test");
        assert_eq!(settings.listen().0.to_string(), "127.0.0.1:1");
    }

    #[test]
    fn the_documented_config_is_valid_and_no_damage_to_it_panics() {
        let page = include_str!("../../docs/configuration.md");
        let examples: Vec<_> = page
            .split("```toml")
            .skip(1)
            .filter_map(|rest| rest.split("```").next())
            .collect();
        assert!(
            !examples.is_empty()
                && examples
                    .iter()
                    .all(|example| Settings::parse(example).is_ok())
        );
        crate::testing::fuzz::damaged(&examples, |text| match Settings::parse(text) {
            Ok(settings) => drop(settings.check()),
            Err(mistakes) => {
                assert!(!mistakes.is_empty());
                assert!(mistakes.iter().all(|mistake| mistake.starts_with("line ")));
            }
        });
    }

    #[test]
    fn a_key_in_two_spellings_is_a_mistake() {
        assert!(Settings::parse("dsh = 'a'\nDSH = 'b'").unwrap_err()[0].contains("twice"));
    }
}
