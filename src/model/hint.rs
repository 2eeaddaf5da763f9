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

    fn code_and_advice(self) -> (&'static str, &'static str) {
        match self {
            Self::PortUnusable => (
                "port_unusable",
                "Choose another address with --listen or --tls-listen.",
            ),
            Self::NoNode => (
                "no_node",
                "Install one (https://nodejs.org, or `brew install node`, `winget install OpenJS.NodeJS.LTS`), or set DSH_NODE to one.",
            ),
            Self::BadNode => (
                "bad_node",
                "DSH_NODE names it; correct or remove that variable.",
            ),
            Self::InstallFailed => (
                "install_failed",
                "If npm's registry is slow or out of reach, as it often is in China, choose a mirror such as npmmirror with `npm config set registry <URL>` or the variable npm_config_registry; for a proxy set HTTPS_PROXY.",
            ),
            Self::DshMissing => ("dsh_missing", "Reinstall it, or pass --dsh."),
            Self::HomeInUse => (
                "home_in_use",
                "Quit it; or attach to it with `--upstream <the URL that it printed>`; or give the gateway a private home with `--dsh-home <an empty folder>`.",
            ),
            Self::HomeTooNew => (
                "home_too_new",
                "Use such a dsh, or another home with --dsh-home.",
            ),
            Self::NoKey => ("no_key", "Give it one with `dsh-gateway key`."),
            Self::KeyRefused => (
                "key_refused",
                "Replace it with `dsh-gateway key`, or correct DEEPSEEK_API_KEY and restart.",
            ),
        }
    }
}
