//! What the gateway says to people, from the catalogues in `locales/`. Logs, and text for a model,
//! are in English and stay in the code.

use std::sync::{LazyLock, OnceLock};

use fluent_bundle::{FluentArgs, FluentResource, FluentValue, concurrent::FluentBundle};

use crate::model::Language;

/// A message by its id, with its variables as `name` or `name = value`.
macro_rules! t {
    ($id:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {
        $crate::text::messages::text($id, [$((stringify!($name), t!(@shown $name $(= $value)?))),*].into())
    };
    // The alternate form of an error has its causes too.
    (@shown $name:ident) => { format!("{:#}", $name) };
    (@shown $name:ident = $value:expr) => { format!("{:#}", $value) };
}

/// As `t!`, for what is stored or kept for later: a `Message`, which is worded when it is shown.
/// The ledger holds these ids and the names of their variables, so once released they stay.
macro_rules! message {
    ($id:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::model::Quote as _;
        $crate::model::Message::coded($id, vec![$((stringify!($name), message!(@quoted $name $(= $value)?))),*])
    }};
    (@quoted $name:ident) => { $name.to_message() };
    (@quoted $name:ident = $value:expr) => { $value.to_message() };
}

/// A folder for each language, with a Fluent file for each module.
#[derive(rust_embed::Embed)]
#[folder = "locales"]
struct Locales;

type Catalogue = FluentBundle<FluentResource>;
static ENGLISH: LazyLock<Catalogue> = LazyLock::new(|| catalogue(Language::En));
static CHINESE: LazyLock<Catalogue> = LazyLock::new(|| catalogue(Language::Zh));
static OF_PROCESS: OnceLock<Language> = OnceLock::new();

tokio::task_local! {
    static OF_REQUEST: Option<Language>;
}

/// The text of every file whose path starts with `prefix`.
fn source(prefix: &str) -> String {
    Locales::iter()
        .filter(|path| path.starts_with(prefix))
        .filter_map(|path| Locales::get(&path))
        .map(|file| String::from_utf8_lossy(&file.data).into_owned())
        .collect()
}

fn catalogue(language: Language) -> Catalogue {
    // The locale decides which plural rules apply.
    let locales = Vec::from_iter(language.as_str().parse().ok());
    let mut catalogue = Catalogue::new_concurrent(locales);
    // Its marks for right-to-left text would end up in terminals and JSON.
    catalogue.set_use_isolating(false);
    let resource = FluentResource::try_new(source(&format!("{language}/")))
        .unwrap_or_else(|(readable, _)| readable);
    catalogue.add_resource_overriding(resource);
    catalogue
}

/// The first call counts.
pub fn set_language(language: Language) {
    OF_PROCESS.get_or_init(|| language);
}

/// That of the request in hand, or else the process's.
pub fn language() -> Language {
    let of_request = OF_REQUEST.try_with(|language| *language).ok().flatten();
    of_request
        .or(OF_PROCESS.get().copied())
        .unwrap_or(Language::En)
}

pub fn in_language<T>(
    language: Option<Language>,
    work: impl Future<Output = T>,
) -> impl Future<Output = T> {
    OF_REQUEST.scope(language, work)
}

/// For work that goes to a task of its own.
pub fn in_this_language<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    in_language(Some(language()), work)
}

/// For work that does not wait.
pub fn with_language<T>(language: Language, work: impl FnOnce() -> T) -> T {
    OF_REQUEST.sync_scope(Some(language), work)
}

pub fn text(id: &str, variables: Vec<(&str, String)>) -> String {
    text_in(language(), id, variables).unwrap_or_else(|| id.to_owned())
}

pub fn text_in(language: Language, id: &str, variables: Vec<(&str, String)>) -> Option<String> {
    let catalogue = match language {
        Language::Zh => &CHINESE,
        Language::En => &ENGLISH,
    };
    let pattern = catalogue.get_message(id)?.value()?;
    let variables = variables
        .into_iter()
        .map(|(name, text)| (name, value_of(text)));
    let variables = FluentArgs::from_iter(variables);
    Some(
        catalogue
            .format_pattern(pattern, Some(&variables), &mut Vec::new())
            .into_owned(),
    )
}

