//! Who is calling, and what they may do.

mod caller;
mod policy;
pub(crate) mod tokens;

pub(crate) use caller::{Caller, Credential};
pub(crate) use policy::{Peer, Policy, authenticate};
