use profclaw_api::Operation;

use crate::access::Caller;

/// A request for an operation: authenticated, allowed by role, parsed and within limits.
pub(crate) struct Call<O: Operation> {
    pub(crate) caller: Caller,
    pub(crate) target: O::Target,
    pub(crate) input: O::Input,
    /// The `Idempotency-Key`, on an operation that takes one.
    pub(crate) key: Option<String>,
}
