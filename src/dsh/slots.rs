//! The slots of dsh's page that `theme/slots.js` fills, and how to tell that a release has them.

use serde::Deserialize;

pub const SLOTS: [&str; 3] = [
    "conversation.chat.turnTail",
    "conversation.session.header.actions",
    "conversation.input.dock",
];

/// The injected script reaches the slots through this module.
const HOOKED_MODULE: &str = "@deepseek-ai/dsh-client-ui-conversation";

#[derive(Deserialize)]
struct Manifest {
    entries: Vec<Module>,
}

#[derive(Deserialize)]
struct Module {
    id: String,
    url: String,
}

/// The paths of the modules that an index names. Empty if it lacks the one that we hook.
pub fn module_paths(index: &str) -> Vec<String> {
    let manifest_in = |rest: &str| {
        let (_, json) = rest.split_once('=')?;
        let mut values = serde_json::Deserializer::from_str(json).into_iter::<Manifest>();
        values.next()?.ok()
    };
    let manifest = index.split("__DSH_BOOT__").skip(1).find_map(manifest_in);
    let modules = manifest.map_or(Vec::new(), |manifest| manifest.entries);
    if !modules.iter().any(|module| module.id == HOOKED_MODULE) {
        return Vec::new();
    }
    let path = |module: Module| format!("/{}", module.url.trim_start_matches(['.', '/']));
    modules.into_iter().map(path).collect()
}

/// A module that only fills a slot has its name as a value, and not as a key.
pub fn declares(module: &str, slot: &str) -> bool {
    let key = format!("\"{slot}\":");
    let mut values = module.split(&key).skip(1);
    values.any(|value| value.trim_start().starts_with('{'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slots_are_those_that_the_injected_script_fills() {
        let script = include_str!("../../theme/slots.js");
        assert_eq!(script.matches("\"conversation.").count(), SLOTS.len());
        assert!(SLOTS.iter().all(|slot| script.contains(slot)));
        assert!(script.contains(HOOKED_MODULE.trim_start_matches("@deepseek-ai/")));
    }

    #[test]
    fn filling_a_slot_does_not_declare_it() {
        assert!(declares(r#"children: {"a.b": { kind: "list" }}"#, "a.b"));
        assert!(!declares(r#"register({ name: "a.b" })"#, "a.b"));
    }

    #[test]
    fn modules_are_of_no_use_without_the_hooked_one() {
        let index = |id: &str| {
            let manifest = format!(r#"{{"entries":[{{"id":"{id}","url":"./plugins/a.js"}}]}}"#);
            format!("if (window.__DSH_BOOT__) a = 1; window.__DSH_BOOT__ = {manifest}</script>")
        };
        assert_eq!(module_paths(&index(HOOKED_MODULE)), ["/plugins/a.js"]);
        assert!(module_paths(&index("another")).is_empty());
    }
}
