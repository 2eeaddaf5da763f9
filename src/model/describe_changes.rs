//! Changes and receipts as plain text, the same in a terminal and a tool result.

use super::{
    ChangedFile, Changes, Doubt, FileAction, FileStatus, Irreversible, IrreversibleKind, MoveKind,
    MovedFile, MovedOp, Receipt, Resolution, Rewound, SkippedFile, Standing,
};
use crate::text;

const COMMAND_CHARS: usize = 80;
/// Beyond this many, the headings of a preview have left a terminal's screen when it asks.
const FILES_ON_A_SCREEN: usize = 15;

impl Changes {
    /// Whether there is a file to undo or apply, ignored or not.
    pub fn has_files(&self) -> bool {
        self.file_count + self.ignored_count > 0
    }

    pub fn describe(&self, max_files: usize) -> String {
        let mut lines = vec![format!("## {}", self.headline())];
        let files = self.files.iter().map(ChangedFile::describe);
        lines.extend(list(files, self.file_count, max_files));
        if self.ignored_count > 0 {
            lines.push(t!("changes-ignored-heading", count = self.ignored_count));
            let ignored = self.ignored.iter().map(ChangedFile::describe);
            lines.extend(list(ignored, self.ignored_count, max_files));
        }
        let irreversible = self.irreversible.iter().map(Irreversible::describe);
        lines.extend(section(t!("receipt-irreversible"), irreversible, max_files));
        lines.extend(self.describe_gap());
        lines.join("\n")
    }

    fn headline(&self) -> String {
        let standing = match self.state {
            Standing::InProject => String::new(),
            Standing::InWorktree => t!("changes-in-worktree"),
            Standing::InBranch => t!("changes-in-branch"),
            Standing::Undone => t!("changes-undone"),
        };
        format!("{} ({}{standing})", t!("changes-heading"), self.file_count)
    }

    fn describe_gap(&self) -> Option<String> {
        let why = self.detail.as_ref()?;
        Some(format!("{}: {why}", t!("changes-incomplete")))
    }
}

impl ChangedFile {
    fn describe(&self) -> String {
        let path = on_one_line(&self.path);
        let mut line = match self.status {
            FileStatus::Added => t!("changes-file-added", path),
            FileStatus::Modified => t!("changes-file-modified", path),
            FileStatus::Deleted => t!("changes-file-deleted", path),
        };
        match self.added.zip(self.deleted) {
            Some((added, deleted)) => line += &format!(" (+{added} -{deleted})"),
            None if self.doubt == Some(Doubt::NotStored) => {}
            None => line += &format!(" ({})", t!("changes-binary-file")),
        }
        if let Some(path) = self.moved_from.as_deref().map(on_one_line) {
            line += &format!(" [{}]", t!("changes-file-moved-from", path));
        }
        if self.undone {
            line += &format!(" [{}]", t!("changes-file-undone"));
        }
        if let Some(why) = self.doubt.map(Doubt::describe) {
            let mark = match self.certain {
                true => t!("changes-file-partly-in-doubt", why),
                false => t!("changes-file-in-doubt", why),
            };
            line += &format!(" [{mark}]");
        }
        line
    }
}

impl Doubt {
    fn describe(self) -> String {
        match self {
            Self::JobRunning => t!("doubt-job-running"),
            Self::OtherOp => t!("doubt-other-op"),
            Self::IgnoredModified => t!("doubt-ignored-modified"),
            Self::MovedIn => t!("doubt-moved-in"),
            Self::Interleaved => t!("doubt-interleaved"),
            Self::Unobserved => t!("doubt-unobserved"),
            Self::Ignored => t!("doubt-ignored"),
            Self::UsersWork => t!("doubt-users-work"),
            Self::NotStored => t!("doubt-not-stored"),
        }
    }
}

impl Irreversible {
    fn describe(&self) -> String {
        let brief = one_command(&self.brief);
        match self.kind {
            IrreversibleKind::Commit => t!("irreversible-commit", brief),
            IrreversibleKind::FullAccess => t!("irreversible-full-access", brief),
        }
    }
}

impl Receipt {
    /// Whether asking for the files in doubt too would move more.
    pub fn leaves_doubts(&self) -> bool {
        let is_stored = |file: &SkippedFile| file.reason != Doubt::NotStored;
        self.skipped.iter().any(is_stored)
    }

