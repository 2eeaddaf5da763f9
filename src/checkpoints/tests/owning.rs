//! Whose a change is.

use super::bench::{Bench, all, let_files_age};
use crate::{
    changes::{
        faults::{self, Fault},
        store::{Role, Writer},
    },
    model::{Doubt, IrreversibleKind},
    testing::files::COMMIT,
};

#[test]
fn what_the_person_changes_before_between_and_after_the_steps_is_not_the_ops() {
    let bench = Bench::new("seq 20 > shared");
    bench.recorder.look_at(&bench.root, &bench.root);
    bench.run("echo mine > before");
    bench.command("a", "echo x > one; sed -i s/^1$/one/ shared");
    bench.run("echo mine > between; sed -i s/^10$/ten/ shared");
    bench.file_tool(
        "a",
        "shared",
        "sed -i s/^20$/twenty/ shared; echo mine > beside",
    );
    bench.run("echo mine > after");
    assert_eq!(bench.listed("a"), ["added one", "modified shared"]);
    let changes = bench.changes("a");
    assert_eq!((changes.complete, changes.files[1].added), (true, Some(2)));
    assert!(
        !String::from_utf8(bench.patch("a"))
            .unwrap()
            .contains("+ten")
    );
    bench.undo("a");
    assert_eq!(
        bench.run("ls; grep '[a-z]' shared"),
        "after\nbefore\nbeside\nbetween\nshared\nten\n"
    );
}

#[test]
fn a_command_has_only_what_changes_where_it_may_write() {
    let bench = Bench::new("mkdir api web; echo w > web/moved");
    let command = bench.begin("a", Role::Command, "api");
    bench.run("echo x > api/ops; echo mine > web/mine; mv web/moved api/moved");
    bench.end(command);
    assert_eq!(
        bench.listed("a"),
        ["added api/moved?moved-in", "added api/ops"]
    );
    assert_eq!(
        bench.undo("a").actions[0].command.as_deref(),
        Some("command of a")
    );
    assert_eq!(bench.run("ls api web"), "api:\nmoved\n\nweb:\nmine\n");
}

#[test]
fn what_two_ops_could_both_have_written_is_in_doubt_but_a_file_tools_write_never_is() {
    let bench = Bench::new("mkdir api");
    let first = bench.begin("a", Role::Command, "");
    bench.run("touch alone");
    let second = bench.begin("b", Role::Command, "api");
    bench.run("touch api/either outside");
    bench.file_tool("c", "api/named", "touch api/named");
    bench.end(second);
    bench.end(first);
    assert_eq!(
        bench.listed("a"),
        ["added alone", "added api/either?other-op", "added outside"]
    );
    assert_eq!(bench.listed("b"), ["added api/either?other-op"]);
    assert_eq!(bench.listed("c"), ["added api/named"]);
    let receipt = bench.undo("a");
    assert_eq!(
        (receipt.moved.len(), receipt.skipped[0].reason),
        (2, Doubt::OtherOp)
    );
    assert!(!bench.changes("a").complete);
    assert_eq!(bench.undo_with("a", all()).moved, ["api/either"]);
}

#[test]
fn two_commands_of_one_op_are_no_rivals() {
    let bench = Bench::new("");
    let writers = [(); 2].map(|()| bench.begin("a", Role::Command, ""));
    bench.run("touch both");
    writers.into_iter().for_each(|it| bench.end(it));
    assert_eq!(bench.listed("a"), ["added both"]);
}

#[test]
fn a_project_inside_another_knows_of_the_outer_ones_writers() {
    let bench = Bench::new("mkdir inner");
    let outer = bench.begin("a", Role::Command, "");
    let inner = Writer {
        project: bench.root.join("inner"),
        ..bench.writer("b", Role::Command, "inner")
    };
    bench.recorder.begin(inner.clone());
    bench.run("touch inner/either");
    bench.end(inner.id);
    bench.end(outer);
    for op in ["a", "b"] {
        assert_eq!(bench.listed(op), ["added inner/either?other-op"]);
    }
}

