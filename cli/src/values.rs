//! Parsers for the values that flags take.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use profclaw_api::text::{from_wire_name, wire_name};
use serde::{Serialize, de::DeserializeOwned};

/// One of an enum's wire names, which help and completions then list.
pub(crate) fn one_of<T>(variants: &[T]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: Serialize + DeserializeOwned + Clone + Send + Sync + 'static,
{
    let names = variants.iter().map(|variant| {
        // clap keeps names for the life of the program.
        let name: &'static str = wire_name(variant).leak();
        PossibleValue::new(name).alias(&*name.replace('_', "-").leak())
    });
    PossibleValuesParser::new(names)
        .try_map(|name| from_wire_name(&name.to_lowercase().replace('-', "_")))
}
