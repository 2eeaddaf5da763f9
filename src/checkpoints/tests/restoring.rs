//! What an undo and an apply do to the files.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::bench::{Bench, all, let_files_age, only};
use crate::{
    changes::{
        faults::{self, Fault},
        store::Role,
    },
    checkpoints::Direction::{Apply, Undo},
    model::{Doubt, ErrorCode, FileAction, MoveRequest, Standing},
    testing::files::COMMIT,
};

const EVERY_KIND: &str = r#"printf 'a\r\n' > 文.txt; printf '\0\1' > bin; echo '* text eol=lf' > .gitattributes
    mkdir -p dir lib/deep empty; echo x > dir/x; echo s > secret; chmod 600 secret; ln -s bin link
    mkdir -m 700 closed; echo g > closed/shared; chmod 664 closed/shared
    mkdir fixed; echo r > fixed/r; chmod 444 fixed/r; chmod 555 fixed
    echo o > "$(printf 'odd\377\n"\\ ')"; echo k > kept.log; echo y > lib/deep/y; echo f > file"#;

#[test]
fn undo_and_apply_restore_every_kind_of_change_exactly() {
    let repository =
        format!("{EVERY_KIND}; {COMMIT} 2>&1; echo '*.log' > .gitignore; git init -q lib");
    for change in [
        "printf 'b\\r\\n' >> 文.txt; printf '\\0\\2' > bin; echo new > ':*新'; echo more >> kept.log; git add . 2>&1 || true; rm -f .gitignore",
        "rm -r dir secret link closed empty odd*",
        "chmod +x bin; chmod 644 secret; chmod 750 dir .; chmod 2775 empty",
        "echo more >> secret; ln -sf dir link; mkdir -p new/and/empty; touch $(printf '%0250d' 0)",
        "rm -r dir file; echo was-a-folder > dir; mkdir file; echo inside > file/z",
        "rm -r dir; ln -s .. dir; mv file FILE; mv closed Closed",
        "echo z >> lib/deep/y; echo n > lib/new",
        "chmod 755 fixed; rm -f fixed/r; touch fixed/new; chmod 555 fixed",
        "mv lib swap; mv dir lib; mv swap dir",
    ] {
        for setup in [EVERY_KIND, &repository] {
            let bench = Bench::new(setup);
            let original = bench.listing();
            bench.command("a", change);
            let changed = bench.listing();
            assert_eq!(bench.changes("a").detail, None, "{change}");
            for _ in 0..2 {
                bench.undo("a");
                assert_eq!(bench.listing(), original, "{change}");
                assert_eq!(bench.undo("a").moved, [""; 0]);
                bench.apply("a");
                assert_eq!(bench.listing(), changed, "{change}");
            }
            bench.run("chmod -R u+w .");
        }
    }
}

#[test]
fn a_true_conflict_is_refused_and_nothing_is_touched() {
    for (since, conflict) in [
        ("echo mine >> a", "a"),
        ("rm a", "a"),
        ("echo mine >> new", "new"),
        ("echo mine > gone; echo gone > .gitignore", "gone"),
        (
            "mkdir gone; echo mine > gone/x.log; echo '*.log' > .gitignore",
            "gone",
        ),
        ("mkdir ../outside; ln -s ../outside dir", "dir/x"),
        ("touch was-file/mine", "was-file"),
    ] {
        let bench =
            Bench::new("echo a > a; echo g > gone; mkdir dir; echo x > dir/x; touch was-file");
        bench.command(
            "a",
            "echo b >> a; rm -r gone dir was-file; echo n > new; mkdir was-file",
        );
        bench.run(since);
        let refusal = bench.refusal("a", Undo, all());
        assert_eq!(
            (refusal.code, refusal.paths),
            (ErrorCode::Conflict, vec![conflict.into()]),
            "{since}"
        );
    }
}

#[test]
fn later_edits_to_other_lines_are_merged_and_a_folder_with_the_persons_file_stays() {
    let bench = Bench::new("seq 20 > file");
    bench.command("a", "sed -i s/^1$/one/ file; mkdir new; touch new/ops");
    bench.run("sed -i s/^20$/twenty/ file; chmod 600 file; touch new/mine");
    let before = bench.listing();
    let actions = bench.undo("a").actions;
    assert_eq!(
        [actions[0].action, actions[1].action],
        [FileAction::Merge, FileAction::Delete]
    );
    assert_eq!(
        bench.run("grep '[a-z]' file; stat -c %a file; ls new"),
        "twenty\n600\nmine\n"
    );
    bench.apply("a");
    assert_eq!(bench.listing(), before);
}

