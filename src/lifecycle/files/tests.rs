//! The rules on files, on made-up versions. `checkpoints` has them on real folders.

use std::{convert::Infallible, path::PathBuf};

use super::{
    BlobId, MergeText, Span, Version,
    fold::{Edit, EditKind, fold},
    ownership::{Claim, Difference, Origin, Reach, WriterId, shares},
};
use crate::model::Doubt;

/// Each bit of a blob's id is a line, so two sides conflict if they have changed the same bit.
struct Bits;

impl MergeText for Bits {
    type Error = Infallible;

    fn merge_text(&mut self, blobs: [BlobId; 3]) -> Result<Option<BlobId>, Infallible> {
        let [base, ours, theirs] = blobs.map(|it| it.0);
        Ok(((base ^ ours) & (base ^ theirs) == 0).then_some(BlobId(base ^ ours ^ theirs)))
    }
}

/// 0 is no file.
fn file(bits: i64) -> Version {
    match bits {
        0 => Version::Absent,
        _ => Version::File {
            blob: BlobId(bits),
            mode: 0o644,
        },
    }
}

fn span(before: i64, after: i64) -> Span {
    Span {
        before: file(before),
        after: file(after),
    }
}

#[test]
fn a_change_is_made_to_what_is_there_unless_that_has_changed_in_the_same_place() {
    for (change, current, expected) in [
        (span(1, 3), 1, Some(3)),
        (span(1, 3), 3, Some(3)),
        (span(1, 3), 5, Some(7)),
        (span(1, 3), 7, None),
        (span(1, 3), 0, None),
        (span(1, 0), 1, Some(0)),
        (span(1, 0), 0, Some(0)),
        (span(1, 0), 3, None),
        (span(0, 1), 3, None),
    ] {
        assert_eq!(
            change.onto(file(current), &mut Bits),
            Ok(expected.map(file)),
            "{change:?} {current}"
        );
    }
    let with_mode = |mode| Version::File {
        blob: BlobId(1),
        mode,
    };
    let unmarking = Span {
        before: with_mode(0o755),
        after: with_mode(0o644),
    };
    assert_eq!(
        unmarking.onto(with_mode(0o700), &mut Bits),
        Ok(Some(with_mode(0o600)))
    );
}

#[test]
fn edits_add_up_without_what_others_did_between_them() {
    use Doubt::{IgnoredModified as Ignored, Interleaved, JobRunning as Job};
    for (edits, certain, doubt) in [
        (vec![(1, 3, None), (3, 7, None)], Some(span(1, 7)), None),
        (vec![(1, 3, None), (7, 15, None)], Some(span(5, 15)), None),
        (vec![(0, 1, None), (3, 7, None)], None, Some(Interleaved)),
        (
            vec![(1, 3, None), (3, 7, Some(Job))],
            Some(span(1, 3)),
            Some(Job),
        ),
        (
            vec![(1, 3, Some(Job)), (1, 3, None)],
            Some(span(1, 3)),
            None,
        ),
        (vec![(1, 3, Some(Ignored))], None, Some(Ignored)),
        (
            vec![(0, 1, None), (1, 3, Some(Ignored))],
            Some(span(0, 3)),
            None,
        ),
    ] {
        let edit = |(before, after, doubt): &(i64, i64, Option<Doubt>)| Edit {
            number: 0,
            span: span(*before, *after),
            kind: EditKind::Work,
            doubt: *doubt,
            command: None,
            is_ignored: false,
            moved_from: None,
            is_reversed: false,
        };
        let edits = Vec::from_iter(edits.iter().map(edit));
        let folded = fold(&Vec::from_iter(&edits), &mut Bits).unwrap().unwrap();
        assert_eq!(
            (folded.certain.map(|it| it.span), folded.doubt),
            (certain, doubt),
            "{edits:?}"
        );
    }
}

#[test]
fn a_job_that_slept_is_no_rival_of_a_command_but_keeps_its_doubt_when_it_is_alone() {
    let difference = Difference {
        path: PathBuf::from("/p/file"),
        span: span(1, 3),
        is_ignored: false,
        origin: Origin::Here,
        has_moved_away: false,
    };
    let (command, job) = (Reach::Command("/p".into()), Reach::Job("/p".into()));
    let claim = |id, reach, has_slept| Claim {
        writer: WriterId(id),
        reach,
        is_blind: false,
        has_slept,
    };
    let of = |claims: &[Claim]| {
        Vec::from_iter(
            shares(&difference, claims)
                .into_iter()
                .map(|it| (it.writer.0, it.doubt, it.rivals.len())),
        )
    };
    let in_doubt = Some(Doubt::JobRunning);
    assert_eq!(
        of(&[claim(1, &command, false), claim(2, &job, true)]),
        [(1, None, 0)]
    );
    assert_eq!(
        of(&[claim(1, &command, false), claim(2, &job, false)]),
        [(1, None, 1), (2, in_doubt, 1)]
    );
    assert_eq!(of(&[claim(2, &job, true)]), [(2, in_doubt, 0)]);
    assert_eq!(of(&[]), []);
}
