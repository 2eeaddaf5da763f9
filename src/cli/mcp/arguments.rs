//! Arguments as clients really send them.

use serde_json::{Map, Value};

type Object = Map<String, Value>;

/// Reads `"true"` and `"600"` as the schema means them, and an empty optional field as absent.
pub fn coerce(arguments: &mut Object, schema: &Object) {
    let is_required = |name: &str| {
        schema
            .get("required")
            .and_then(Value::as_array)
            .is_some_and(|names| names.iter().any(|required| required == name))
    };
    arguments.retain(|name, value| is_required(name) || !(value.is_null() || value == ""));
    for (name, value) in arguments {
        let wanted = schema
            .get("properties")
            .and_then(|fields| fields[name]["type"].as_str());
        let meant = match (wanted, &*value) {
            (Some("boolean"), Value::String(text)) => {
                text.trim().to_lowercase().parse().ok().map(Value::Bool)
            }
            (Some("number" | "integer"), Value::String(text)) => {
                text.trim().parse().ok().map(Value::Number)
            }
            (Some("array"), Value::String(text)) => Some(
                serde_json::from_str(text)
                    .map_or_else(|_| vec![value.clone()].into(), Value::Array),
            ),
            (Some("string"), Value::Number(number)) => Some(number.to_string().into()),
            _ => None,
        };
        if let Some(meant) = meant {
            *value = meant;
        }
    }
}
