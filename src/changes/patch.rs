//! Writes changes as a patch that `git apply` takes.

use std::{io::Write, ops::Range, path::Path};

use flate2::{Compression, write::ZlibEncoder};
use gix::{
    bstr::{BString, ByteSlice},
    diff::blob::{Hunk, Token},
};

use super::{Store, repository, text};
use crate::lifecycle::files::{Span, Version};

const CONTEXT_LINES: u32 = 3;
const MAX_HEADING_BYTES: usize = 80;
/// Of compressed data, on one line of a binary patch.
const LINE_BYTES: usize = 52;
const LINK_MODE: u32 = 0o120_000;
const FILE_KIND: u32 = 0o100_000;

pub struct Patch<'a> {
    store: &'a Store,
    /// `git apply` checks a binary file against ids of its repository's kind.
    hash: gix::hash::Kind,
    /// What git cannot apply comes first, behind `# `, where it reads nothing.
    remarks: Vec<u8>,
    body: Vec<u8>,
}

/// A file or link as git sees it.
struct Side {
    mode: u32,
    bytes: Vec<u8>,
}

impl<'a> Patch<'a> {
    pub fn new(store: &'a Store, project: &Path) -> Self {
        let repository = repository::open(project);
        Self {
            store,
            hash: repository.map_or(gix::hash::Kind::Sha1, |it| it.object_hash()),
            remarks: Vec::new(),
            body: Vec::new(),
        }
    }

    /// `path` is from the project's root, or absolute if it is outside.
    pub fn add(&mut self, path: &Path, span: Span) -> anyhow::Result<()> {
        let names = Names::of(path);
        let mut part = Vec::new();
        let (old, new) = (self.side(span.before)?, self.side(span.after)?);
        let mut is_remark = path.is_absolute();
        match (&old, &new) {
            _ if span.has_unstored() => {
                is_remark = true;
                writeln!(part, "{}\nFiles differ", names.heading())?;
            }
            (Some(old), Some(new)) if old.mode == new.mode && old.bytes == new.bytes => {
                is_remark = true;
                writeln!(part, "{}", names.heading())?;
                for (side, version) in [("old", span.before), ("new", span.after)] {
                    if let Version::File { mode, .. } = version {
                        writeln!(part, "{side} mode {:o}", FILE_KIND | mode)?;
                    }
                }
            }
            (Some(old), Some(new)) if (old.mode == LINK_MODE) != (new.mode == LINK_MODE) => {
                self.write_file(&mut part, &names, Some(old), None)?;
                self.write_file(&mut part, &names, None, Some(new))?;
            }
            _ => self.write_file(&mut part, &names, old.as_ref(), new.as_ref())?,
        }
        if !is_remark {
            self.body.append(&mut part);
        }
        for line in part.lines_with_terminator() {
            self.remarks.extend(b"# ".iter().chain(line));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.remarks.append(&mut self.body);
        self.remarks
    }

    fn side(&self, version: Version) -> anyhow::Result<Option<Side>> {
        let (blob, mode) = match version {
            Version::Link { blob } => (blob, LINK_MODE),
            Version::File { blob, mode } if mode & 0o100 == 0 => (blob, FILE_KIND | 0o644),
            Version::File { blob, .. } => (blob, FILE_KIND | 0o755),
            _ => return Ok(None),
        };
        let bytes = self.store.bytes_of(blob)?;
        Ok(Some(Side { mode, bytes }))
    }

    fn write_file(
        &self,
        out: &mut Vec<u8>,
        names: &Names,
        old: Option<&Side>,
        new: Option<&Side>,
    ) -> anyhow::Result<()> {
        writeln!(out, "{}", names.heading())?;
        let mut common_mode = String::new();
        match (old.map(|it| it.mode), new.map(|it| it.mode)) {
            (None, Some(mode)) => writeln!(out, "new file mode {mode:o}")?,
            (Some(mode), None) => writeln!(out, "deleted file mode {mode:o}")?,
            (Some(old), Some(new)) if old != new => {
                writeln!(out, "old mode {old:o}\nnew mode {new:o}")?
            }
            (mode, _) => common_mode = format!(" {:o}", mode.unwrap_or_default()),
        }
        let [before, after] = [old, new].map(|side| side.map_or(&[][..], |it| &it.bytes));
        if old.is_some() && new.is_some() && before == after {
            return Ok(());
        }
        let is_binary = text::is_binary(before) || text::is_binary(after);
        let digits = if is_binary { self.hash.len_in_hex() } else { 7 };
        let (old_id, new_id) = (self.id_of(old)?, self.id_of(new)?);
        writeln!(
            out,
            "index {old_id:.digits$}..{new_id:.digits$}{common_mode}"
        )?;
        if is_binary {
            writeln!(out, "GIT binary patch")?;
            write_literal(out, after)?;
            write_literal(out, before)?;
        } else if before != after {
            writeln!(out, "--- {}", label(old.map(|_| &names.old)))?;
            writeln!(out, "+++ {}", label(new.map(|_| &names.new)))?;
            write_hunks(out, before, after)?;
        }
        Ok(())
    }

    fn id_of(&self, side: Option<&Side>) -> anyhow::Result<String> {
        let hashed =
            side.map(|it| gix::objs::compute_hash(self.hash, gix::objs::Kind::Blob, &it.bytes));
        Ok(hashed.transpose()?.unwrap_or(self.hash.null()).to_string())
    }
}

struct Names {
    old: String,
    new: String,
}

impl Names {
    fn of(path: &Path) -> Self {
        let inside = path
            .components()
            .skip_while(|part| !matches!(part, std::path::Component::Normal(_)));
        let name = repository::slashed(&std::path::PathBuf::from_iter(inside));
        let [old, new] = ["a/", "b/"].map(|side| quoted([side.as_bytes(), &name].concat().into()));
        Self { old, new }
    }

