//! What the store keeps, and what it lets go.

use std::time::Duration;

use super::bench::Bench;
use crate::{
    checkpoints::housekeeping::{KEPT_FOR, expire, forget, keep_within},
    model::Time,
};

fn used(bench: &Bench) -> u64 {
    bench.recorder.store.space_used().unwrap()
}

fn set_recorded(bench: &Bench, op: &str) {
    let store = &bench.recorder.store;
    store
        .write(|tables| tables.set_recorded(&op.into()))
        .unwrap();
}

#[test]
fn small_edits_to_a_large_file_take_little_room() {
    let bench = Bench::new("head -c 4000000 /dev/urandom > large");
    let original = bench.listing();
    let ops = ["1", "2", "3", "4", "5", "6", "7", "8"];
    ops.iter()
        .for_each(|op| bench.command(op, "echo x >> large"));
    assert!(used(&bench) < 7_000_000, "{}", used(&bench));
    ops.iter().rev().for_each(|op| drop(bench.undo(op)));
    assert!(bench.listing() == original);
}

#[test]
fn beyond_its_room_the_oldest_ops_go_and_the_rest_stay_whole() {
    let bench = Bench::new("");
    for op in ["1", "2", "3", "4", "5"] {
        bench.command(op, "head -c 1000000 /dev/urandom > file");
        set_recorded(&bench, op);
        std::thread::sleep(Duration::from_millis(2));
    }
    keep_within(3_500_000, &bench.recorder).unwrap();
    assert!(bench.recorder.store.size_on_disk() <= 3_500_000);
    assert_eq!(
        ["3", "4"].map(|op| bench.recording(op).writers.len()),
        [0, 1]
    );
    assert_eq!(
        [bench.undo("5").moved, bench.undo("4").moved],
        [["file"], ["file"]]
    );
}

#[test]
fn the_sweep_keeps_what_the_last_scan_names() {
    let mut bench = Bench::new("echo first > untouched");
    bench.command("old", "echo x > other");
    std::thread::sleep(Duration::from_millis(5));
    let between = Time::now();
    std::thread::sleep(Duration::from_millis(5));
    bench.command("new", "echo y > other");
    expire(between + KEPT_FOR, &bench.recorder).unwrap();
    assert_eq!(
        ["old", "new"].map(|op| bench.recording(op).writers.len()),
        [0, 1]
    );
    for round in ["in memory", "from the store"] {
        bench.command(round, "rm untouched");
        bench.undo(round);
        assert_eq!(bench.run("cat untouched"), "first\n");
        bench.restart();
    }
    expire(Time::now() + KEPT_FOR * 2, &bench.recorder).unwrap();
    assert_eq!(
        bench
            .recorder
            .store
            .read(|tables| tables.count_blobs())
            .unwrap(),
        0
    );
}

#[test]
fn forgetting_an_op_leaves_no_byte_of_it() {
    let bench = Bench::new("");
    bench.command("forgotten", "echo TELLTALE > TELLTALE");
    bench.command("kept", "echo k > kept");
    bench.undo("forgotten");
    forget(
        &["forgotten".into()],
        &["forgotten".into()],
        &bench.recorder,
    )
    .unwrap();
    assert_eq!(
        bench.run("grep -rlE 'TELLTALE|forgotten' ../data || true"),
        ""
    );
    assert_eq!(bench.undo("kept").moved, ["kept"]);
}

#[test]
fn an_idle_project_is_let_go_and_one_with_a_writer_is_not() {
    let bench = Bench::new("");
    let job = bench.begin("a", crate::changes::store::Role::Job, "");
    assert!(bench.recorder.let_go(Duration::ZERO));
    bench.end(job);
    assert!(!bench.recorder.let_go(Duration::ZERO));
}