    pub fn changes_anything(&self) -> bool {
        !self.actions.is_empty() || !self.folders.is_empty()
    }

    fn describe(&self, kind: MoveKind, max_files: usize) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(name) = self.branch.as_deref().map(on_one_line) {
            lines.push(match self.dry_run {
                true => t!("preview-branch", name),
                false => t!("receipt-branch", name),
            });
        } else if let Some(Resolution { conflicts, .. }) = &self.resolution {
            lines.push(match self.dry_run {
                true => t!("preview-taken-in"),
                false => t!("receipt-taken-in"),
            });
            let paths = conflicts.iter().map(|it| on_one_line(it));
            lines.extend(section(t!("receipt-conflicts"), paths, max_files));
        } else if !self.changes_anything() {
            lines.push(match kind {
                MoveKind::Undo => t!("receipt-nothing-to-undo"),
                MoveKind::Apply => t!("receipt-nothing-to-apply"),
                MoveKind::Rewind => t!("receipt-no-file-to-rewind"),
            });
        }
        for action in [FileAction::Restore, FileAction::Merge, FileAction::Delete] {
            let files = self.actions.iter().filter(|file| file.action == action);
            let heading = self.heading(action, kind);
            let mut previous = None;
            let rows = files.map(|file| file.describe(previous.replace(file)));
            lines.extend(section(heading, rows, max_files));
        }
        let heading = match self.dry_run {
            true => t!("preview-folders"),
            false => t!("receipt-folders"),
        };
        lines.extend(section(
            heading,
            self.folders.iter().map(|it| on_one_line(it)),
            max_files,
        ));
        let heading = match self.dry_run {
            true => t!("preview-skip"),
            false => t!("receipt-skip"),
        };
        let skipped = self.skipped.iter().map(SkippedFile::describe);
        lines.extend(section(heading, skipped, max_files));
        let irreversible = self.irreversible.iter().map(Irreversible::describe);
        lines.extend(section(t!("receipt-irreversible"), irreversible, max_files));
        let heading = match self.dry_run {
            true => t!("preview-refs"),
            false => t!("receipt-refs"),
        };
        lines.extend(section(
            heading,
            self.refs.iter().map(|it| on_one_line(it)),
            max_files,
        ));
        if self.dry_run && self.actions.iter().any(|file| file.command.is_some()) {
            lines.push(t!("preview-command-caveat"));
        }
        if self.dry_run && self.actions.len() > FILES_ON_A_SCREEN {
            let is_deleted = |file: &&MovedFile| file.action == FileAction::Delete;
            let deleted = self.actions.iter().filter(is_deleted).count();
            let (written, skipped) = (self.actions.len() - deleted, self.skipped.len());
            lines.push(t!("preview-totals", written, deleted, skipped));
        }
        lines
    }

    fn heading(&self, action: FileAction, kind: MoveKind) -> String {
        match (action, self.dry_run) {
            (FileAction::Restore, true) if kind == MoveKind::Apply => t!("preview-write"),
            (FileAction::Restore, false) if kind == MoveKind::Apply => t!("receipt-write"),
            (FileAction::Restore, true) => t!("preview-restore"),
            (FileAction::Restore, false) => t!("receipt-restore"),
            (FileAction::Merge, true) => t!("preview-merge"),
            (FileAction::Merge, false) => t!("receipt-merge"),
            (FileAction::Delete, true) => t!("preview-delete"),
            (FileAction::Delete, false) => t!("receipt-delete"),
        }
    }
}

impl MovedFile {
    fn describe(&self, previous: Option<&Self>) -> String {
        let path = on_one_line(&self.path);
        match self.command.as_deref().map(one_command) {
            Some(_) if previous.is_some_and(|it| it.command == self.command) => {
                format!("{path} [{}]", t!("receipt-same-command"))
            }
            Some(command) => format!("{path} [{}]", t!("receipt-during-command", command)),
            None => path,
        }
    }
}

impl SkippedFile {
    fn describe(&self) -> String {
        format!("{} [{}]", on_one_line(&self.path), self.reason.describe())
    }
}

