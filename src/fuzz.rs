//! Feeds damaged input to the parsers that we wrote. Seeded; `FUZZ_ROUNDS` makes a run longer.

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

/// Calls `parse` with each sample, and then with damaged copies of them.
pub fn damaged(samples: &[&str], mut parse: impl FnMut(&str)) {
    let rounds = std::env::var("FUZZ_ROUNDS")
        .ok()
        .and_then(|rounds| rounds.parse().ok())
        .unwrap_or(3000);
    let mut random = fastrand::Rng::with_seed(rounds);
    samples.iter().for_each(|sample| parse(sample));
    for _ in 0..rounds {
        let mut bytes = samples[random.usize(..samples.len())].as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..=bytes.len());
            // Replacing one whole word keeps most documents well formed, which reaches the code behind the syntax.
            let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
            let word = at - bytes[..at].iter().rev().take_while(in_word).count()
                ..at + bytes[at..].iter().take_while(in_word).count();
            let range = if random.bool() {
                word
            } else {
                at..(at + random.usize(..8)).min(bytes.len())
            };
            let donor = samples[random.usize(..samples.len())].as_bytes();
            let from = random.usize(..=donor.len());
            let graft = match random.u8(..4) {
                0 => donor[from..(from + random.usize(..40)).min(donor.len())].to_vec(),
                1 => vec![random.u8(..)],
                _ => SPLINTERS[random.usize(..SPLINTERS.len())].into(),
            };
            bytes.splice(range, graft);
        }
        parse(&String::from_utf8_lossy(&bytes));
    }
}
