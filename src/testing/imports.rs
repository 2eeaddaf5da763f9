//! Holds the source to the module groups that `docs/architecture.md` lists.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// Such as `["ledger", "stored", "op"]`.
type ModulePath = Vec<String>;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each module's code, without its comments and tests.
fn sources() -> BTreeMap<ModulePath, String> {
    let src = Path::new(ROOT).join("src");
    let mut sources = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&src) {
        let file = entry.unwrap().into_path();
        if file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let stem = file.strip_prefix(&src).unwrap().with_extension("");
        let names = stem.iter().map(|name| name.to_string_lossy().into_owned());
        let module: ModulePath = names.filter(|name| name != "mod").collect();
        let is_test = module.iter().any(|name| name == "tests" || name == "fake");
        if is_test || ["lib", "main", "testing"].contains(&module[0].as_str()) {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        let code = lines.filter(|line| !line.trim_start().starts_with("//"));
        sources.insert(module, code.collect::<Vec<_>>().join("\n"));
    }
    sources
}

/// The paths in the path or the tree of paths that `code` begins with.
fn paths_at(code: &str) -> Vec<ModulePath> {
    let (mut paths, mut prefixes) = (Vec::new(), vec![String::new()]);
    let mut current = String::new();
    for letter in code.chars() {
        let whole = || format!("{}{current}", prefixes.last().unwrap());
        let is_in_tree = prefixes.len() > 1;
        if letter.is_alphanumeric() || "_:*".contains(letter) || letter == ' ' && is_in_tree {
            current.push(letter);
        } else if letter == '{' && current.ends_with("::") {
            prefixes.push(whole());
            current.clear();
        } else if letter != '\n' || !is_in_tree {
            if !current.trim().is_empty() {
                let first_word = |name: &str| name.split_whitespace().next().map(str::to_owned);
                paths.push(whole().split("::").filter_map(first_word).collect());
            }
            current.clear();
            if letter == '}' {
                prefixes.pop();
            }
            if prefixes.len() <= 1 {
                break;
            }
        }
    }
    paths
}

/// Every path into this crate that a module names, from the crate's root.
fn imports(module: &ModulePath, code: &str) -> Vec<ModulePath> {
    let starts = ["crate::", "super::", "self::"].map(|word| code.match_indices(word));
    let starts = starts.into_iter().flatten().map(|(at, _)| at);
    let written = starts
        // A macro's `$crate::` is used where the macro is called.
        .filter(|at| !code[..*at].ends_with("::") && !code[..*at].ends_with('$'))
        .flat_map(|at| paths_at(&code[at..]));
    let absolute = |path: ModulePath| {
        let mut absolute = module.clone();
        for name in path {
            match name.as_str() {
                "crate" => absolute.clear(),
                "super" => drop(absolute.pop()),
                "self" => {}
                _ => absolute.push(name),
            }
        }
        absolute
    };
    written.map(absolute).collect()
}

/// The module that defines what `path` names, behind any re-export by its parent.
fn home_of(path: &[String], imports: &BTreeMap<ModulePath, Vec<ModulePath>>) -> Option<ModulePath> {
    let mut prefixes = (1..=path.len()).rev().map(|length| &path[..length]);
    let module = prefixes.find(|prefix| imports.contains_key(*prefix))?;
    let is_reexport = |other: &&ModulePath| {
        other.starts_with(module)
            && other.len() > module.len() + 1
            && other.last() == path.get(module.len())
    };
    let reexport = imports[module].iter().find(is_reexport);
    match reexport.filter(|other| imports.contains_key(&other[..=module.len()])) {
        Some(original) => home_of(original, imports),
        None => Some(module.to_vec()),
    }
}

/// Pairs of a module and one that it uses.
fn dependencies() -> BTreeSet<(ModulePath, ModulePath)> {
    let imports: BTreeMap<_, _> = sources()
        .iter()
        .map(|(module, code)| (module.clone(), imports(module, code)))
        .collect();
    let mut dependencies = BTreeSet::new();
    for (module, paths) in &imports {
        let used = paths.iter().filter_map(|path| home_of(path, &imports));
        dependencies.extend(used.map(|used| (module.clone(), used)));
    }
    assert!(dependencies.len() > imports.len());
    dependencies
}

/// Each top-level module, with the position of its group in the document's table.
fn documented_groups() -> BTreeMap<String, usize> {
    let document = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = document
        .lines()
        .skip_while(|line| !line.starts_with("| Group |"));
    let (mut groups, mut position) = (BTreeMap::new(), 0);
    for row in table.skip(2).take_while(|line| line.starts_with('|')) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        position += usize::from(!cells[1].is_empty());
        for module in cells[2].split(", ") {
            groups.insert(module.trim_matches(['`', '/']).to_owned(), position);
        }
    }
    groups
}

#[test]
fn imports_are_read_from_trees_and_from_paths_in_code() {
    let code =
        "use crate::{\n    a::{self, B as C, d::{E}},\n    f_g::*,\n};\nsuper::super::h::run(1);";
    let module = ["x", "y", "z"].map(str::to_owned).to_vec();
    let found = imports(&module, code);
    let found: Vec<_> = found.iter().map(|path| path.join("::")).collect();
    assert_eq!(found, ["a", "a::B", "a::d::E", "f_g::*", "x::h::run"]);
}

#[test]
fn a_group_uses_only_itself_and_the_groups_above_it() {
    let groups = documented_groups();
    let modules: BTreeSet<_> = sources().into_keys().map(|path| path[0].clone()).collect();
    assert_eq!(modules, groups.keys().cloned().collect());

    let mut upward = dependencies();
    upward.retain(|(user, used)| groups[&used[0]] > groups[&user[0]]);
    assert!(upward.is_empty(), "{upward:?}");
}

/// A parent declares its children and they use what it defines, so those pairs are left out.
#[test]
fn no_two_files_import_each_other() {
    let dependencies = dependencies();
    let is_circle = |(user, used): &&(ModulePath, ModulePath)| {
        user < used
            && !used.starts_with(user)
            && dependencies.contains(&(used.clone(), user.clone()))
    };
    let circles: Vec<_> = dependencies.iter().filter(is_circle).collect();
    assert!(circles.is_empty(), "{circles:?}");
}

#[test]
fn the_rules_use_no_server_runtime_database_or_clock() {
    let mut rules = sources();
    rules.retain(|module, _| ["lifecycle", "tariff"].contains(&module[0].as_str()));
    assert!(!rules.is_empty());
    for (module, code) in rules {
        for word in ["axum", "tokio", "rusqlite", "::now", ".elapsed()"] {
            assert!(!code.contains(word), "{} uses {word}", module.join("::"));
        }
    }
}
