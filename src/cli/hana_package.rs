//! The files of the Hana plugin and of the Hana App, but for the binary and npm.

use serde_json::{Value, json};

use crate::{api::pages, model::secret};

macro_rules! sources {
    ($($name:literal)+) => {
        &[$(($name, include_str!(concat!("../../adapters/hana/", $name))),)+]
    };
}

type Sources = &'static [(&'static str, &'static str)];

const SHARED: Sources = sources! {
    "lib/adapter.js" "lib/advice.js" "lib/client.js" "lib/delegations.js" "lib/store.js" "lib/wording.js"
    "machine/downloads.js" "machine/launcher.js" "machine/lent-key.js" "machine/machine.js" "machine/ports.js"
    "machine/settings.js" "machine/tails.js"
    "routes/ops.js" "routes/webui.js"
    "tools/dsh_apply.js" "tools/dsh_approve.js" "tools/dsh_cancel.js" "tools/dsh_diff.js" "tools/dsh_ops.js"
    "tools/dsh_run.js" "tools/dsh_search.js" "tools/dsh_steer.js" "tools/dsh_undo.js"
};
const PLUGIN: Sources =
    sources! { "plugin/index.js" "plugin/page.js" "plugin/routes.js" "plugin/wake-ups.js" };
const APP: Sources = sources! {
    "app/bridge.js" "app/checks.js" "app/index.js" "app/runtime.js" "app/tasks.js" "app/user-environment.js"
};
const AT_THE_ROOT: Sources = sources! { "package.json" "skills/dsh-hanako/SKILL.md" };
const BROWSER: Sources = sources! {
    "browser/base.css" "browser/card.css" "browser/card.js" "browser/hana.js" "browser/self-check.js"
    "browser/shell.css" "browser/shell.js" "browser/shell-notes.js"
};
const BORROWED_BY_BROWSER: Sources = &[
    ("parts.css", include_str!("../../pages/shared/parts.css")),
    (
        "LICENSE.preact",
        include_str!("../../pages/vendor/LICENSE.preact"),
    ),
    (
        "LICENSE.htm",
        include_str!("../../pages/vendor/LICENSE.htm"),
    ),
];
const SETTINGS: &str = include_str!("../../adapters/hana/settings.json");
const ICON: &[u8] = include_bytes!("../../pages/login/icon.png");
/// How much of the sources' hash goes into the name of their folder.
const TAG_LENGTH: usize = 12;

#[derive(Default)]
pub struct Package(pub Vec<(String, Vec<u8>)>);

impl Package {
    /// For Hana 0.x, which finds tools and routes by their folders.
    pub fn plugin() -> anyhow::Result<Self> {
        let (mut package, code) = Self::with_code(PLUGIN);
        let mut manifest = manifest(include_str!("../../adapters/hana/plugin/manifest.json"))?;
        manifest["contributes"]["configuration"] = settings()?;
        package.add("manifest.json", format!("{manifest:#}"));
        package.add(
            "index.js",
            format!("export {{ default }} from \"./{code}/plugin/index.js\";\n"),
        );
        package.add(
            "routes/index.js",
            format!("export {{ default }} from \"../{code}/plugin/routes.js\";\n"),
        );
        for (tool, _) in SHARED.iter().filter(|(name, _)| name.starts_with("tools/")) {
            package.add(tool, format!("export * from \"../{code}/{tool}\";\n"));
        }
        Ok(package)
    }

    /// For Hana 1.x, which serves `ui/` itself.
    pub fn app() -> anyhow::Result<Self> {
        let (mut package, code) = Self::with_code(APP);
        let mut manifest = manifest(include_str!("../../adapters/hana/app/manifest.json"))?;
        manifest["contributes"]["settings"]["schema"] = settings()?;
        package.add("manifest.json", format!("{manifest:#}"));
        package.add(
            "index.js",
            format!("export {{ apply, default }} from \"./{code}/app/index.js\";\n"),
        );
        package.add(
            "runtime.js",
            format!("import \"./{code}/app/runtime.js\";\n"),
        );
        package.add("icon.png", ICON);
        package.add("ui/face.png", ICON);
        for page in ["card", "shell"] {
            package.add(&format!("ui/{page}.html"), app_page(page));
        }
        Ok(package)
    }

    /// Also returns the code's folder. Hana reloads a package's entry files, but what they import
    /// stays cached by path until Hana restarts, so each version has a folder of its own.
    fn with_code(own: Sources) -> (Self, String) {
        let sources = || SHARED.iter().chain(own);
        let all: String = sources().map(|(_, text)| *text).collect();
        let code = format!("code-{}", &secret::digest(all)[..TAG_LENGTH]);
        let mut package = Self::default();
        for (name, text) in sources() {
            package.add(&format!("{code}/{name}"), *text);
        }
        for (name, text) in BROWSER
            .iter()
            .chain(BORROWED_BY_BROWSER)
            .chain(pages::SHARED_SCRIPTS)
        {
            package.add(
                &format!("ui/{}", name.trim_start_matches("browser/")),
                *text,
            );
        }
        for (name, text) in AT_THE_ROOT {
            package.add(name, *text);
        }
        package.add("LICENSE", include_str!("../../LICENSE"));
        (package, code)
    }

    fn add(&mut self, name: &str, contents: impl Into<Vec<u8>>) {
        self.0.push((name.to_owned(), contents.into()));
    }
}

fn settings() -> serde_json::Result<Value> {
    Ok(json!({"properties": serde_json::from_str::<Value>(SETTINGS)?}))
}

/// Hana refuses a lower version than the one installed, and DSHana's reached 0.16. Ours is one
/// major version up.
fn manifest(source: &str) -> anyhow::Result<Value> {
    let mut version: semver::Version = env!("CARGO_PKG_VERSION").parse()?;
    version.major += 1;
    let mut manifest: Value = serde_json::from_str(source)?;
    manifest["version"] = version.to_string().into();
    Ok(manifest)
}

/// Nothing is inline, since Hana's policy for an App's pages is unknown.
fn app_page(name: &str) -> String {
    let sheets = ["parts", "base", name]
        .map(|sheet| format!("<link rel=\"stylesheet\" href=\"{sheet}.css\">"));
    format!(
        "<!doctype html><html><meta charset=\"utf-8\"><meta name=\"referrer\" content=\"no-referrer\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">{}\n\
         <script type=\"module\" src=\"{name}.js\"></script><body></body></html>\n",
        sheets.concat()
    )
}
