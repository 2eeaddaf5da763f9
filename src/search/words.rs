//! Splits text for search. Chinese has no spaces, so the unit is the atom: one Chinese character, one punctuation
//! mark or symbol, or one word of a script that has words.

use std::collections::BTreeSet;

/// Joins two atoms into one token. It is white space, so no atom holds it, and not ASCII, so FTS5 does not split there.
const JOINER: char = '\u{3000}';
const FULL_WIDTH_OFFSET: u32 = 0xFEE0;

struct Atom {
    /// In bytes, in the original text.
    start: usize,
    text: String,
    /// No white space separates it from the atom before.
    attached: bool,
}

fn is_unspaced_script(c: char) -> bool {
    matches!(u32::from(c), 0x0E00..=0x0EFF | 0x2E80..=0x9FFF | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0xFF66..=0xFFDC | 0x20000..=0x3FFFF)
}

/// Letters and digits become half-width and punctuation full-width: either width then finds the other, and FTS5,
/// which splits only at ASCII punctuation, keeps every mark as a token.
fn one_width(c: char) -> char {
    let narrow = if ('！'..='～').contains(&c) {
        char::from_u32(u32::from(c) - FULL_WIDTH_OFFSET).unwrap_or(c)
    } else {
        c
    };
    if narrow.is_ascii_punctuation() {
        char::from_u32(u32::from(narrow) + FULL_WIDTH_OFFSET).unwrap_or(c)
    } else {
        narrow
    }
}

fn is_gap(c: char) -> bool {
    c.is_whitespace() || c.is_control()
}

fn atoms(text: &str) -> impl Iterator<Item = Atom> {
    let in_word = |c: char| c.is_alphanumeric() && !is_unspaced_script(c);
    let mut chars = text
        .char_indices()
        .map(|(at, c)| (at, one_width(c)))
        .peekable();
    std::iter::from_fn(move || {
        let mut attached = true;
        while chars.next_if(|(_, c)| is_gap(*c)).is_some() {
            attached = false;
        }
        let (start, first) = chars.next()?;
        let mut text: String = first.to_lowercase().collect();
        while let Some((_, next)) = chars.next_if(|(_, c)| in_word(first) && in_word(*c)) {
            text.extend(next.to_lowercase());
        }
        Some(Atom {
            start,
            text,
            attached,
        })
    })
}

/// A run of one atom is a single pair over and over, which narrows nothing, so it gets a token each time that it doubles.
fn run_token(atom: &str, length: usize) -> Option<String> {
    (length > 2 && length.is_power_of_two()).then(|| format!("{atom}{JOINER}{JOINER}{length}"))
}

/// What is indexed: every atom, and every pair that touches. Pairs make a phrase a plain AND of rare tokens, so no
/// positions are stored.
pub fn tokens(text: &str) -> String {
    let (mut tokens, mut previous, mut run) = (String::new(), String::new(), 0);
    for atom in atoms(text) {
        run = if atom.attached && atom.text == previous {
            run + 1
        } else {
            1
        };
        tokens.extend(run_token(&atom.text, run).map(|token| token + " "));
        if atom.attached && !previous.is_empty() {
            tokens.extend([
                previous.as_str(),
                JOINER.encode_utf8(&mut [0; 4]),
                &atom.text,
                " ",
            ]);
        }
        tokens.extend([&atom.text, " "]);
        previous = atom.text;
    }
    tokens
}

/// A run of touching atoms that must occur in a text.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Term(Vec<String>);

impl Term {
    pub fn all_in(query: &str) -> Vec<Term> {
        let mut terms: Vec<Term> = Vec::new();
        for atom in atoms(query) {
            match terms.last_mut().filter(|_| atom.attached) {
                Some(term) => term.0.push(atom.text),
                None => terms.push(Term(vec![atom.text])),
            }
        }
        terms
    }