impl MovedOp {
    pub fn describe(&self, kind: MoveKind, max_files: usize) -> String {
        let mut lines = self.receipt.describe(kind, max_files);
        if let Some(changes) = &self.op.changes {
            lines.extend(changes.describe_gap());
            if !self.receipt.dry_run && changes.file_count > 0 {
                lines.push(format!("{}: {}", self.op.op_id, changes.headline()));
            }
        }
        lines.extend(self.op.notes.iter().map(ToString::to_string));
        lines.join("\n")
    }
}

impl Rewound {
    /// Without the session and the prompt, which each client offers in its own way.
    pub fn describe(&self, max_files: usize) -> String {
        let heading = match self.receipt.dry_run {
            true => t!("preview-ops"),
            false => t!("receipt-ops"),
        };
        let ops = self.undone.iter().map(ToString::to_string);
        let mut lines = section(heading, ops, max_files);
        lines.extend(self.receipt.describe(MoveKind::Rewind, max_files));
        lines.extend(self.notes.iter().map(ToString::to_string));
        lines.join("\n")
    }
}

/// Empty if there are no items.
fn section(heading: String, items: impl Iterator<Item = String>, max: usize) -> Vec<String> {
    let items: Vec<_> = items.collect();
    let count = items.len();
    if count == 0 {
        return items;
    }
    let mut lines = vec![t!("receipt-section", heading, count)];
    lines.extend(list(items.into_iter(), count, max));
    lines
}

/// `items` may be only the first of `count`.
fn list(items: impl Iterator<Item = String>, count: usize, max: usize) -> Vec<String> {
    let mut lines: Vec<_> = items.take(max).map(|item| format!("- {item}")).collect();
    let more = count.saturating_sub(lines.len());
    if more > 0 {
        lines.push(t!("changes-more-files", more));
    }
    lines
}

/// A name may hold a line break, and must not pass for a further line of the list.
fn on_one_line(path: &str) -> String {
    text::visible(&path.replace('\n', "\\n").replace('\t', "\\t"))
}

fn one_command(command: &str) -> String {
    text::visible(&text::one_line(command, COMMAND_CHARS))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{model::Language, text::messages::with_language};

    fn in_english(receipt: serde_json::Value, kind: MoveKind, max_files: usize) -> Vec<String> {
        let mut whole = json!(Receipt::default());
        for (name, value) in receipt.as_object().unwrap() {
            whole[name] = value.clone();
        }
        let receipt: Receipt = serde_json::from_value(whole).unwrap();
        with_language(Language::En, || receipt.describe(kind, max_files))
    }

    #[test]
    fn a_name_or_a_command_cannot_add_a_line_or_move_the_cursor() {
        let file =
            json!({"path": "a\r\n- b\x1b[2J", "action": "delete", "command": "rm\n\u{202e}x"});
        assert_eq!(
            in_english(json!({"actions": [file]}), MoveKind::Undo, 9),
            [
                "Deleted (1):",
                r"- a\u000d\n- b\u001b[2J [changed during: rm \u202ex]"
            ]
        );
    }

    #[test]
    fn a_long_preview_ends_with_its_totals() {
        let file =
            |n| json!({"path": format!("{n}"), "action": if n < 6 { "delete" } else { "restore" }});
        let preview = json!({"dryRun": true, "actions": Vec::from_iter((0..20).map(file))});
        assert_eq!(
            in_english(preview, MoveKind::Undo, usize::MAX)
                .last()
                .unwrap(),
            "Files in all: 14 to write, 6 to delete, 0 left alone."
        );
    }

    #[test]
    fn a_moved_file_says_where_it_was_in_the_readers_language() {
        let file =
            json!({"path": "b", "status": "added", "added": 1, "deleted": 0, "movedFrom": "a"});
        let file: ChangedFile = serde_json::from_value(file).unwrap();
        assert_eq!(
            [Language::En, Language::Zh].map(|it| with_language(it, || file.describe())),
            [
                "added b (+1 -0) [moved from a]",
                "新增 b (+1 -0) [从 a 移来]"
            ]
        );
    }

    #[test]
    fn an_undo_that_moves_nothing_says_so_and_why() {
        let skipped =
            json!([{"path": "a", "reason": "other-op"}, {"path": "b", "reason": "other-op"}]);
        assert_eq!(
            in_english(json!({"skipped": skipped}), MoveKind::Undo, 1),
            [
                "There is nothing to undo.",
                "Left alone (2):",
                "- a [another op could write there at the same time]",
                "… and 1 more"
            ]
        );
    }
}
