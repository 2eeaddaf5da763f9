//! Something to say to a person, kept as a value until the reader's language is known.

use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Hint;
use crate::text::messages;

/// An op that is blocked quotes the error of the op before it, which may quote another. Past this
/// depth a quotation is kept as text, since JSON that nests without end cannot be read back.
const MAX_DEPTH: usize = 16;

/// Made with `message!`. It becomes words when it is displayed or serialized, in the language of
/// the request in hand, or else of the process.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// `code` is an id in `locales/`.
    Coded {
        code: Cow<'static, str>,
        arguments: Vec<(Cow<'static, str>, Message)>,
    },
    /// A cause, and then what to do about it.
    Advised { cause: Box<Message>, hint: Hint },
    /// The same in every language: a name, a number, another program's words, or text that an
    /// earlier release stored.
    Verbatim(String),
}

impl Message {
    pub fn coded(code: &'static str, arguments: Vec<(&'static str, Message)>) -> Self {
        let bounded = |(name, value): (&'static str, Self)| match value.depth() {
            ..MAX_DEPTH => (name.into(), value),
            _ => (name.into(), Self::Verbatim(value.to_string())),
        };
        Self::Coded {
            code: code.into(),
            arguments: arguments.into_iter().map(bounded).collect(),
        }
    }

    /// See [`Quote`].
    pub fn to_message(&self) -> Self {
        self.clone()
    }

    /// The advice that it holds, at any depth.
    pub fn advice(&self) -> Vec<Advice> {
        let mut advice: Vec<_> = self.parts().into_iter().flat_map(Self::advice).collect();
        if let Self::Advised { hint, .. } = self {
            advice.push(hint.advice());
        }
        advice
    }

    pub fn without_advice(&self) -> &Self {
        match self {
            Self::Advised { cause, .. } => cause,
            other => other,
        }
    }

    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Coded { arguments, .. } => arguments.iter().map(|(_, value)| value).collect(),
            Self::Advised { cause, .. } => vec![cause],
            Self::Verbatim(_) => Vec::new(),
        }
    }

    fn depth(&self) -> usize {
        let deepest = self.parts().into_iter().map(Self::depth).max();
        deepest.map_or(0, |depth| depth + 1)
    }
}

// Advice ends an error's text. It has a code, so that a program whose users have other settings
// can put its own in its place.
records! {
    pub struct Advice {
        pub code: Hint,
        /// Exactly as it stands in the record's texts.
        pub text: Message,
    }
}

impl Hint {
    pub fn after(self, cause: Message) -> Message {
        Message::Advised {
            cause: Box::new(cause),
            hint: self,
        }
    }

    pub fn advice(self) -> Advice {
        let advice = match self {
            Self::PortUnusable => message!("advice-port-unusable"),
            Self::NoNode => message!("advice-no-node"),
            Self::BadNode => message!("advice-bad-node"),
            Self::InstallFailed => message!("advice-install-failed"),
            Self::DshMissing => message!("advice-dsh-missing"),
            Self::HomeInUse => message!("advice-home-in-use"),
            Self::HomeTooNew => message!("advice-home-too-new"),
            Self::NoKey => message!("advice-no-key"),
            Self::KeyRefused => message!("advice-key-refused"),
        };
        Advice {
            code: self,
            text: message!("advice-with-code", code = self, advice),
        }
    }
}

/// How `message!` takes an argument: as the text that it displays now. A type that holds a
/// [`Message`] has a `to_message` of its own, which Rust prefers, and so is worded later.
pub trait Quote: fmt::Display {
    fn to_message(&self) -> Message {
        Message::Verbatim(format!("{self:#}"))
    }
}

impl<T: fmt::Display + ?Sized> Quote for T {}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Coded { code, arguments } => {
                let variables = arguments
                    .iter()
                    .map(|(name, value)| (name.as_ref(), value.to_string()));
                f.write_str(&messages::text(code, variables.collect()))
            }
            Self::Advised { cause, hint } => {
                write!(f, "{} {}", cause.to_string().trim_end(), hint.advice().text)
            }
            Self::Verbatim(text) => f.write_str(text),
        }
    }
}

impl std::error::Error for Message {}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self::Verbatim(text)
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        Self::Verbatim(text.to_owned())
    }
}

/// An error with its causes. `anyhow` gives back only the innermost message of a chain and the
/// outermost, so any between them is kept as text.
impl From<&anyhow::Error> for Message {
    fn from(error: &anyhow::Error) -> Self {
        let outermost = error.downcast_ref::<Self>();
        let links = error.chain().rev().map(|link| {
            let text = link.to_string();
            let context = outermost.filter(|context| context.to_string() == text);
            let message = link.downcast_ref::<Self>().or(context);
            message.cloned().unwrap_or(Self::Verbatim(text))
        });
        links
            .reduce(|cause, error| message!("error-with-cause", error, cause))
            .unwrap_or_else(|| error.to_message())
    }
}

/// In the API it is a string. The ledger has a form of its own, which keeps the code.
impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::Verbatim)
    }
}

impl JsonSchema for Message {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{ErrorCode, Language, Problem};

    fn words(language: Language, message: &Message) -> String {
        messages::with_language(language, || message.to_string())
    }

    #[test]
    fn our_words_follow_the_reader_at_every_depth_and_those_of_dsh_stay() {
        let refusal = crate::dsh::Error::Refused {
            code: "busy".into(),
            message: "try later".into(),
        };
        let problem = Problem::from(refusal);
        assert_eq!(problem.code, ErrorCode::RefusedByDsh);
        let message = message!("op-unobserved", cause = problem);
        assert_eq!(
            words(Language::En, &message),
            "the op cannot be observed, so it is stopped: dsh refused: try later (busy)"
        );
        let chinese = words(Language::Zh, &message);
        assert!(chinese.contains("try later"), "{chinese}");
        assert!(!chinese.contains("refused") && !chinese.contains("observed"));
    }

    #[test]
    fn an_error_keeps_its_advice_and_its_language_under_a_context() {
        let cause = Hint::NoKey.after(message!("model-request-failed"));
        let error = anyhow::Error::new(cause).context(message!("dsh-not-running"));
        let message = Message::from(&error);
        assert_eq!(message.to_string(), format!("{error:#}"));
        let [advice] = &message.advice()[..] else {
            panic!("{message:?}")
        };
        assert_eq!(advice.code, Hint::NoKey);
        let chinese = words(Language::Zh, &message);
        assert!(chinese.ends_with(&words(Language::Zh, &advice.text)));
        assert!(!chinese.contains("failed") && !chinese.contains("running"));
    }
}