#[test]
fn what_changes_beside_a_job_is_in_doubt_and_the_rest_of_the_file_is_still_undone() {
    let bench = Bench::new("seq 20 > file");
    let (command, job) = (
        bench.begin("a", Role::Command, ""),
        bench.writer("a", Role::Job, ""),
    );
    bench.run("sed -i s/^1$/one/ file");
    bench.recorder.end(command, Some(job.clone()));
    bench.run("sed -i s/^20$/twenty/ file; touch maybe");
    bench.command("a", "touch own");
    bench.end(job.id);
    bench.run("touch mine");
    assert_eq!(
        bench.listed("a"),
        [
            "modified file?job-running",
            "added maybe?job-running",
            "added own"
        ]
    );
    assert_eq!(bench.undo("a").moved, ["file", "own"]);
    assert_eq!(
        bench.run("ls; grep '[a-z]' file"),
        "file\nmaybe\nmine\ntwenty\n"
    );
    bench.undo_with("a", all());
    assert_eq!(bench.run("ls; seq 20 | cmp - file"), "file\nmine\n");
}

#[test]
fn an_undo_is_in_nobodys_changes() {
    let bench = Bench::new("");
    bench.command("a", "mkdir new; touch new/file");
    bench.command("b", "touch other");
    bench.recorder.look_at(&bench.root, &bench.root);
    bench.undo("a");
    let running = bench.begin("c", Role::Command, "");
    bench.undo("b");
    bench.end(running);
    assert_eq!(
        (
            bench.listed("c").len(),
            bench.recording("c").paths().count()
        ),
        (0, 0)
    );
}

#[test]
fn what_changed_around_a_kill_is_in_doubt_and_what_came_before_is_not() {
    let mut bench = Bench::new("echo old > named");
    bench.command("a", "touch earlier");
    bench.begin("a", Role::Command, "");
    bench.begin_file_tool("b", "named");
    bench.run("touch cut; echo new > named");
    bench.restart();
    bench.run("touch later");
    assert!(
        bench
            .listed("a")
            .starts_with(&["added cut?unobserved".into(), "added earlier".into()])
    );
    assert_eq!(bench.listed("b"), ["modified named?unobserved"]);
    assert_eq!(bench.undo("a").moved, ["earlier"]);
    bench.undo_with("b", all());
    assert_eq!(bench.run("ls; cat named"), "cut\nlater\nnamed\nold\n");
}

#[test]
fn a_step_on_a_full_disk_is_recorded_as_in_doubt_once_there_is_room() {
    let bench = Bench::new("");
    bench.command("a", "touch earlier");
    faults::plan(Some((0, Fault::FullDisk)));
    bench.command("a", "echo x > during");
    assert!(bench.recorder.is_behind_on(&["a".into()]));
    faults::plan(None);
    assert_eq!(
        bench.listed("a"),
        ["added during?unobserved", "added earlier"]
    );
    assert!(!bench.recorder.is_at_work());
}

#[test]
fn a_change_that_keeps_size_and_time_or_comes_through_a_link_is_not_missed() {
    let bench = Bench::new(
        "mkdir node_modules; echo 1 | tee same linked fleeting; ln linked node_modules/linked",
    );
    let_files_age();
    bench.command("a", "cp -p same node_modules/s; echo 2 > same; touch -r node_modules/s same; echo 2 > node_modules/linked");
    let_files_age();
    bench.command(
        "a",
        "ln fleeting node_modules/f; echo 2 > node_modules/f; rm node_modules/f",
    );
    let listed = bench.listed("a");
    assert!(listed[0].starts_with("modified fleeting"), "{listed:?}");
    assert_eq!(listed[1..], ["modified linked", "modified same"]);
}

#[test]
fn more_changes_than_the_watcher_can_queue_are_all_found() {
    let bench = Bench::new("echo 1 > last");
    bench.command(
        "a",
        "seq 6000 | xargs touch; seq 6000 | xargs rm; echo 2 > last",
    );
    assert_eq!(bench.recording("a").paths().count(), 1);
    assert_eq!(bench.listed("a"), ["modified last"]);
}

