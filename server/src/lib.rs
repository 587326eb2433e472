//! The profClaw server: the queue's rules, its store, and the HTTP API.
//!
//! The Rust items here are internal to profClaw and change without notice.

mod access;
mod app;
mod board;
mod call;
mod clients;
mod config;
mod error;
mod http;
mod hub;
mod lifecycle;
mod logging;
mod metrics;
mod outbound;
mod queue;
mod serve;
mod store;
mod wakeups;
mod webhooks;

pub use config::ServeArgs;
pub use serve::serve;
