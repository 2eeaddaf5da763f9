//! Pairs each added file with the deleted one that it was, for a reader of the changes.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use super::fold::{Folded, Folds};

/// By the added file's path. It was seen to be moved, or else it alone has what a deleted file had.
pub fn sources(folds: &Folds) -> HashMap<&Path, &Path> {
    let shown = folds.iter().filter(|(_, folded)| !folded.is_ignored);
    let shown = BTreeMap::from_iter(shown.map(|(path, folded)| (path.as_path(), folded)));
    let mut sources = HashMap::new();
    let mut by_content = BTreeMap::<_, (Vec<&Path>, Vec<&Path>)>::new();
    for (path, folded) in &shown {
        let span = folded.span();
        if is_deleted(folded) {
            by_content
                .entry(span.before.blob())
                .or_default()
                .0
                .push(path);
        } else if span.after.is_listed() && !span.before.is_listed() {
            by_content
                .entry(span.after.blob())
                .or_default()
                .1
                .push(path);
            let mut seen = folded.sources.iter().map(|source| source.as_path());
            let source = seen.find(|source| shown.get(source).is_some_and(|it| is_deleted(it)));
            sources.extend(source.map(|source| (*path, source)));
        }
    }
    for (content, (deleted, added)) in by_content {
        if let (Some(_), [source], [target]) = (content, &deleted[..], &added[..]) {
            sources.entry(*target).or_insert(*source);
        }
    }
    sources
}

fn is_deleted(folded: &Folded) -> bool {
    folded.span().before.is_listed() && !folded.span().after.is_listed()
}