#[test]
fn files_are_undone_and_brought_back_one_by_one() {
    let bench = Bench::new("mkdir -m 700 old; touch old/a old/b; echo r > renamed");
    let original = bench.listing();
    bench.command(
        "a",
        "rm -r old; mkdir new; touch new/c new/d; mv renamed moved",
    );
    let absolute = bench.root.join("new/c");
    assert_eq!(
        bench
            .undo_with("a", only(&["./old/a", absolute.to_str().unwrap()]))
            .moved,
        ["new/c", "old/a"]
    );
    assert_eq!(
        bench.run("stat -c %a old; ls old new"),
        "700\nnew:\nd\n\nold:\na\n"
    );
    let changes = bench.changes("a");
    let undone = Vec::from_iter(
        changes
            .files
            .iter()
            .filter(|it| it.undone)
            .map(|it| it.path.as_str()),
    );
    assert_eq!(
        (changes.state, undone),
        (Standing::InProject, vec!["new/c", "old/a"])
    );
    assert_eq!(
        bench.make(&["a"], Apply, &only(&["new"])).unwrap().moved,
        ["new/c"]
    );
    assert_eq!(
        bench.refusal("a", Undo, only(&["ne"])).code,
        ErrorCode::BadRequest
    );
    assert_eq!(
        bench.undo_with("a", only(&["moved"])).moved,
        ["moved", "renamed"]
    );
    bench.undo_with("a", only(&["old", "new/"]));
    assert_eq!(
        (bench.changes("a").state, bench.listing()),
        (Standing::Undone, original)
    );
}

#[test]
fn what_was_shown_is_done_or_nothing_is() {
    let bench = Bench::new("seq 20 > file");
    bench.command("a", "sed -i s/^1$/one/ file");
    let preview = || {
        bench
            .undo_with(
                "a",
                MoveRequest {
                    dry_run: true,
                    ..all()
                },
            )
            .plan_id
    };
    let as_shown = |id| MoveRequest {
        plan_id: Some(id),
        ..all()
    };
    let outdated = preview();
    bench.run("echo mine >> file");
    assert_eq!(
        bench.refusal("a", Undo, as_shown(outdated)).code,
        ErrorCode::Conflict
    );
    let job = bench.begin("a", Role::Job, "");
    let unsure = MoveRequest {
        dry_run: true,
        ..MoveRequest::default()
    };
    let plan_id = Some(bench.undo_with("a", unsure).plan_id);
    bench.run("touch by-job");
    bench.end(job);
    let confirmed = MoveRequest {
        plan_id,
        ..MoveRequest::default()
    };
    assert_eq!(bench.undo_with("a", confirmed).moved, ["file"]);
}

#[test]
fn a_moved_folder_comes_back_with_its_ignored_files_its_dependencies_and_its_repository() {
    let bench = Bench::new(&format!(
        "printf '/server/.env\\nuploads/\\nnode_modules\\n' > .gitignore; mkdir -p server/uploads server/node_modules/m
         cd server; echo code > app.js; echo secret > .env; echo p > uploads/photo; touch node_modules/m/i.js
         truncate -s 65M uploads/video; cd ..; {COMMIT}; git init -q server/uploads"
    ));
    let original = bench.listing();
    bench.command("a", "mv server backend");
    let changes = bench.changes("a");
    assert_eq!((changes.file_count, changes.detail), (2, None));
    assert!(
        !String::from_utf8(bench.patch("a"))
            .unwrap()
            .contains("secret")
    );
    bench.recorder.look_at(&bench.root, &bench.root);
    assert_eq!(bench.undo("a").skipped, []);
    assert!(bench.listing() == original);
    bench.run("test -d server/uploads/.git");
}

#[test]
fn git_clean_is_recorded_and_what_had_no_copy_is_named() {
    let bench = Bench::new(&format!(
        "printf '.env\\ndist\\n' > .gitignore; {COMMIT}; echo key > .env; mkdir dist __pycache__; touch dist/x __pycache__/y"
    ));
    bench.command("a", "git clean -qfdx");
    assert_eq!(
        bench.listed("a"),
        ["deleted [.env]", "deleted [dist]?not-stored"]
    );
    assert!(!bench.changes("a").complete && bench.patch("a").is_empty());
    let receipt = bench.undo_with("a", all());
    assert_eq!(
        (receipt.skipped.len(), receipt.skipped[0].reason),
        (1, Doubt::NotStored)
    );
    assert_eq!(bench.run("cat .env"), "key\n");
}