#[test]
fn a_folder_that_is_too_wide_has_only_file_tools_recorded_and_nothing_copied() {
    let bench = Bench::limited(
        "mkdir narrow; for n in $(seq 30); do echo key$n > $n; done",
        |it| it.entries = 20,
    );
    bench.command("a", "touch by-command");
    bench.file_tool("a", "new/by-tool", "mkdir new; echo x > new/by-tool");
    assert_eq!(bench.listed("a"), ["added new/by-tool"]);
    assert!(
        bench
            .changes("a")
            .detail
            .unwrap()
            .to_string()
            .contains("too wide")
    );
    let blobs = bench.recorder.store.read(|tables| tables.count_blobs());
    assert_eq!(blobs.unwrap(), 1);
    bench.undo("a");
    bench.run("test ! -e new; test -e by-command");

    let command = bench.begin("b", Role::Command, "narrow");
    bench.run("touch narrow/seen");
    bench.end(command);
    assert_eq!(bench.listed("b"), ["added narrow/seen"]);
}

#[test]
fn a_session_inside_a_build_folder_is_recorded_all_the_same() {
    let bench = Bench::new("echo out > .gitignore; mkdir -p out/analysis; touch out/analysis/data");
    let command = bench.begin("a", Role::Command, "out/analysis");
    bench.run("rm out/analysis/data");
    bench.end(command);
    assert_eq!(bench.undo("a").moved, ["out/analysis/data"]);
}

#[test]
fn a_file_tool_is_followed_outside_the_project_through_a_link_and_into_dependencies() {
    let bench = Bench::new(
        "mkdir ../outside node_modules; echo old > node_modules/x; ln -s ../outside/new link",
    );
    bench.file_tool("a", "link", "echo x > link");
    bench.file_tool("a", "node_modules/x", "echo new > node_modules/x");
    let outside = bench
        .root
        .with_file_name("outside/new")
        .display()
        .to_string();
    assert_eq!(
        bench.listed("a"),
        [format!("added {outside}"), "modified node_modules/x".into()]
    );
    std::fs::write(bench.root.join("../patch"), bench.patch("a")).unwrap();
    bench.run(
        "git apply --reverse --check ../patch; grep -q '^# diff --git .*outside/new' ../patch",
    );
    bench.undo("a");
    assert_eq!(
        bench.run("ls ../outside; cat node_modules/x; readlink link"),
        "old\n../outside/new\n"
    );
}

#[test]
fn commits_and_full_access_are_named_as_staying() {
    let bench = Bench::new(&format!(
        "touch a; mkdir sub; (cd sub; touch s; {COMMIT}); {COMMIT} 2>&1"
    ));
    bench.command("a", "git stash -q; git commit -qm 修复 --allow-empty; git -C sub commit -qm inner --allow-empty");
    bench.run("git commit -qm mine --allow-empty");
    let wide = Writer {
        has_full_access: true,
        ..bench.writer("a", Role::Command, "")
    };
    bench.recorder.begin(wide.clone());
    bench.end(wide.id);
    let stays = bench.undo("a").irreversible;
    let commit = bench.run("git log -1 --format=%h --abbrev=7 HEAD^");
    assert_eq!(stays[0].brief, format!("{} commit: 修复", commit.trim()));
    assert!(stays[1].brief.ends_with("commit: inner"));
    assert_eq!(
        (stays.len(), stays[2].kind),
        (3, IrreversibleKind::FullAccess)
    );
    assert!(!bench.changes("a").complete);
}

#[test]
fn an_added_file_names_the_deleted_one_that_it_was() {
    let bench = Bench::new("seq 9 > edited; seq 8 > copied; echo x > twin1; echo x > twin2");
    bench.command("a", "mv edited moved");
    bench.command("a", "echo 10 >> moved; cp copied copy; echo x > twin3");
    bench.command("a", "rm copied twin1 twin2");
    let files = bench.changes("a").files;
    let renames = files
        .iter()
        .filter_map(|file| Some((file.moved_from.as_deref()?, &*file.path)));
    assert_eq!(
        Vec::from_iter(renames),
        [("copied", "copy"), ("edited", "moved")]
    );
}

#[test]
fn a_file_that_was_written_anew_elsewhere_names_the_one_most_like_it() {
    let bench =
        Bench::new("seq 40 > near; seq 30 > far; seq 100 140 > gone; yes '' | head > blank");
    let rewrite =
        "seq 41 > new; seq 125 160 > other; yes '' | head -11 > gaps; rm near far gone blank";
    bench.command("a", rewrite);
    let files = bench.changes("a").files;
    let seen_or_alike = files
        .iter()
        .filter_map(|file| Some((file.moved_from.as_deref()?, &*file.path)));
    assert_eq!(Vec::from_iter(seen_or_alike), [("near", "new")]);
}
