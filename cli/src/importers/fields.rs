//! A JSON object whose values are still source text, since the ids `31.1` and `31.10` differ.

use std::fmt;

use profclaw_api::{ApiError, text::excerpt};
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value, value::RawValue};

use super::{cause, refusal};

/// Fields are taken out as they are understood, and the rest become metadata.
pub(super) struct Fields<'a> {
    file: &'a str,
    object: &'a RawValue,
    pub(super) entries: Vec<(String, &'a RawValue)>,
}

/// The line on which `part`, a slice of `file`, begins. It reads the file, so it is for errors.
pub(super) fn line_of(file: &str, part: &str) -> usize {
    let offset = part.as_ptr().addr().saturating_sub(file.as_ptr().addr());
    file.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

/// A word in lower case, without what people put between its parts: `inprogress`.
pub(super) fn plain(word: &str) -> String {
    letters(word).collect()
}

fn letters(word: &str) -> impl Iterator<Item = char> {
    word.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase())
}

impl<'a> Fields<'a> {
    pub(super) fn of(file: &'a str, object: &'a RawValue) -> Result<Self, ApiError> {
        match serde_json::from_str(object.get()) {
            Ok(Entries(entries)) => Ok(Self { file, object, entries }),
            Err(error) => Err(refusal(line_of(file, object.get()), cause(&error))),
        }
    }

    /// The fields of an object within this one.
    pub(super) fn inner(&self, object: &'a RawValue) -> Result<Self, ApiError> {
        Self::of(self.file, object)
    }

    pub(super) fn refuse(&self, problem: &str) -> ApiError {
        refusal(line_of(self.file, self.object.get()), problem)
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.entries.iter().position(|(key, _)| letters(key).eq(letters(name)))
    }

    /// A field that stays among the rest. Null is absent.
    pub(super) fn peek(&self, name: &str) -> Option<&'a RawValue> {
        self.position(name).map(|at| self.entries[at].1).filter(|value| value.get() != "null")
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.peek(name).is_some()
    }

    pub(super) fn take(&mut self, name: &str) -> Option<&'a RawValue> {
        let value = self.peek(name);
        self.position(name).map(|at| self.entries.remove(at)).and(value)
    }

    fn parse<T: Deserialize<'a>>(&self, name: &str, value: &'a RawValue) -> Result<T, ApiError> {
        serde_json::from_str(value.get()).map_err(|error| {
            let problem = format!("`{}` is not valid: {}", excerpt(name, 60), cause(&error));
            refusal(line_of(self.file, value.get()), problem)
        })
    }

    /// A string, or a number as it was written, less a fraction of `.0`. Blank is absent.
    pub(super) fn scalar(
        &self,
        name: &str,
        value: &'a RawValue,
    ) -> Result<Option<String>, ApiError> {
        let source = value.get();
        if source.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            return Ok(Some(source.strip_suffix(".0").unwrap_or(source).to_owned()));
        }
        Ok(self.parse::<Option<String>>(name, value)?.filter(|text| !text.trim().is_empty()))
    }

    pub(super) fn text(&mut self, name: &str) -> Result<Option<String>, ApiError> {
        self.take(name).map_or(Ok(None), |value| self.scalar(name, value))
    }

    /// Text whose surrounding spaces mean nothing, such as an id or a status.
    pub(super) fn word(&mut self, name: &str) -> Result<Option<String>, ApiError> {
        Ok(self.text(name)?.map(|text| text.trim().to_owned()))
    }

    pub(super) fn list(&mut self, name: &str) -> Result<Vec<&'a RawValue>, ApiError> {
        self.take(name).map_or(Ok(Vec::new()), |value| self.parse(name, value))
    }

    pub(super) fn words(&mut self, name: &str) -> Result<Vec<String>, ApiError> {
        let mut words = Vec::new();
        for item in self.list(name)? {
            words.extend(self.scalar(name, item)?.map(|text| text.trim().to_owned()));
        }
        Ok(words)
    }

    /// Those of the named texts that are present, each under its heading.
    pub(super) fn sections(&mut self, parts: &[(&str, &str)]) -> Result<Option<String>, ApiError> {
        let mut sections = Vec::new();
        for (name, heading) in parts {
            sections.extend(self.text(name)?.map(|text| format!("{heading}{text}")));
        }
        Ok((!sections.is_empty()).then(|| sections.join("\n\n")))
    }

    pub(super) fn into_metadata(self) -> Result<Map<String, Value>, ApiError> {
        let present = self.entries.iter().filter(|(_, value)| value.get() != "null");
        present.map(|(name, value)| Ok((name.clone(), self.parse(name, value)?))).collect()
    }
}

struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'de> de::Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