#[test]
fn nothing_that_was_there_before_is_deleted_whatever_its_name_or_the_rules_become() {
    for change in [
        "rm .gitignore",
        "mv build/key key",
        "mv build/key key; echo more >> key",
        "mv build/key plain",
        "mv build visible",
        "mv big small; truncate -s 4 small",
        "head -c 4 big > packed; rm big",
        "mv app.log kept; echo fresh > app.log",
    ] {
        let bench = Bench::new(
            "printf 'build\\n*.log\\n' > .gitignore; mkdir build; echo KEY > build/key; echo LOG > app.log
             echo BIG > big; truncate -s 65M big; echo p > plain",
        );
        let_files_age();
        bench.command("a", change);
        bench.undo("a");
        assert_eq!(
            bench.run("find . -type f -exec head -qc 4 {} + | grep -o 'KEY\\|LOG\\|BIG' | sort"),
            "BIG\nKEY\nLOG\n",
            "{change}"
        );
    }
}

#[test]
fn a_file_that_was_moved_from_a_path_in_doubt_stays() {
    let bench = Bench::new("echo only-copy > a");
    bench.command("a", "mv a b");
    bench.run("echo mine > a");
    bench.command("a", "echo more >> a");
    assert_eq!(
        bench.listed("a"),
        ["modified a?interleaved", "added b?moved-in"]
    );
    assert_eq!(bench.undo("a").moved, [""; 0]);

    bench.command("b", "echo ops > made");
    bench.run("echo mine >> made");
    bench.command("b", "mv made moved");
    assert_eq!(
        bench.listed("b"),
        ["deleted made?interleaved", "added moved?moved-in"]
    );
    bench.undo_with("b", all());
    assert_eq!(bench.run("cat made; test ! -e moved"), "ops\nmine\n");
}

#[test]
fn an_ignored_file_that_a_command_modified_is_in_doubt_unless_the_op_made_it() {
    let bench = Bench::new("echo '*.db' > .gitignore; echo old | tee dev.db named.db");
    bench.command("a", "echo new | tee dev.db own.db");
    bench.command("a", "echo more >> own.db");
    bench.file_tool("a", "named.db", "echo new > named.db");
    assert_eq!(
        bench.listed("a"),
        [
            "modified [dev.db]?ignored-modified",
            "modified [named.db]",
            "added [own.db]"
        ]
    );
    bench.undo("a");
    assert_eq!(bench.run("cat *.db"), "new\nold\n");
}

#[test]
fn neither_a_part_in_doubt_nor_an_ignored_file_is_in_the_way_of_the_rest() {
    let bench = Bench::new("printf '.env\\n*.log\\n' > .gitignore; echo old > .env");
    bench.file_tool("a", ".env", "echo new > .env");
    bench.command(
        "a",
        "echo more >> .env; echo 1 | tee code beside server.log",
    );
    let job = bench.begin("a", Role::Job, "");
    bench.run("echo mine >> beside");
    bench.end(job);
    bench.run("echo request >> server.log");
    let receipt = bench.undo("a");
    let skipped = Vec::from_iter(
        receipt
            .skipped
            .iter()
            .map(|it| (it.path.as_str(), it.reason)),
    );
    assert_eq!(
        skipped,
        [
            ("beside", Doubt::JobRunning),
            ("server.log", Doubt::IgnoredModified)
        ]
    );
    assert_eq!(
        (receipt.moved, bench.run("cat .env")),
        (vec![".env".into(), "code".into()], "old\n".into())
    );
}

#[test]
fn an_undo_that_finds_nothing_to_do_can_be_done_later() {
    let bench = Bench::new("");
    bench.command("a", "echo x > new");
    bench.run("mv new ../stashed");
    assert_eq!(
        (bench.undo("a").moved.len(), bench.changes("a").state),
        (0, Standing::InProject)
    );
    bench.run("mv ../stashed new");
    assert_eq!(bench.undo("a").moved, ["new"]);
    bench.run("echo x > new");
    assert_eq!(bench.apply("a").moved, [""; 0]);
    assert_eq!(bench.undo("a").moved, ["new"]);
}

#[test]
fn nothing_is_written_where_a_project_was_unless_the_op_deleted_it() {
    let bench = Bench::new("echo x > file");
    bench.command("a", "rm file");
    bench.run("mv ../项目 ../moved");
    assert!(bench.make(&["a"], Undo, &all()).is_err() && !bench.root.exists());
    std::fs::rename(bench.root.with_file_name("moved"), &bench.root).unwrap();
    bench.undo("a");
    bench.command("b", "rm -r ../项目");
    assert_eq!(bench.undo("b").moved, ["file"]);
}

