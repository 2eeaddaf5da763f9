//! Comparing and merging the lines of files, as git does.

use gix::{
    diff::blob::{Algorithm, Diff, InternedInput, diff_with_slider_heuristics},
    merge::blob::{
        Resolution,
        builtin_driver::{self, text::Labels},
    },
};

/// git looks no further for a zero byte.
const SNIFFED_BYTES: usize = 8000;

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.iter().take(SNIFFED_BYTES).any(|byte| *byte == 0)
}

pub fn compare<'a>(before: &'a [u8], after: &'a [u8]) -> (InternedInput<&'a [u8]>, Diff) {
    let lines = InternedInput::new(before, after);
    let diff = diff_with_slider_heuristics(Algorithm::Myers, &lines);
    (lines, diff)
}

/// The lines added and deleted. `None` for a binary file.
pub fn count_lines(before: &[u8], after: &[u8]) -> Option<(u32, u32)> {
    if is_binary(before) || is_binary(after) {
        return None;
    }
    let (_, diff) = compare(before, after);
    Some((diff.count_additions(), diff.count_removals()))
}

/// `None` if the sides conflict, or are not text.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let (merged, resolution) = merge_with([base, ours, theirs], Labels::default())?;
    (resolution == Resolution::Complete).then_some(merged)
}

/// Takes the base, our side and theirs, and the names of those two. `None` if they are not text.
pub fn mark_conflicts(sides: [&[u8]; 3], [ours, theirs]: [&str; 2]) -> Option<Vec<u8>> {
    let labels = Labels {
        ancestor: None,
        current: Some(ours.into()),
        other: Some(theirs.into()),
    };
    Some(merge_with(sides, labels)?.0)
}

fn merge_with([base, ours, theirs]: [&[u8]; 3], labels: Labels) -> Option<(Vec<u8>, Resolution)> {
    if [base, ours, theirs].into_iter().any(is_binary) {
        return None;
    }
    let (mut merged, mut lines, options) = Default::default();
    let resolution =
        builtin_driver::text(&mut merged, &mut lines, labels, ours, base, theirs, options);
    Some((merged, resolution))
}
