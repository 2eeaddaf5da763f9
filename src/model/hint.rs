//! Advice that ends an error's text. It comes after a code in brackets, so that a program whose
//! users have other settings can put its own in its place.

use std::fmt::Display;

#[derive(Clone, Copy, Debug)]
pub enum Hint {
    PortUnusable,
    NoNode,
    BadNode,
    InstallFailed,
    DshMissing,
    HomeInUse,
    HomeTooNew,
    NoKey,
    KeyRefused,
}

impl Hint {
    pub fn after(self, cause: impl Display) -> String {
        let (code, advice) = self.code_and_advice();
        let cause = format!("{cause:#}");
        format!("{} [{code}] {advice}", cause.trim_end())
    }

    fn code_and_advice(self) -> (&'static str, String) {
        match self {
            Self::PortUnusable => ("port_unusable", t!("choose-another-address-with-listen")),
            Self::NoNode => ("no_node", t!("install-one-https-nodejs-org")),
            Self::BadNode => ("bad_node", t!("dsh-node-names-it-correct")),
            Self::InstallFailed => ("install_failed", t!("if-npm-registry-is-slow")),
            Self::DshMissing => ("dsh_missing", t!("reinstall-it-or-pass-dsh")),
            Self::HomeInUse => ("home_in_use", t!("quit-it-or-attach-to-it")),
            Self::HomeTooNew => ("home_too_new", t!("use-such-dsh-or-another")),
            Self::NoKey => ("no_key", t!("give-it-one-with-dsh")),
            Self::KeyRefused => ("key_refused", t!("replace-it-with-dsh-gateway")),
        }
    }
}
