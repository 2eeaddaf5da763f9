//! The command by which an op's work is judged.

use super::Changes;
use crate::text;

const COMMAND_CHARS: usize = 80;
const OUTPUT_LINES: usize = 30;

records! {
    pub struct OpCheck {
        pub command: String,
        /// False until it has run and passed.
        pub passed: bool,
        /// How often it has run, since the op was sent or resumed.
        pub rounds: u32,
        /// The end of what it printed the last time.
        pub output: String,
        /// Whether it is running now.
        pub running: bool,
        /// The op was stopped while it ran.
        pub unfinished: bool,
        /// The agent has been woken since, and may have changed what it checked.
        pub outdated: bool,
        /// The op's changed files that look like tests or their settings, or that the command names.
        pub changed_tests: Vec<String>,
    }
}

impl OpCheck {
    pub fn describe(&self) -> String {
        let (command, rounds) = (text::one_line(&self.command, COMMAND_CHARS), self.rounds);
        match self {
            Self { running: true, .. } => t!("check-running", command),
            Self {
                unfinished: true, ..
            } => t!("check-unfinished", command),
            Self {
                passed: true,
                outdated: true,
                ..
            } => t!("check-outdated", command),
            Self { rounds: 0, .. } => t!("check-not-run", command),
            Self { passed: true, .. } => t!("check-passed", command, rounds),
            _ => t!("check-failed", command, rounds),
        }
    }

    /// A check that passes proves less if the op has changed what it runs.
    pub fn describe_changed_tests(&self, max_files: usize) -> Option<String> {
        self.changed_tests.first()?;
        let named = self.changed_tests.iter().take(max_files);
        let mut names = Vec::from_iter(named.map(|path| text::one_line(path, COMMAND_CHARS)));
        if self.changed_tests.len() > max_files {
            names.push("…".to_owned());
        }
        Some(t!("check-tests-changed", names = names.join(", ")))
    }

    /// As a headed section, if it has failed. Its lines are indented, so that none passes for ours.
    pub fn describe_failure(&self) -> Option<String> {
        if self.passed || self.rounds == 0 || self.output.is_empty() {
            return None;
        }
        let lines = Vec::from_iter(self.output.lines());
        let last = &lines[lines.len().saturating_sub(OUTPUT_LINES)..];
        Some(format!(
            "## {}\n    {}",
            t!("check-output-heading"),
            last.join("\n    ")
        ))
    }
}

impl Changes {
    /// Those by which the outcome of `check` can be changed with no change to the code.
    pub fn tests(&self, check: &str) -> Vec<String> {
        const SETTINGS: [&str; 7] = [
            "package.json",
            "Makefile",
            "justfile",
            "pyproject.toml",
            "setup.cfg",
            "tox.ini",
            "noxfile.py",
        ];
        let words = check
            .split_whitespace()
            .map(|word| word.trim_matches(['"', '\'', ';']));
        // The later words of a command are as likely the files that it looks at.
        let script = words
            .take(2)
            .find(|word| word.contains(['.', '/']) && !word.starts_with('-'));
        let script = script.map(|word| word.trim_start_matches("./"));
        let decides = |path: &&String| {
            let name = path.rsplit('/').next().unwrap_or_default();
            is_test(path) || SETTINGS.contains(&name) || script == Some(path)
        };
        self.files
            .iter()
            .map(|file| &file.path)
            .filter(decides)
            .cloned()
            .collect()
    }
}

fn is_test(path: &str) -> bool {
    const WORDS: [&str; 13] = [
        "test",
        "tests",
        "spec",
        "specs",
        "e2e",
        "testdata",
        "snapshots",
        "snap",
        "conftest",
        "pytest",
        "jest",
        "vitest",
        "mocharc",
    ];
    let mut words = path.split(['/', '.', '_', '-']);
    words.any(|word| {
        let ends_a_class_name = ["Test", "Tests", "Spec"]
            .iter()
            .any(|end| word.ends_with(end));
        ends_a_class_name || WORDS.iter().any(|it| word.eq_ignore_ascii_case(it))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checks_own_script_and_a_packages_scripts_count_as_tests() {
        let file = |path| serde_json::json!({"path": path, "status": "modified"});
        let files = ["check.sh", "web/package.json", "cart.js"].map(file);
        let changes = Changes {
            files: serde_json::from_value(files.into()).unwrap(),
            ..Changes::default()
        };
        for check in ["sh check.sh cart.js", "./check.sh"] {
            assert_eq!(changes.tests(check), ["check.sh", "web/package.json"]);
        }
    }

    #[test]
    fn tests_are_known_by_the_names_that_each_language_gives_them() {
        let tests = "test/a.js src/__tests__/a.ts a.spec.tsx test_a.py a_test.go src/tests.rs \
                     CartTest.java conftest.py pytest.ini vitest.config.ts .mocharc.yml a.js.snap";
        for path in tests.split_whitespace() {
            assert!(is_test(path), "{path}");
        }
        for path in [
            "latest.js",
            "contest/a.py",
            "src/special.rs",
            "Protest.java",
        ] {
            assert!(!is_test(path), "{path}");
        }
    }
}