/// Plural rules apply only to a number. Text counts as one only if it would be written back the same.
fn value_of(text: String) -> FluentValue<'static> {
    match text.parse::<u32>() {
        Ok(count) if count.to_string() == text => count.into(),
        _ => text.into(),
    }
}

/// The better liked of our languages in an `Accept-Language`; English if it names only others.
pub fn preferred_in(accepted: &str) -> Option<Language> {
    let offer = |offer: &str| {
        let (tag, weight) = offer
            .trim()
            .split_once(';')
            .unwrap_or((offer.trim(), "q=1"));
        let weight: f32 = weight.trim().strip_prefix("q=")?.parse().ok()?;
        let language =
            <Language as clap::ValueEnum>::from_str(tag.split('-').next()?, true).ok()?;
        (weight > 0.0).then_some((language, weight))
    };
    let best = accepted
        .rsplit(',')
        .filter_map(offer)
        .max_by(|one, other| one.1.total_cmp(&other.1));
    let fallback = (accepted.trim() != "*").then_some(Language::En);
    best.map(|(language, _)| language).or(fallback)
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    /// Each message's variables.
    fn entries(source: &str) -> BTreeMap<&str, BTreeSet<&str>> {
        assert!(FluentResource::try_new(source.to_owned()).is_ok());
        let mut entries = BTreeMap::<_, BTreeSet<_>>::new();
        let mut id = "";
        for line in source
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            if !line.starts_with(' ') {
                id = line.split(' ').next().unwrap();
                assert!(entries.insert(id, BTreeSet::new()).is_none(), "{id} twice");
            }
            let variables = line
                .split("{ $")
                .skip(1)
                .map(|rest| rest.split(' ').next().unwrap());
            entries.get_mut(id).unwrap().extend(variables);
        }
        entries
    }

    #[test]
    fn both_catalogues_have_every_message_that_is_used_and_no_other() {
        let english_source = source("en/");
        let english = entries(&english_source);
        // English `--help` is in the commands' doc comments.
        let chinese_source = source("zh/").replace(&source("zh/help.ftl"), "");
        assert_eq!(english, entries(&chinese_source));

        let mut code = include_str!("../../pages/login/login.html")
            .replace("{{", "(t!(\"")
            .replace("}}", "\"");
        for file in walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))
            .into_iter()
            .flatten()
        {
            if file.file_type().is_file() && file.file_name() != "messages.rs" {
                code += &std::fs::read_to_string(file.path()).unwrap();
            }
        }
        let code = code.replace("message!(", "t!(");
        let calls = code
            .match_indices("t!(")
            .filter(|(at, _)| !code.as_bytes()[at - 1].is_ascii_alphanumeric());
        let used: BTreeSet<_> = calls
            .map(|(at, _)| code[at..].split('"').nth(1).unwrap())
            .collect();
        let known: BTreeSet<_> = english.keys().copied().collect();
        assert_eq!(Vec::from_iter(used.symmetric_difference(&known)), [&""; 0]);
    }

    #[test]
    fn a_count_of_one_is_singular_and_other_text_is_left_alone() {
        let fetched = |packages| t!("install-packages-fetched", packages);
        assert_eq!(fetched("1"), "1 package fetched");
        for count in ["0", "2", "11", "4294967296", "01", "+1", "1.50"] {
            assert_eq!(fetched(count), format!("{count} packages fetched"));
        }
    }

    #[test]
    fn a_browsers_best_liked_language_is_taken() {
        use Language::{En, Zh};
        for (accepted, expected) in [
            ("zh-CN,zh;q=0.9,en;q=0.8", Some(Zh)),
            ("en-US,zh", Some(En)),
            ("ja, en;q=0.1, ZH-Hant;q=0.5", Some(Zh)),
            ("fr, zh;q=0", Some(En)),
            ("*", None),
        ] {
            assert_eq!(preferred_in(accepted), expected, "{accepted}");
        }
    }
}
