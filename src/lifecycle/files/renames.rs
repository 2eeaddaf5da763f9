//! Pairs each added file with the deleted one that it was, for a reader of the changes.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet, btree_map::Entry},
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
};

use super::{
    BlobId,
    fold::{Folded, Folds},
};

/// With more pairs than this, only files of the same name are compared.
const MAX_PAIRS: usize = 10_000;
/// As in git, a file that keeps half of its lines is the same file.
const MIN_SHARED_PERCENT: usize = 50;

type Sources<'a> = HashMap<&'a Path, &'a Path>;
type File<'a> = (&'a Path, BlobId);

/// By the added file's path. It was seen to be moved, or it alone has what a deleted file had, or
/// it is the most like one.
pub fn sources<E>(
    folds: &Folds,
    read: impl FnMut(BlobId) -> Result<Vec<u8>, E>,
) -> Result<Sources<'_>, E> {
    let shown = folds.iter().filter(|(_, folded)| !folded.is_ignored);
    let shown = BTreeMap::from_iter(shown.map(|(path, folded)| (path.as_path(), folded)));
    let mut sources = HashMap::new();
    let mut by_content = BTreeMap::<_, (Vec<&Path>, Vec<&Path>)>::new();
    for (path, folded) in &shown {
        let span = folded.span();
        if is_deleted(folded) {
            let (deleted, _) = by_content.entry(span.before.blob()).or_default();
            deleted.push(path);
        } else if span.after.is_listed() && !span.before.is_listed() {
            let (_, added) = by_content.entry(span.after.blob()).or_default();
            added.push(path);
            let mut seen = folded.sources.iter().map(|source| source.as_path());
            let source = seen.find(|source| shown.get(source).is_some_and(|it| is_deleted(it)));
            sources.extend(source.map(|source| (*path, source)));
        }
    }

    let mut taken = HashSet::<_>::from_iter(sources.values().copied());
    let (mut deleted, mut added) = (Vec::new(), Vec::new());
    for (content, paths) in by_content {
        match (content, &paths.0[..], &paths.1[..]) {
            (Some(_), [source], [target]) if !sources.contains_key(target) => {
                let is_free = taken.insert(*source);
                sources.extend(is_free.then_some((*target, *source)));
            }
            (Some(blob), [source], []) if !taken.contains(source) => deleted.push((*source, blob)),
            (Some(blob), [], [target]) if !sources.contains_key(target) => {
                added.push((*target, blob))
            }
            _ => {}
        }
    }
    sources.extend(most_alike(pairs_to_compare(&deleted, &added), read)?);
    Ok(sources)
}

fn is_deleted(folded: &Folded) -> bool {
    folded.span().before.is_listed() && !folded.span().after.is_listed()
}

fn pairs_to_compare<'a>(deleted: &[File<'a>], added: &[File<'a>]) -> Vec<(File<'a>, File<'a>)> {
    let needs_same_name = deleted.len() * added.len() > MAX_PAIRS;
    let group_of = |(path, _): &File<'a>| path.file_name().filter(|_| needs_same_name);
    let mut groups = HashMap::<_, Vec<File>>::new();
    for source in deleted {
        groups.entry(group_of(source)).or_default().push(*source);
    }
    let pairs = added.iter().flat_map(|target| {
        let sources = groups.get(&group_of(target)).into_iter().flatten();
        sources.map(|source| (*source, *target))
    });
    pairs.take(MAX_PAIRS).collect()
}

fn most_alike<'a, E>(
    pairs: Vec<(File<'a>, File<'a>)>,
    mut read: impl FnMut(BlobId) -> Result<Vec<u8>, E>,
) -> Result<Sources<'a>, E> {
    let mut lines = BTreeMap::new();
    let mut scored = Vec::new();
    for ((source, before), (target, after)) in pairs {
        for blob in [before, after] {
            if let Entry::Vacant(slot) = lines.entry(blob) {
                slot.insert(distinct_lines(&read(blob)?));
            }
        }
        let percent = shared_percent(&lines[&before], &lines[&after]);
        if percent >= MIN_SHARED_PERCENT {
            scored.push((Reverse(percent), target, source));
        }
    }
    scored.sort();
    let (mut sources, mut taken) = (HashMap::new(), HashSet::new());
    for (_, target, source) in scored {
        if !sources.contains_key(target) && taken.insert(source) {
            sources.insert(target, source);
        }
    }
    Ok(sources)
}

/// Their hashes, in order. Indentation and blank lines say nothing of where a file came from.
fn distinct_lines(bytes: &[u8]) -> Vec<u64> {
    let hash = |line: &[u8]| {
        let mut hasher = DefaultHasher::new();
        line.hash(&mut hasher);
        hasher.finish()
    };
    let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    let mut hashes = Vec::from_iter(lines.filter(|line| !line.is_empty()).map(hash));
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

/// As a share of the longer file.
fn shared_percent(one: &[u64], other: &[u64]) -> usize {
    let mut rest = other.iter().peekable();
    let shared = one.iter().filter(|line| {
        while rest.next_if(|next| next < line).is_some() {}
        rest.peek() == Some(line)
    });
    shared.count() * 100 / one.len().max(other.len()).max(1)
}
