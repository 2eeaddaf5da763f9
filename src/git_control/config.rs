//! Reads a git configuration file, by the grammar in git-config(1).
//!
//! A key that git saw and we did not would be a way past the guard, so this accepts what git
//! accepts and no more, and a test compares the two.

use std::ops::Range;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Debug)]
pub struct Entry {
    /// As `git config --list` spells it: only a quoted subsection keeps its letter case.
    pub key: Vec<u8>,
    /// `None` for a name alone, which means true.
    pub value: Option<Vec<u8>>,
    /// From its name to the end of its last line, without that line's break.
    pub span: Range<usize>,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.value == other.value
    }
}

impl Entry {
    pub fn key(&self) -> String {
        String::from_utf8_lossy(&self.key).into_owned()
    }

    pub fn value(&self) -> String {
        String::from_utf8_lossy(self.value.as_deref().unwrap_or(b"true")).into_owned()
    }

    /// With a section's header of its own, so that it can follow any other text.
    pub fn to_text(&self) -> Vec<u8> {
        let mut parts: Vec<_> = self.key.split(|byte| *byte == b'.').collect();
        let name = parts.pop().unwrap_or_default();
        let mut text = Vec::new();
        if let Some((section, subsection)) = parts.split_first() {
            text.extend([b"[", *section].concat());
            if !subsection.is_empty() {
                text.push(b' ');
                text.extend(quoted(&subsection.join(&b'.')));
            }
            text.extend(b"]\n");
        }
        text.extend([b"\t", name].concat());
        if let Some(value) = &self.value {
            text.extend(b" = ");
            text.extend(quoted(value));
        }
        text.push(b'\n');
        text
    }
}

fn quoted(text: &[u8]) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in text {
        match byte {
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            b'\n' => quoted.extend(b"\\n"),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}

/// `None` if git would refuse the file. git would still act on what comes before the mistake.
pub fn parse(text: &[u8]) -> Option<Vec<Entry>> {
    // git ends a key at a zero byte, and so would read a different one.
    if text.contains(&0) {
        return None;
    }
    let mut reader = Reader {
        text,
        at: text.len() - text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).len(),
        last: 0,
    };
    let mut section = Vec::new();
    let mut entries = Vec::new();
    while reader.at < text.len() {
        match reader.next() {
            byte if is_space(byte) => {}
            b'#' | b';' => reader.skip_line(),
            b'[' => section = reader.section()?,
            byte if byte.is_ascii_alphabetic() => entries.push(reader.entry(&section, byte)?),
            _ => return None,
        }
    }
    Some(entries)
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

fn is_of_a_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    /// Where the byte that was read last begins.
    last: usize,
}

impl Reader<'_> {
    /// CRLF and the end of the text both read as a line feed.
    fn next(&mut self) -> u8 {
        self.last = self.at;
        let (byte, length) = match self.text[self.at..] {
            [] => (b'\n', 0),
            [b'\r', b'\n', ..] => (b'\n', 2),
            [byte, ..] => (byte, 1),
        };
        self.at += length;
        byte
    }

    fn skip_line(&mut self) {
        while self.next() != b'\n' {}
    }

    /// What its keys begin with.
    fn section(&mut self) -> Option<Vec<u8>> {
        let mut section = Vec::new();
        loop {
            match self.next() {
                b']' if !section.is_empty() => break,
                b' ' | b'\t' | b'\r' => {
                    section.push(b'.');
                    section.extend(self.subsection()?);
                    break;
                }
                byte if is_of_a_name(byte) || byte == b'.' => {
                    section.push(byte.to_ascii_lowercase());
                }
                _ => return None,
            }
        }
        section.push(b'.');
        Some(section)
    }

    fn subsection(&mut self) -> Option<Vec<u8>> {
        loop {
            match self.next() {
                b'"' => break,
                b' ' | b'\t' | b'\r' => {}
                _ => return None,
            }
        }
        let mut name = Vec::new();
        loop {
            let byte = match self.next() {
                b'"' => return (self.next() == b']').then_some(name),
                b'\\' => self.next(),
                byte => byte,
            };
            if byte == b'\n' {
                return None;
            }
            name.push(byte);
        }
    }

    fn entry(&mut self, section: &[u8], first: u8) -> Option<Entry> {
        let start = self.last;
        let mut key = section.to_vec();
        let mut byte = first;
        while is_of_a_name(byte) {
            key.push(byte.to_ascii_lowercase());
            byte = self.next();
        }
        while matches!(byte, b' ' | b'\t') {
            byte = self.next();
        }
        let value = match byte {
            b'\n' => None,
            b'=' => Some(self.value()?),
            _ => return None,
        };
        let span = start..self.last;
        Some(Entry { key, value, span })
    }

    fn value(&mut self) -> Option<Vec<u8>> {
        let mut value = Vec::new();
        let mut spaces = Vec::new();
        let mut is_quoted = false;
        loop {
            let byte = self.next();
            match byte {
                b'\n' => return (!is_quoted).then_some(value),
                b'#' | b';' if !is_quoted => {
                    self.skip_line();
                    return Some(value);
                }
                _ if is_space(byte) && !is_quoted => {
                    spaces.extend((!value.is_empty()).then_some(byte));
                    continue;
                }
                _ => value.append(&mut spaces),
            }
            match byte {
                b'"' => is_quoted = !is_quoted,
                b'\\' => match self.next() {
                    b'\n' => {}
                    b't' => value.push(b'\t'),
                    b'b' => value.push(0x08),
                    b'n' => value.push(b'\n'),
                    escaped @ (b'\\' | b'"') => value.push(escaped),
                    _ => return None,
                },
                _ => value.push(byte),
            }
        }
    }
}
