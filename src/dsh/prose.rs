//! Every text of dsh's that we read, because no field says the same.
//!
//! dsh rewords its messages without notice. When it does, this table is all that changes.

#[derive(Clone, Copy, PartialEq)]
pub enum Phrase {
    /// Before the last `seq` of a log, in the refusal of a page past its end. Needed only for a
    /// dsh that has no `session/events`.
    LastSeq,
    /// In a refusal by a release that has no error code for a locked session.
    SessionLocked,
    /// Before the id, in the result of a tool that went to the background.
    JobStarted,
    /// Before the id, after the output of a command that took too long for the foreground.
    JobPromoted,
    /// Before the id, in the result of the `workflow` tool.
    WorkflowStarted,
    /// Before a command's exit code, on the last line of its output.
    ExitCode,
    /// On the last line of the output of a command that has no exit code.
    Killed,
    /// Before the id, in the message that wakes an agent.
    JobFinished,
    /// Before a job's state, at the end of its output.
    JobState,
    JobStateIsFinal,
    JobCancelled,
    /// Before the id or the name, in the result of the `subagent` tool.
    SubagentStarted,
    /// In the failed result of a plan that a person sent back.
    PlanSentBack,
    /// Before the address, in dsh's output.
    Listening,
    /// Before the release, in dsh's page.
    Release,
    /// In the first kilobyte of dsh's index, and of no plugin's page.
    Index,
}

const TABLE: &[(Phrase, &str)] = &[
    (Phrase::LastSeq, "past cursor "),
    (Phrase::LastSeq, " exceeds "),
    (
        Phrase::SessionLocked,
        "already owned by an active write handle",
    ),
    (Phrase::JobStarted, "started background job "),
    (Phrase::JobStarted, "started background subagent job "),
    (Phrase::JobPromoted, "ms; moved to background job "),
    (
        Phrase::WorkflowStarted,
        "\" started in the background as job ",
    ),
    (Phrase::ExitCode, "exit code: "),
    (Phrase::ExitCode, "[Command finished with exit code "),
    (Phrase::Killed, "[killed by signal"),
    (Phrase::Killed, "[timed out after "),
    (Phrase::Killed, "[stopped: "),
    (Phrase::JobFinished, "background job "),
    (Phrase::JobState, "[status: "),
    (Phrase::JobStateIsFinal, "completed"),
    (Phrase::JobStateIsFinal, "failed"),
    (Phrase::JobStateIsFinal, "killed"),
    (Phrase::JobCancelled, "requested cancellation of job "),
    (Phrase::SubagentStarted, "started subagent "),
    (Phrase::PlanSentBack, "The user chose to keep planning"),
    (Phrase::Listening, "dsh web: "),
    (Phrase::Release, r#""release":{"version":""#),
    (Phrase::Index, "window.__ModuleLoader__="),
];

impl Phrase {
    fn wordings(self) -> impl Iterator<Item = &'static str> {
        let rows = TABLE.iter().filter(move |(phrase, _)| *phrase == self);
        rows.map(|(_, wording)| *wording)
    }

    pub fn occurs_in(self, text: &str) -> bool {
        self.wordings().any(|wording| text.contains(wording))
    }

    pub fn begins(self, text: &str) -> bool {
        self.wordings().any(|wording| text.starts_with(wording))
    }

    /// What follows the phrase's first occurrence.
    pub fn after_first(self, text: &str) -> Option<&str> {
        self.wordings()
            .find_map(|wording| Some(text.split_once(wording)?.1))
    }

    /// What follows the phrase's last occurrence.
    pub fn after_last(self, text: &str) -> Option<&str> {
        self.wordings()
            .find_map(|wording| Some(text.rsplit_once(wording)?.1))
    }

    /// The next word, in a text that begins with the phrase.
    pub fn next_word(self, text: &str) -> Option<&str> {
        let rest = self
            .wordings()
            .find_map(|wording| text.strip_prefix(wording))?;
        rest.split_whitespace().next()
    }
}
