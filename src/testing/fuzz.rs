//! Feeds damaged input to the parsers that we wrote. Seeded; `FUZZ_ROUNDS` makes a run longer.

use std::ops::Range;

use fastrand::Rng;
use proptest::test_runner::{Config, RngSeed};

const DEFAULT_ROUNDS: u64 = 3000;
const MAX_EDITS: usize = 3;
const MAX_REMOVED_BYTES: usize = 8;
const MAX_BORROWED_BYTES: usize = 40;

/// What tends to matter to a parser of JSON, TOML, tokens or frames.
const SPLINTERS: [&str; 20] = [
    "",
    "\"",
    "\\",
    "\\ud83d",
    "{",
    "}",
    "[",
    "]",
    ",",
    ".",
    "=",
    "\n",
    "\0",
    "null",
    "-1",
    "1e400",
    "9223372036854775807",
    "会",
    "\u{feff}",
    "9999-12-31T23:59:59Z",
];

/// For `proptest`: the same cases at every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Calls `parse` with each sample, and then with damaged copies of them.
pub fn damaged(samples: &[&str], mut parse: impl FnMut(&str)) {
    let rounds = std::env::var("FUZZ_ROUNDS")
        .ok()
        .and_then(|rounds| rounds.parse().ok())
        .unwrap_or(DEFAULT_ROUNDS);
    let mut random = Rng::with_seed(rounds);
    for sample in samples {
        parse(sample);
    }
    for _ in 0..rounds {
        let mut bytes = pick(samples, &mut random).to_vec();
        for _ in 0..random.usize(1..=MAX_EDITS) {
            let range = range_to_replace(&bytes, &mut random);
            bytes.splice(range, replacement(samples, &mut random));
        }
        parse(&String::from_utf8_lossy(&bytes));
    }
}

fn pick<'a>(texts: &[&'a str], random: &mut Rng) -> &'a [u8] {
    texts[random.usize(..texts.len())].as_bytes()
}

/// Replacing one whole word keeps most documents well formed, which reaches the code behind the
/// syntax.
fn range_to_replace(bytes: &[u8], random: &mut Rng) -> Range<usize> {
    let at = random.usize(..=bytes.len());
    if random.bool() {
        let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
        let before = bytes[..at].iter().rev().take_while(in_word).count();
        let after = bytes[at..].iter().take_while(in_word).count();
        return at - before..at + after;
    }
    let end = at + random.usize(..MAX_REMOVED_BYTES);
    at..end.min(bytes.len())
}

/// A piece of a sample, one random byte or, half of the time, a splinter.
fn replacement(samples: &[&str], random: &mut Rng) -> Vec<u8> {
    let donor = pick(samples, random);
    let start = random.usize(..=donor.len());
    match random.u8(..4) {
        0 => {
            let end = start + random.usize(..MAX_BORROWED_BYTES);
            donor[start..end.min(donor.len())].to_vec()
        }
        1 => vec![random.u8(..)],
        _ => pick(&SPLINTERS, random).to_vec(),
    }
}
