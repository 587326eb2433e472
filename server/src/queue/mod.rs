//! The queue's operations: each loads tasks, puts them through the rules, and saves the outcome.
//!
//! An operation is an async function over a transaction. It is safe to run again, and has no
//! effect outside the transaction before the commit.

mod candidates;
pub(crate) mod claim;
pub(crate) mod commit;
pub(crate) mod context;
pub(crate) mod control;
pub(crate) mod create;
pub(crate) mod events;
mod graph;
mod held_paths;
pub(crate) mod idempotency;
mod indexes;
pub(crate) mod list;
mod matches;
pub(crate) mod pruning;
pub(crate) mod questions;
pub(crate) mod records;
pub(crate) mod report;
pub(crate) mod search;
pub(crate) mod status;
pub(crate) mod sweep;
pub(crate) mod transfer;
pub(crate) mod visibility;

/// A page ends early once it holds this much text.
const PAGE_BYTES: usize = 8 << 20;
