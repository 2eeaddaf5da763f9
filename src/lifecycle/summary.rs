//! An op's output, and the summary of it that callers get.

use crate::model::Summary;

/// A summary that is not the final message shows this many characters of each end of the output.
const HEAD: usize = 1500;
const TAIL: usize = 600;

/// All that the op's own session said.
pub fn output(replies: &[String]) -> String {
    let spoken = replies
        .iter()
        .map(String::as_str)
        .filter(|reply| !reply.is_empty());
    spoken.collect::<Vec<_>>().join("\n\n")
}

pub fn summarize(replies: &[String]) -> Summary {
    let output = output(replies);
    let full_length = output.encode_utf16().count() as i64;
    let length = output.chars().count();
    let (text, summary_of) = match replies.last() {
        Some(last) if !last.trim().is_empty() => (last.clone(), "final-message"),
        _ if length <= HEAD + TAIL => (output, "full"),
        _ => {
            let head: String = output.chars().take(HEAD).collect();
            let tail: String = output.chars().skip(length - TAIL).collect();
            let left_out = length - HEAD - TAIL;
            (
                format!("{head}\n\n[… {left_out} characters left out …]\n\n{tail}"),
                "head-tail",
            )
        }
    };
    Summary {
        text,
        summary_of: summary_of.to_owned(),
        full_length,
    }
}