#[test]
fn what_happens_to_folders_is_told_even_if_no_file_is_listed() {
    for (change, is_complete, folders, skipped) in [
        (
            "mkdir -p new/empty; chmod 700 src",
            true,
            vec!["new/empty", "src"],
            vec![],
        ),
        (
            "mkdir node_modules __pycache__",
            true,
            vec![],
            vec!["node_modules"],
        ),
        (
            "mv build old; mkdir build",
            false,
            vec![],
            vec!["build", "old"],
        ),
        ("mv build scripts", false, vec![], vec![]),
    ] {
        let bench = Bench::new("echo build > .gitignore; mkdir build src; touch build/notes");
        bench.command("a", change);
        assert_eq!(bench.changes("a").complete, is_complete, "{change}");
        let receipt = bench.undo("a");
        assert_eq!(receipt.folders, folders, "{change}");
        assert_eq!(
            Vec::from_iter(receipt.skipped.iter().map(|it| &it.path)),
            skipped,
            "{change}"
        );
    }
}

#[test]
fn an_awkward_file_costs_that_file_alone() {
    let bench = Bench::limited(
        "mkfifo pipe; mkdir sub private; mkfifo sub/.gitignore; truncate -s 65M huge; echo old > plain",
        |limits| {
            limits.ignored_entries = 5;
            limits.ignored_bytes = 100;
        },
    );
    bench.run("printf 'data\\nlarge.log\\n' > .gitignore; mkdir data; (cd data; seq 9 | xargs touch); seq 99 > large.log");
    bench.command("a", "echo x >> huge; rm pipe; echo new | tee plain sub/new private/key; mkdir -p $(printf 'd/%.0s' $(seq 200))");
    bench.command("a", "rm -r data large.log");
    let listed = bench.listed("a");
    assert_eq!(
        listed[1..],
        [
            "modified huge?not-stored",
            "deleted pipe?not-stored",
            "modified plain",
            "added sub/new",
            "deleted [data]?not-stored",
            "deleted [large.log]?not-stored"
        ]
    );
    assert_eq!(bench.undo("a").moved, ["plain", "sub/new"]);
}

#[test]
fn several_ops_are_undone_as_one_and_brought_back_in_turn() {
    let bench = Bench::new("echo 0 > file");
    let original = bench.listing();
    bench.command("a", "echo 1 >> file; mkdir new; echo 1 > new/x");
    bench.command("b", "echo 2 >> file; mv new/x new/y");
    let changed = bench.listing();
    assert_eq!(bench.refusal("a", Undo, all()).paths, ["file"]);
    assert_eq!(
        bench.make(&["b", "a"], Undo, &all()).unwrap().moved,
        ["file", "new/y"]
    );
    assert_eq!(bench.listing(), original);
    bench.apply("a");
    bench.apply("b");
    assert_eq!(bench.listing(), changed);
}

#[test]
fn a_kill_or_a_full_disk_at_any_write_leaves_all_or_nothing_and_a_retry_works() {
    for fault in [Fault::Kill, Fault::FullDisk] {
        for writes in 0.. {
            let mut bench = Bench::new(
                "mkdir -p dir/node_modules; echo x > dir/x; echo f > file; echo m > modified",
            );
            let original = bench.listing();
            bench.command("a", "mv dir moved; rm file; mkdir file; touch file/in; echo new > modified; ln -s x dir");
            let changed = bench.listing();
            faults::plan(Some((writes, fault)));
            let outcome = catch_unwind(AssertUnwindSafe(|| bench.make(&["a"], Undo, &all())));
            faults::plan(None);
            if outcome.is_err() {
                bench.restart();
            }
            let is_undone = bench.changes("a").state == Standing::Undone;
            assert_eq!(
                &bench.listing(),
                if is_undone { &original } else { &changed },
                "{fault:?} {writes}"
            );
            bench.undo("a");
            assert_eq!(bench.listing(), original, "{fault:?} {writes}");
            bench.apply("a");
            assert_eq!(bench.listing(), changed, "{fault:?} {writes}");
            if matches!(outcome, Ok(Ok(_))) {
                assert!(writes > 10);
                break;
            }
        }
    }
}

#[test]
fn what_the_person_writes_after_a_kill_in_an_undo_outlives_the_recovery() {
    let mut bench = Bench::new("echo old | tee a b");
    bench.command("a", "echo new | tee a b");
    // The journal, two new files, two set aside and one put in place.
    faults::plan(Some((6, Fault::Kill)));
    assert!(catch_unwind(AssertUnwindSafe(|| bench.undo("a"))).is_err());
    faults::plan(None);
    bench.run("grep -q old a; echo mine > a");
    bench.restart();
    assert_eq!(bench.run("grep -r . | sort"), "a.orig:new\na:mine\nb:new\n");
}
