//! Lenient in, plain out: reading input the way that models and people really write it.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Number, Value};

use crate::{ApiError, ErrorCode, limits, text::excerpt};

/// An input's JSON Schema, with no references.
pub fn schema_of<I: JsonSchema>() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    I::json_schema(&mut settings.into_generator()).to_value()
}

/// Rewrites `value` toward `schema`: `"65"` for a number, `"true"` for a flag, JSON inside a
/// string for a list or an object, one item for a list of them, and null for an absent field.
/// What cannot be read as meant is left for [`typed`] to refuse. The schema has no `$ref`.
pub fn coerce(value: &mut Value, schema: &Value) {
    if let Some(meant) = reinterpret(value, schema) {
        *value = meant;
    }
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            let Some(field_schema) = schema["properties"].get(name) else {
                return true;
            };
            coerce(field, field_schema);
            !field.is_null() || allows(field_schema, "null")
        }),
        Value::Array(items) if schema["items"].is_object() => {
            items.iter_mut().for_each(|item| coerce(item, &schema["items"]));
        }
        _ => {}
    }
}

fn reinterpret(value: &Value, schema: &Value) -> Option<Value> {
    match value {
        Value::String(text) if !allows(schema, "string") => match embedded(text) {
            Some(list @ Value::Array(_)) if allows(schema, "array") => Some(list),
            _ if allows(schema, "array") => {
                let is_one_item = !text.trim_start().starts_with('[');
                is_one_item.then(|| [value].into_iter().filter(|v| **v != "").cloned().collect())
            }
            Some(object @ Value::Object(_)) if allows(schema, "object") => Some(object),
            Some(Value::Number(number)) if allows(schema, "integer") => whole(&number),
            Some(number @ Value::Number(_)) if allows(schema, "number") => Some(number),
            _ if allows(schema, "boolean") => {
                text.trim().to_ascii_lowercase().parse().ok().map(Value::Bool)
            }
            _ => None,
        },
        Value::Number(number) if allows(schema, "integer") => whole(number),
        Value::Number(_) if allows(schema, "number") => None,
        Value::Number(_) if allows(schema, "array") => Some(Value::Array(vec![value.clone()])),
        // A fraction's spelling is gone by now, and text must come back as it was sent.
        Value::Number(number) if allows(schema, "string") && !number.is_f64() => {
            Some(number.to_string().into())
        }
        _ => None,
    }
}

/// `65.0` is 65.
fn whole(number: &Number) -> Option<Value> {
    if !number.is_f64() {
        return Some(number.clone().into());
    }
    let float = number.as_f64()?;
    (float.fract() == 0.0 && float.abs() < 9e15).then(|| (float as i64).into())
}

/// Whether the schema's `type` is or includes `kind`.
pub fn allows(schema: &Value, kind: &str) -> bool {
    match &schema["type"] {
        Value::Array(kinds) => kinds.iter().any(|allowed| allowed == kind),
        allowed => allowed == kind,
    }
}

/// Reads `value` as a `T`, or names the field at fault.
pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ApiError> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = error.path().to_string();
        let cause = error.inner().to_string();
        let missing = cause.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`'));
        let field = excerpt(&path, 200);
        let cause = excerpt(&cause, 600);
        match (missing, path.as_str()) {
            (Some(name), ".") => ApiError::invalid(name, "is required"),
            (Some(name), _) => ApiError::invalid(&format!("{field}.{name}"), "is required"),
            (None, ".") => ApiError::new(
                ErrorCode::InvalidInput,
                format!("The input must be a JSON object: {cause}."),
            ),
            (None, _) => ApiError::invalid(&field, format!("is not valid: {cause}")),
        }
    })
}

/// Refuses JSON text that nests too deeply or holds too many values, without parsing it.
/// Gives about how many it holds.
pub fn check_shape(json: &[u8], most_values: usize) -> Result<usize, ApiError> {
    let (mut depth, mut values, mut in_string) = (0_usize, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => _ = bytes.next(),
            b'[' | b'{' if !in_string => (depth, values) = (depth + 1, values + 1),
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            b',' if !in_string => values += 1,
            _ => continue,
        }
        let problem = if depth > limits::JSON_DEPTH {
            format!("The JSON nesting is over the limit of {}. Flatten it.", limits::JSON_DEPTH)
        } else if values > most_values {
            format!("The JSON is over the limit of {most_values} values. Send less at once.")
        } else {
            continue;
        };
        return Err(ApiError::new(ErrorCode::InvalidInput, problem));
    }
    Ok(values)
}

/// JSON inside a string. It has limits of its own, since those of the text around it cannot see it.
fn embedded(text: &str) -> Option<Value> {
    check_shape(text.as_bytes(), limits::FILES).ok()?;
    serde_json::from_str(text).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn coerced(mut value: Value, schema: Value) -> Value {
        coerce(&mut value, &schema);
        value
    }

    #[test]
    fn values_are_taken_as_meant() {
        let strings = json!({"type": "array", "items": {"type": "string"}});
        for (given, schema, meant) in [
            (json!("65"), json!({"type": "integer"}), json!(65)),
            (json!(65.0), json!({"type": "integer"}), json!(65)),
            (json!("0.5"), json!({"type": "number"}), json!(0.5)),
            (json!("True"), json!({"type": "boolean"}), json!(true)),
            (json!(7), json!({"type": "string"}), json!("7")),
            (json!("[\"a.rs\", 2]"), strings.clone(), json!(["a.rs", "2"])),
            (json!("a.rs"), strings.clone(), json!(["a.rs"])),
            (json!(""), strings, json!([])),
            (json!("{\"a\":1}"), json!({"type": "object"}), json!({"a": 1})),
        ] {
            assert_eq!(coerced(given, schema), meant);
        }
    }

    #[test]
    fn text_and_unclear_values_are_left_alone() {
        for (given, schema) in [
            (json!("65"), json!({"type": "string"})),
            (json!(65.5), json!({"type": "integer"})),
            (json!("[\"a.rs\""), json!({"type": "array"})),
            (json!("yes"), json!({"type": "boolean"})),
        ] {
            assert_eq!(coerced(given.clone(), schema), given);
        }
    }

    #[test]
    fn null_is_absent_unless_the_schema_gives_it_a_meaning() {
        let schema = json!({"type": "object", "properties": {
            "hold": {"type": "boolean"}, "runAt": {"type": ["string", "null"]},
        }});
        assert_eq!(coerced(json!({"hold": null, "runAt": null}), schema), json!({"runAt": null}));
    }

    #[test]
    fn a_shape_counts_only_what_is_outside_strings() {
        assert!(check_shape("[".repeat(64).as_bytes(), 99).is_ok());
        assert!(check_shape("[".repeat(65).as_bytes(), 99).is_err());
        assert!(check_shape(format!(r#""\"{}""#, "[,".repeat(99)).as_bytes(), 0).is_ok());
        assert_eq!(check_shape(br#"{"a":[1,2],"b":3}"#, 4).unwrap(), 4);
        assert!(check_shape(br#"{"a":[1,2],"b":3}"#, 3).is_err());
    }
}
