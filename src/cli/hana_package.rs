//! The files of the Hana plugin and of the Hana App, but for the binary and npm.

use rust_embed::Embed;
use serde_json::{Map, Value, json};

use crate::{
    agent,
    api::pages::{PageFiles, SHARED_FOLDERS},
    model::secret,
};

#[derive(Embed)]
#[folder = "adapters/hana"]
struct AdapterFiles;

/// The code that the plugin and the App both have.
const SHARED_CODE: [&str; 4] = ["lib/", "machine/", "routes/", "tools/"];
const SETTINGS: &str = include_str!("../../adapters/hana/settings.json");
const ICON: &[u8] = include_bytes!("../../pages/login/icon.png");
/// How much of the sources' hash goes into the name of their folder.
const TAG_LENGTH: usize = 12;

#[derive(Default)]
pub struct Package(pub Vec<(String, Vec<u8>)>);

impl Package {
    /// For Hana 0.x, which finds tools and routes by their folders.
    pub fn plugin() -> anyhow::Result<Self> {
        let (mut package, code) = Self::with_code("plugin/")?;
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
        for (tool, _) in files_in::<AdapterFiles>("tools/") {
            package.add(&tool, format!("export * from \"../{code}/{tool}\";\n"));
        }
        Ok(package)
    }

    /// For Hana 1.x, which serves `ui/` itself.
    pub fn app() -> anyhow::Result<Self> {
        let (mut package, code) = Self::with_code("app/")?;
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
    fn with_code(own_folder: &str) -> anyhow::Result<(Self, String)> {
        let folders = SHARED_CODE.into_iter().chain([own_folder]);
        let mut sources: Vec<_> = folders.flat_map(files_in::<AdapterFiles>).collect();
        sources.push(("lib/definitions.js".to_owned(), tool_definitions()?.into()));
        let all: Vec<u8> = sources
            .iter()
            .flat_map(|(_, bytes)| bytes)
            .copied()
            .collect();
        let code = format!("code-{}", &secret::digest(all)[..TAG_LENGTH]);
        let mut package = Self::default();
        for (path, bytes) in sources {
            package.add(&format!("{code}/{path}"), bytes);
        }
        let borrowed = SHARED_FOLDERS.into_iter().flat_map(files_in::<PageFiles>);
        for (path, bytes) in files_in::<AdapterFiles>("browser/").chain(borrowed) {
            let name = path.rsplit('/').next().unwrap_or_default();
            package.add(&format!("ui/{name}"), bytes);
        }
        package.0.extend(files_in::<AdapterFiles>("skills/"));
        package.add(
            "package.json",
            include_str!("../../adapters/hana/package.json"),
        );
        package.add("LICENSE", include_str!("../../LICENSE"));
        Ok((package, code))
    }

    fn add(&mut self, name: &str, contents: impl Into<Vec<u8>>) {
        self.0.push((name.to_owned(), contents.into()));
    }
}

/// Paths and contents, without what only a type checker reads, what an editor leaves behind, and
/// the manifests, which are completed first.
fn files_in<Files: Embed>(folder: &str) -> impl Iterator<Item = (String, Vec<u8>)> {
    let is_left_out = |path: &str| {
        let endings = [".d.ts", "~", "/manifest.json"];
        path.contains("/.") || endings.iter().any(|ending| path.ends_with(ending))
    };
    Files::iter()
        .filter(move |path| path.starts_with(folder) && !is_left_out(path))
        .filter_map(|path| Some((path.to_string(), Files::get(&path)?.data.into_owned())))
}

/// A module with each tool under its name. Hana loads its tools before a gateway is running.
fn tool_definitions() -> serde_json::Result<String> {
    let mut definitions = Map::new();
    for tool in agent::tools::offered_to(agent::Client::Hana) {
        let definition = json!({
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.input_schema,
        });
        definitions.insert(tool.name.to_owned(), definition);
    }
    let definitions = serde_json::to_string_pretty(&definitions)?;
    Ok(format!("export const TOOLS = {definitions};\n"))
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
    let sheets = ["parts", "review", "base", name]
        .map(|sheet| format!("<link rel=\"stylesheet\" href=\"{sheet}.css\">"));
    format!(
        "<!doctype html><html><meta charset=\"utf-8\"><meta name=\"referrer\" content=\"no-referrer\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">{}\n\
         <script type=\"module\" src=\"{name}.js\"></script><body></body></html>\n",
        sheets.concat()
    )
}
