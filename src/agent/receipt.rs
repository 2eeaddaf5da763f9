//! What an undo, an apply or a rewind did, as text for a model.

use crate::{
    model::{MoveKind, MovedOp, Receipt, Rewound},
    text,
};

const LISTED_FILES: usize = 50;
const PROMPT_CHARS: usize = 2000;

pub fn describe_move(moved: &MovedOp, kind: MoveKind) -> String {
    let mut lines = vec![moved.describe(kind, LISTED_FILES)];
    lines.extend(next_steps(&moved.receipt));
    lines.join("\n")
}

pub fn describe_rewind(rewound: &Rewound) -> String {
    let mut lines = vec![rewound.describe(LISTED_FILES)];
    lines.extend(next_steps(&rewound.receipt));
    if let Some(session_id) = &rewound.session_id {
        let prompt = text::cut(&rewound.prompt, PROMPT_CHARS);
        lines.push(format!("sessionId: {session_id}"));
        if let Some(selection) = &rewound.selection {
            lines.push(format!("It ran with {}", serde_json::json!(selection)));
        }
        lines.push(
            "To go on, give this sessionId to dsh_run; dsh remembers nothing of those ops there. \
             dsh_apply brings their files back, the earliest op first."
                .to_owned(),
        );
        lines.push(format!("\n## The task that was taken back\n{prompt}"));
    }
    lines.join("\n")
}

fn next_steps(receipt: &Receipt) -> Vec<String> {
    let mut lines = Vec::new();
    if receipt.leaves_doubts() {
        lines.push(
            "Files in doubt may hold the user's own work. Give `all` only if the user agrees."
                .to_owned(),
        );
    }
    if let Some(op_id) = receipt.resolution.as_ref().and_then(|it| it.op_id.as_ref()) {
        lines.push(format!(
            "dsh resolves them as opId: {op_id}. Once that has ended, check dsh_diff and apply again."
        ));
    }
    if receipt.dry_run {
        lines.push("This was a dry run, and nothing was changed.".to_owned());
    }
    lines
}
