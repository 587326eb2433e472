//! Keeping a reply short enough for a model to be shown it.
//!
//! Sizes are bytes of JSON, which no client's count of characters exceeds.

use profclaw_api::tools::REPLY_CHARS;
use serde::Serialize;
use serde_json::Value;

/// What a reply's data may take. The rest is for the envelope and for saying what was cut.
pub(crate) const BUDGET: usize = REPLY_CHARS - 3000;
/// An object with more fields than this is a map of users' names, not one of our records.
const RECORD_FIELDS: usize = 64;

/// A field that a reply holds only the start of.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Cut {
    /// A path such as `task.prompt`.
    field: String,
    /// The characters of a text that were kept. Any other value is read again from its start.
    offset: usize,
}

pub(crate) fn size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).expect("replies serialise").len()
}

/// Fits a value into [`BUDGET`]. Small fields stay whole, and large ones share what is left.
pub(crate) fn shorten(value: &mut Value) -> Vec<Cut> {
    let mut cuts = Vec::new();
    shrink(value, BUDGET, "", &mut cuts);
    cuts
}

fn shrink(value: &mut Value, budget: usize, path: &str, cuts: &mut Vec<Cut>) {
    if size(value) <= budget {
        return;
    }
    let mut room = budget.saturating_sub("[]".len());
    let mut offset = 0;
    match value {
        Value::String(text) => {
            text.truncate(start_within(text, room).len());
            offset = text.chars().count();
        }
        Value::Array(items) => items.truncate(count_within(items.iter(), room)),
        Value::Object(fields) => {
            let names: usize = fields.keys().map(|name| size(name) + ":,".len()).sum();
            if fields.len() <= RECORD_FIELDS && names < room / 2 && !path.ends_with("metadata") {
                room -= names;
                let mut fields: Vec<_> = fields.iter_mut().collect();
                fields.sort_by_cached_key(|(_, field)| size(field));
                let count = fields.len();
                for (index, (name, field)) in fields.into_iter().enumerate() {
                    let path =
                        if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                    shrink(field, room / (count - index), &path, cuts);
                    room = room.saturating_sub(size(field));
                }
                return;
            }
            let kept = count_within(fields.iter(), room);
            *fields = std::mem::take(fields).into_iter().take(kept).collect();
        }
        _ => return,
    }
    cuts.push(Cut { field: path.to_owned(), offset });
}

/// How many leading items fit in `room`, with their commas.
pub(crate) fn count_within(items: impl Iterator<Item = impl Serialize>, room: usize) -> usize {
    let mut used = 0;
    items
        .take_while(|item| {
            used += size(item) + 1;
            used <= room
        })
        .count()
}

/// The longest start of `text` that fits in `room` once it is escaped.
pub(crate) fn start_within(text: &str, room: usize) -> &str {
    let mut used = 0;
    let overflow = text.char_indices().find(|(_, character)| {
        used += match character {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..='\x1f' => 6,
            other => other.len_utf8(),
        };
        used > room
    });
    overflow.map_or(text, |(end, _)| &text[..end])
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::*;

    #[test]
    fn every_shape_of_large_value_fits_and_spares_the_small_fields() {
        let wide: Map<_, _> = (0..9000).map(|n| (format!("key{n}"), json!(n))).collect();
        for (name, large) in [
            ("prompt", json!("é\"\u{1}🦀".repeat(50_000))),
            ("paths", json!(vec!["src/a.rs"; 10_000])),
            ("notes", json!([{"text": "x".repeat(100_000)}])),
            ("refs", json!(wide)),
            ("refs", json!({"k".repeat(100_000): 1})),
            ("metadata", json!({"a.b": {"c": "x".repeat(100_000)}})),
        ] {
            let mut value = json!({"task": {name: large, "id": "task_01"}, "count": 1});
            let cuts = shorten(&mut value);
            assert!(size(&value) <= BUDGET, "{name}");
            assert_eq!((&value["task"]["id"], &value["count"]), (&json!("task_01"), &json!(1)));
            let offset = value["task"][name].as_str().map_or(0, |text| text.chars().count());
            assert_eq!(cuts, [Cut { field: format!("task.{name}"), offset }]);
        }
    }

    #[test]
    fn large_fields_share_the_room() {
        let mut value = json!({"a": "x".repeat(1 << 20), "b": "y".repeat(30_000)});
        assert_eq!(shorten(&mut value).len(), 2);
        assert!(size(&value["a"]).abs_diff(size(&value["b"])) <= 1);
        assert!(size(&value) > BUDGET - 10);
    }
}
