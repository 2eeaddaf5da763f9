//! Advice that ends an error's text. It has a code, so that a program whose users have other
//! settings can put its own in its place.

use super::{Hint, Message};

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
            Self::PortUnusable => message!("choose-another-address-with-listen"),
            Self::NoNode => message!("install-one-https-nodejs-org"),
            Self::BadNode => message!("dsh-node-names-it-correct"),
            Self::InstallFailed => message!("if-npm-registry-is-slow"),
            Self::DshMissing => message!("reinstall-it-or-pass-dsh"),
            Self::HomeInUse => message!("quit-it-or-attach-to-it"),
            Self::HomeTooNew => message!("use-such-dsh-or-another"),
            Self::NoKey => message!("give-it-one-with-dsh"),
            Self::KeyRefused => message!("replace-it-with-dsh-gateway"),
        };
        Advice {
            code: self,
            text: message!("advice-with-code", code = self, advice),
        }
    }
}
