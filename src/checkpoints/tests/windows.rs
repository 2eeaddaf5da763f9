//! Undo on a disk that ignores case, and whose files other programs can hold open.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::bench::{Bench, all, let_files_age};
use crate::{
    changes::faults::{
        self,
        Access::{Delete, Read, Rename},
        Fault,
    },
    checkpoints::Direction::Undo,
    model::ErrorCode,
};

#[test]
fn a_rename_that_changes_only_case_is_undone() {
    faults::ignore_case();
    let bench = Bench::new("echo r > Readme; mkdir Src; echo a > Src/a");
    let original = bench.listing();
    let_files_age();
    bench.command("a", "mv Readme README; mv Src src");
    let changed = bench.listing();
    assert_eq!(
        bench.listed("a"),
        [
            "added README",
            "deleted Readme",
            "deleted Src/a",
            "added src/a"
        ]
    );
    bench.undo("a");
    assert_eq!(bench.listing(), original);
    bench.apply("a");
    assert_eq!(bench.listing(), changed);
}

#[test]
fn files_in_use_are_all_named_and_the_undo_can_be_repeated() {
    for (held, forbidden) in [
        (&["a", "c"][..], &[Rename, Delete][..]),
        (&["b"], &[Read, Rename, Delete]),
        (&["new"], &[Rename, Delete]),
    ] {
        let bench = Bench::new("echo old | tee a b c");
        let original = bench.listing();
        bench.command("a", "mkdir new; echo new | tee a b c new/d");
        for name in held {
            faults::hold_open(&bench.root.join(name), forbidden);
        }
        let refusal = bench.refusal("a", Undo, all());
        assert_eq!(refusal.code, ErrorCode::Conflict);
        assert_eq!(refusal.paths, held);
        assert!(refusal.to_string().contains("another program"), "{refusal}");
        faults::close_all();
        bench.undo("a");
        assert_eq!(bench.listing(), original);
    }
}

#[test]
fn a_file_that_cannot_be_deleted_yet_holds_up_nothing_else() {
    let bench = Bench::new("echo old > a");
    let original = bench.listing();
    bench.command("a", "echo new | tee a running");
    faults::hold_open(&bench.root.join("running"), &[Delete]);
    bench.undo("a");
    assert_eq!(
        bench.run("cat a; ls -A | grep -c ^.dsh-gateway"),
        "old\n1\n"
    );
    bench.apply("a");
    assert_eq!(bench.run("cat a running"), "new\nnew\n");
    faults::close_all();
    bench.undo("a");
    assert_eq!(bench.listing(), original);
}

#[test]
fn an_undo_that_cannot_be_reversed_names_what_is_out_of_place() {
    for forbidden in [&[Rename][..], &[Read, Rename]] {
        let bench = Bench::new("echo old | tee a b");
        let original = bench.listing();
        bench.command("a", "echo new | tee a b");
        // The journal, two new files, two set aside and one put in place.
        faults::plan(Some((6, Fault::Kill)));
        assert!(catch_unwind(AssertUnwindSafe(|| bench.undo("a"))).is_err());
        faults::plan(None);
        faults::hold_open(&bench.root.join("a"), forbidden);
        let error = format!("{:#}", bench.make(&["a"], Undo, &all()).unwrap_err());
        let [a, b] = ["a", "b"].map(|name| bench.root.join(name).display().to_string());
        assert!(error.contains(&format!("{a}, {b}")), "{error}");
        faults::close_all();
        bench.undo("a");
        assert_eq!(bench.listing(), original);
    }
}
