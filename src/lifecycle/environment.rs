//! The variables that an op's commands get from its caller.

use crate::model::{Environment, ErrorCode, Message, Problem};

const PATH: &str = "PATH";
const AGENT_SOCKET: &str = "SSH_AUTH_SOCK";
/// Every client sends these unasked. They are paths, and no secrets.
pub const UNASKED: [&str; 2] = [PATH, AGENT_SOCKET];
const MAX_BYTES: usize = 128 * 1024;
/// dsh's own, and those that would act on the sandbox's launcher before it confines anything.
const RESERVED_PREFIXES: [&str; 3] = ["DSH_", "LD_", "DYLD_"];

/// The part of an op's environment that may be stored. The other values may be secrets, so they
/// are only ever in memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variables {
    pub path: Option<String>,
    /// Only commands with full access get it.
    pub agent_socket: Option<String>,
    /// Of the others.
    pub names: Vec<String>,
}

impl Variables {
    pub fn of(environment: &Environment) -> Result<Self, Problem> {
        let refusal =
            |why: String| Err(Problem::new(ErrorCode::BadRequest, format!("`env` {why}")));
        if environment
            .iter()
            .map(|(name, value)| name.len() + value.len())
            .sum::<usize>()
            > MAX_BYTES
        {
            return refusal(t!("env-too-large", kib = MAX_BYTES >> 10));
        }
        for (name, value) in environment {
            let is_word = name
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
            if name.is_empty() || !is_word || value.contains('\0') {
                return refusal(t!("env-name-invalid", name));
            }
            if RESERVED_PREFIXES
                .iter()
                .any(|prefix| name.to_uppercase().starts_with(prefix))
            {
                return refusal(t!("env-name-reserved", name));
            }
        }
        Ok(Self {
            path: environment.get(PATH).cloned(),
            agent_socket: environment.get(AGENT_SOCKET).cloned(),
            names: environment
                .keys()
                .filter(|name| !UNASKED.contains(&name.as_str()))
                .cloned()
                .collect(),
        })
    }

    /// Its whole environment, if `given` has a value for each of its names.
    pub fn renewed(&self, given: &Environment) -> Option<Environment> {
        let stored = Self {
            names: Vec::new(),
            ..self.clone()
        };
        let mut whole = stored.with(None).ok()?;
        for name in &self.names {
            whole.insert(name.clone(), given.get(name)?.clone());
        }
        Some(whole)
    }

    /// Fails if values that were only in memory have been lost.
    pub fn with(&self, remembered: Option<&Environment>) -> Result<Environment, Message> {
        match remembered {
            Some(whole) => Ok(whole.clone()),
            None if self.names.is_empty() => {
                let stored = [(PATH, &self.path), (AGENT_SOCKET, &self.agent_socket)];
                let set =
                    |(name, value): (&str, &Option<String>)| Some((name.into(), value.clone()?));
                Ok(stored.into_iter().filter_map(set).collect())
            }
            None => Err(message!(
                "env-lost-in-restart",
                names = self.names.join(", ")
            )),
        }
    }
}

/// A repeat of a request may come from a shell with another `PATH`.
pub fn without_unasked(mut environment: Environment) -> Environment {
    environment.retain(|name, _| !UNASKED.contains(&name.as_str()));
    environment
}
