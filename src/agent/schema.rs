//! Tool schemas that every client takes.

use schemars::JsonSchema;
use serde_json::{Map, Value};

type Object = Map<String, Value>;

/// With no `$ref`, no union and one type for each field, which is all that some clients accept.
pub fn of<T: JsonSchema>() -> Value {
    let schema = schemars::schema_for!(T).to_value();
    let root = schema.as_object();
    root.map(|root| flatten(root, &schema["$defs"])).into()
}

fn flatten(schema: &Object, definitions: &Value) -> Object {
    let inner = |value: &Value| {
        value
            .as_object()
            .map(|object| flatten(object, definitions))
            .unwrap_or_default()
    };
    let mut flat = Object::new();
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("$defs" | "$schema" | "format" | "title", _) | ("default", Value::Null) => {}
            ("$ref", Value::String(path)) => {
                merge(
                    &mut flat,
                    inner(&definitions[path.rsplit('/').next().unwrap_or_default()]),
                );
            }
            ("anyOf" | "oneOf", Value::Array(choices)) => {
                for choice in choices.iter().filter(|choice| choice["type"] != "null") {
                    let mut choice = inner(choice);
                    choice.remove("description");
                    merge(&mut flat, choice);
                }
            }
            ("const", word) => drop(flat.insert("enum".into(), Value::Array(vec![word.clone()]))),
            ("type", Value::Array(types)) => {
                flat.extend(types.first().map(|first| (keyword.clone(), first.clone())))
            }
            ("items", items) => drop(flat.insert(keyword.clone(), inner(items).into())),
            ("properties", Value::Object(fields)) => {
                let fields: Object = fields
                    .iter()
                    .map(|(name, field)| (name.clone(), inner(field).into()))
                    .collect();
                flat.insert(keyword.clone(), fields.into());
            }
            _ => drop(flat.insert(keyword.clone(), value.clone())),
        }
    }
    flat
}

/// What `into` already says stands, and words of enums add up.
fn merge(into: &mut Object, from: Object) {
    for (keyword, value) in from {
        match (into.get_mut(&keyword), value) {
            (Some(Value::Array(words)), Value::Array(more)) => words.extend(more),
            (Some(_), _) => {}
            (None, value) => drop(into.insert(keyword, value)),
        }
    }
}
