//! The guard that keeps dsh's agent from approving itself.

use super::Layer;

records! {
    pub struct GuardStatus {
        /// Whether every layer is.
        pub active: bool,
        pub detail: String,
        pub layers: Vec<LayerStatus>,
    }

    pub struct LayerStatus {
        pub name: Layer,
        pub active: bool,
        /// What the layer does, or why it does not.
        pub detail: String,
    }

    /// Which hooks the guard plugin found in its dsh.
    #[derive(PartialEq)]
    pub struct GuardReport {
        /// Whether a trial call of a file tool was refused. Null until that has been tried.
        pub file_tools: Option<bool>,
        /// Why commands can read the secrets, if they can.
        pub commands_exposed: Option<String>,
        /// Whether an op's commands can be given variables of their own.
        pub environment: bool,
        /// Whether a worktree's commands find it at its project's path, in the original's place.
        pub shows_copies: bool,
        /// A preset or a tool that has run the model's code inside dsh.
        pub code_inside: Option<String>,
        /// Whether the agent can work the desktop's applications.
        pub computer_use: bool,
        /// The hooks that have been seen to fire.
        pub fired: Vec<String>,
    }
}
