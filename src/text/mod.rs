//! Reading, cutting and quoting text that came from users or the model, and wording our own.

#[macro_use]
pub mod messages;

pub mod dates;
pub mod json;
pub mod typed;

use std::path::Path;

use anyhow::{Context, ensure};

const MINUTE_MS: i64 = 60_000;
const HOUR_MS: i64 = 60 * MINUTE_MS;

/// Decodes UTF-8, or UTF-16 with a byte order mark, as Windows tools save it.
pub fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed, t!("text-not-utf-8"));
    Ok(text.into_owned())
}

pub fn read(path: &Path) -> anyhow::Result<String> {
    let read = || decode(&std::fs::read(path)?);
    read().with_context(|| t!("file-read-failed", file = path.display()))
}

/// With full-width letters, digits and signs, as a Chinese keyboard gives them, as plain ones.
pub fn narrow(text: &str) -> String {
    icu_normalizer::ComposingNormalizerBorrowed::new_nfkc()
        .normalize(text)
        .into_owned()
}

/// At most `max` characters, the last being `…` if any were dropped.
pub fn cut(text: &str, max: usize) -> String {
    if text.chars().nth(max).is_none() {
        return text.to_owned();
    }
    text.chars()
        .take(max.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// [`cut`], with each run of white space as one space.
pub fn one_line(text: &str, max: usize) -> String {
    let words = text.split_whitespace().take(max + 1).collect::<Vec<_>>();
    cut(&words.join(" "), max)
}

/// Spells out the characters that could move a cursor or reorder a line, so that what is read is
/// what is there.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        let moves_cursor = character.is_control() && !matches!(character, '\n' | '\t');
        if moves_cursor || sets_direction(character) {
            shown.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Unicode's `Bidi_Control` characters.
fn sets_direction(character: char) -> bool {
    matches!(
        character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    )
}

pub fn duration(ms: Option<i64>) -> String {
    match ms {
        None => "-".to_owned(),
        // Rounded down, so that it never reads 60.0s.
        Some(ms @ ..MINUTE_MS) => format!("{:.1}s", (ms / 100) as f64 / 10.0),
        Some(ms @ ..HOUR_MS) => format!("{}m {}s", ms / MINUTE_MS, ms % MINUTE_MS / 1000),
        Some(ms) => format!("{}h {}m", ms / HOUR_MS, ms % HOUR_MS / MINUTE_MS),
    }
}

pub fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// For a model, which is always written to in English.
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    let ending = if count == "1" { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cutting_counts_characters() {
        assert_eq!(cut("会议记录", 4), "会议记录");
        assert_eq!(cut("会议记录表", 4), "会议记…");
        assert_eq!(one_line(" a\n\n b\tc ", 9), "a b c");
    }

    #[test]
    fn escapes_and_direction_marks_are_spelled_out() {
        assert_eq!(
            visible("1\u{200f}\u{200e}\u{61c}2"),
            "1\\u200f\\u200e\\u061c2"
        );
        assert_eq!(
            visible("a\x1b[2J\r\u{9b}\u{202e}b\r\n\tc"),
            "a\\u001b[2J\\u000d\\u009b\\u202eb\n\tc"
        );
    }

    #[test]
    fn a_duration_is_rounded_down() {
        assert_eq!(
            [59_999, 90_000, 3_660_000].map(|ms| duration(Some(ms))),
            ["59.9s", "1m 30s", "1h 1m"]
        );
    }

    #[test]
    fn windows_encodings_read_like_clean_text() {
        assert_eq!(decode(b"\xef\xbb\xbfa").unwrap(), "a");
        assert_eq!(decode(b"\xff\xfe\x1a\x4f").unwrap(), "会");
        assert!(decode(b"\xbb\xe1\xd2\xe9").is_err());
    }
}