    /// An FTS5 query that every text with this term matches. No atom holds an ASCII quote.
    pub fn candidates(&self) -> String {
        let pairs = self
            .0
            .windows(self.0.len().min(2))
            .map(|pair| pair.join(&JOINER.to_string()));
        let runs = self
            .0
            .chunk_by(|a, b| a == b)
            .filter_map(|run| run_token(&run[0], 1 << run.len().ilog2()));
        let tokens: BTreeSet<_> = pairs.chain(runs).collect();
        tokens
            .iter()
            .map(|token| format!("\"{token}\""))
            .collect::<Vec<_>>()
            .join(" AND ")
    }

    /// Its longest run of characters that have one spelling. A text that lacks it needs no closer look.
    pub fn literal(&self) -> String {
        let runs = self.0.split(|atom| !atom.chars().all(is_unspaced_script));
        runs.max_by_key(|run| run.len())
            .unwrap_or_default()
            .concat()
    }

    /// The term as it is spelt at the start of `text`, where it has been found.
    pub fn spelling<'a>(&self, text: &'a str) -> &'a str {
        let next = atoms(text).nth(self.0.len());
        let end = next.map_or(text.len(), |next| next.start);
        text[..end].trim_end_matches(is_gap)
    }

    /// The byte at which the term first occurs.
    pub fn find(&self, text: &str) -> Option<usize> {
        // Each atom stands between NULs, with a space in a gap, so a substring search finds only whole touching atoms.
        let (mut spelled, mut starts) = (String::from("\0"), Vec::new());
        for atom in atoms(text) {
            spelled.push_str(if atom.attached { "" } else { " \0" });
            starts.push((spelled.len() - 1, atom.start));
            spelled.extend([&atom.text, "\0"]);
        }
        let found = spelled.find(&format!("\0{}\0", self.0.join("\0")))?;
        starts
            .into_iter()
            .find(|(at, _)| *at == found)
            .map(|(_, start)| start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(query: &str, text: &str) -> Option<usize> {
        Term::all_in(query)[0].find(text)
    }

    #[test]
    fn words_match_whole_in_any_case_or_width() {
        assert_eq!(find("ＺEBRA", "a Zebra."), Some(2));
        assert_eq!(find("zeb", "a zebra"), None);
        assert_eq!(find("c++", "用C++写"), Some(3));
        assert_eq!(find("会议", "开会，议程"), None);
        assert_eq!(find("会议", "会 议"), None);
    }

    #[test]
    fn a_long_run_is_looked_for_only_in_texts_with_one_at_least_half_as_long() {
        for (asked, stored) in (1..40).flat_map(|asked| (1..40).map(move |stored| (asked, stored)))
        {
            let indexed = tokens(&format!("好{}好的", "的".repeat(stored)));
            let is_indexed = |token: &str| {
                indexed
                    .split(' ')
                    .any(|indexed| indexed == token.trim_matches('"'))
            };
            let is_candidate = Term::all_in(&"的".repeat(asked))[0]
                .candidates()
                .split(" AND ")
                .all(is_indexed);
            assert!(
                if is_candidate {
                    stored * 2 > asked
                } else {
                    stored < asked
                },
                "{asked} in {stored}"
            );
        }
    }

    #[test]
    fn every_chinese_substring_is_found_where_it_first_occurs() {
        let alphabet: Vec<_> = "会议记录的，😀".chars().collect();
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let mut pick = |most| {
                (0..random.usize(1..=most))
                    .map(|_| alphabet[random.usize(..alphabet.len())])
                    .collect::<String>()
            };
            let (text, query) = (pick(30), pick(3));
            assert_eq!(find(&query, &text), text.find(&query), "{query} in {text}");
            if let Some(start) = text.find(&query) {
                assert_eq!(Term::all_in(&query)[0].spelling(&text[start..]), query);
                let indexed = tokens(&text);
                for token in Term::all_in(&query)[0].candidates().split(" AND ") {
                    assert!(
                        indexed
                            .split(' ')
                            .any(|indexed| indexed == token.trim_matches('"')),
                        "{token} of {query} in {text}"
                    );
                }
            }
        }
    }
}