    fn heading(&self) -> String {
        format!("diff --git {} {}", self.old, self.new)
    }
}

/// Chinese names stay readable, as with `core.quotePath=false`.
fn quoted(name: BString) -> String {
    let needs_quotes = |letter: char| letter.is_control() || matches!(letter, '"' | '\\');
    match name.to_str() {
        Ok(text) if !text.contains(needs_quotes) => text.to_owned(),
        _ => gix::quote::ansi_c::quote(name.as_bstr()).to_string(),
    }
}

/// A tab ends a name that has a space.
fn label(name: Option<&String>) -> String {
    match name {
        Some(name) if name.contains(' ') => format!("{name}\t"),
        Some(name) => name.clone(),
        None => "/dev/null".to_owned(),
    }
}

fn write_literal(out: &mut Vec<u8>, bytes: &[u8]) -> std::io::Result<()> {
    let mut compressor = ZlibEncoder::new(Vec::new(), Compression::fast());
    compressor.write_all(bytes)?;
    writeln!(out, "literal {}", bytes.len())?;
    let lengths = Vec::from_iter((b'A'..=b'Z').chain(b'a'..=b'z'));
    for line in compressor.finish()?.chunks(LINE_BYTES) {
        let mut padded = line.to_vec();
        padded.resize(line.len().next_multiple_of(4), 0);
        out.push(lengths[line.len() - 1]);
        writeln!(out, "{}", base85::encode(&padded))?;
    }
    writeln!(out)
}

fn write_hunks(out: &mut Vec<u8>, before: &[u8], after: &[u8]) -> std::io::Result<()> {
    let (input, diff) = text::compare(before, after);
    let write_lines = |out: &mut Vec<u8>, mark: u8, side: &[Token], range: Range<u32>| {
        for token in &side[range.start as usize..range.end as usize] {
            let line = input.interner[*token];
            out.push(mark);
            out.extend(line);
            if !line.ends_with(b"\n") {
                out.extend(b"\n\\ No newline at end of file\n");
            }
        }
    };
    let hunks = Vec::from_iter(diff.hunks());
    let are_near =
        |one: &Hunk, next: &Hunk| next.before.start - one.before.end <= 2 * CONTEXT_LINES;
    let (mut heading, mut searched) = (None, 0);
    for group in hunks.chunk_by(are_near) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let leading = first.before.start.min(CONTEXT_LINES);
        let trailing = (input.before.len() as u32 - last.before.end).min(CONTEXT_LINES);
        let old = first.before.start - leading..last.before.end + trailing;
        let new = first.after.start - leading..last.after.end + trailing;
        let above = input.before[searched..old.start as usize].iter().rev();
        heading = above
            .map(|token| input.interner[*token])
            .find_map(heading_in)
            .or(heading);
        searched = old.start as usize;

        write!(out, "@@ -{} +{} @@", position(&old), position(&new))?;
        out.extend(
            heading
                .iter()
                .flat_map(|heading| b" ".iter().chain(*heading)),
        );
        out.push(b'\n');
        let mut written = old.start;
        for hunk in group {
            write_lines(out, b' ', &input.before, written..hunk.before.start);
            write_lines(out, b'-', &input.before, hunk.before.clone());
            write_lines(out, b'+', &input.after, hunk.after.clone());
            written = hunk.before.end;
        }
        write_lines(out, b' ', &input.before, written..old.end);
    }
    Ok(())
}

/// git takes a line that is not indented for the start of a function.
fn heading_in(line: &[u8]) -> Option<&[u8]> {
    let first = line.first()?;
    let ends = line.char_indices().map(|(_, end, _)| end);
    let end = ends.take_while(|end| *end <= MAX_HEADING_BYTES).last()?;
    (first.is_ascii_alphabetic() || b"_$".contains(first)).then(|| line[..end].trim_ascii_end())
}

fn position(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        count => format!("{},{count}", lines.start + 1),
    }
}
