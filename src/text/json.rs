//! Sizes up JSON before it is parsed.

/// A parsed value takes up to a hundred times the two bytes of its text, so a limit on bytes alone
/// does not bound memory.
pub const MAX_VALUES: usize = 100_000;

/// Whether the arrays and objects of `json` have more than [`MAX_VALUES`] members together.
pub fn has_too_many_values(json: &str) -> bool {
    json.len() > MAX_VALUES && count_members(json) > MAX_VALUES
}

/// An empty array or object counts as having one. This allocates nothing.
fn count_members(json: &str) -> usize {
    let (mut count, mut is_in_string, mut is_escaped) = (0, false, false);
    for byte in json.bytes() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = is_in_string,
            b'"' => is_in_string = !is_in_string,
            b'[' | b'{' | b',' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};
    use serde_json::Value;

    use super::*;

    const TRICKY_TEXT: &str = r#"[\\",\[\]{}:a字\n]{0,8}"#;

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            any::<i64>().prop_map(Value::from),
            TRICKY_TEXT.prop_map(Value::from),
        ];
        leaf.prop_recursive(4, 64, 6, |inner| {
            prop_oneof![
                vec(inner.clone(), 0..6).prop_map(Value::from),
                vec((TRICKY_TEXT, inner), 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    fn members(value: &Value) -> usize {
        let children: Vec<_> = match value {
            Value::Array(items) => items.iter().collect(),
            Value::Object(fields) => fields.values().collect(),
            _ => return 0,
        };
        children.len().max(1) + children.into_iter().map(members).sum::<usize>()
    }

    proptest! {
        #[test]
        fn members_are_counted_whatever_the_strings_hold(value in any_json()) {
            prop_assert_eq!(count_members(&value.to_string()), members(&value));
        }
    }
}
