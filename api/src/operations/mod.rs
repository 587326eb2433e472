//! The operation catalogue: each operation, beside its input and output.

pub mod context;
pub mod events;
pub mod listing;
pub mod people;
pub mod status;
pub mod tasks;
pub mod tokens;
pub mod upkeep;
pub mod webhooks;
pub mod work;
