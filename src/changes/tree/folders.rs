//! The folders that a scan does not look into.

use std::{ffi::OsStr, path::Path};

use crate::{changes::ignore::Rules, git_control::is_dot_git, lifecycle::files::UnstoredKind};

/// Nothing but a tool's own folder has these names, so they need no rule that ignores them.
const DEPENDENCIES: [&str; 3] = ["node_modules", ".venv", "bower_components"];
const CACHES: [&str; 6] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".turbo",
    ".parcel-cache",
];
/// These count only where git ignores them.
const OUTPUT: [&str; 20] = [
    "target",
    "dist",
    "build",
    "out",
    "obj",
    "coverage",
    "venv",
    "vendor",
    "Pods",
    "DerivedData",
    ".build",
    ".cache",
    ".gradle",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".dart_tool",
    ".terraform",
    ".tox",
    ".pnpm-store",
];
/// Those of them that package managers fill.
const INSTALLED: [&str; 3] = ["venv", "vendor", "Pods"];
/// Those of them in which people keep results and keys too.
const OF_ANY_USE: [&str; 4] = ["target", "dist", "build", "out"];
/// Those that are a tool's only if they have one of these in them.
const KNOWN_BY: [(&str, &[&str]); 4] = [
    (
        "coverage",
        &[
            "lcov.info",
            "coverage-final.json",
            "clover.xml",
            "index.html",
            "tmp",
        ],
    ),
    ("obj", &["project.assets.json"]),
    ("vendor", &["autoload.php", "modules.txt", "bundle"]),
    (".terraform", &["providers"]),
];
/// By these files a Python environment and a cache say what they are, whatever their name.
const MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];
/// No real project is as deep, and each level holds a handle open.
pub const MAX_DEPTH: usize = 128;

/// Whether a change of the rules on ignoring can make a scan leave the folder out.
pub fn has_a_tools_name(name: &OsStr) -> bool {
    is_among(name, &DEPENDENCIES) || is_among(name, &CACHES) || is_among(name, &OUTPUT)
}

/// Of a folder that is left out.
pub fn holds_dependencies(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    is_among(name, &DEPENDENCIES) || is_among(name, &INSTALLED) || folder.join(MARKERS[0]).exists()
}

/// Whether a folder that is left out holds only what a tool makes again.
pub fn is_disposable(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    let has_any = |files: &[&str]| files.iter().any(|file| folder.join(file).exists());
    let is_by_name = match KNOWN_BY.iter().find(|(known, _)| name == *known) {
        Some((_, files)) => has_any(files),
        None => has_a_tools_name(name) && !is_among(name, &OF_ANY_USE),
    };
    is_by_name || has_any(&MARKERS)
}

fn is_among(name: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|it| name == *it)
}

/// Why the folder is left out, if it is.
pub fn left_out(
    folder: &Path,
    rules: &mut Rules,
    max_ignored_entries: usize,
) -> Option<UnstoredKind> {
    let name = folder.file_name()?;
    if is_dot_git(name) {
        return Some(UnstoredKind::Folder);
    }
    if is_among(name, &CACHES) && !rules.is_tracked(folder) {
        return Some(UnstoredKind::Cache);
    }
    if is_among(name, &DEPENDENCIES) && !rules.is_tracked(folder) {
        return Some(UnstoredKind::Remade);
    }
    if !rules.ignores(folder, true) {
        return None;
    }
    if is_among(name, &OUTPUT) || MARKERS.iter().any(|marker| folder.join(marker).exists()) {
        return Some(UnstoredKind::Remade);
    }
    let is_outermost = !rules.ignores(folder.parent()?, true);
    let is_a_tools = |it: &walkdir::DirEntry| {
        it.depth() > 0 && (has_a_tools_name(it.file_name()) || is_dot_git(it.file_name()))
    };
    let mut inside = walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_entry(|it| !is_a_tools(it));
    (is_outermost && inside.nth(max_ignored_entries + 1).is_some()).then_some(UnstoredKind::Folder)
}
