//! How far behind the log the webhooks are. A disabled one does not count.

use crate::{error::Result, queue::events, store::Tx};

/// Events after this `seq` may yet be sent, and so must not be pruned. `None` with no webhooks.
pub(crate) async fn oldest_cursor(tx: &mut Tx) -> Result<Option<i64>> {
    tx.value("SELECT min(seq) FROM webhooks WHERE disabled = 0", &[]).await
}

/// How many events the slowest webhook has yet to send or pass over.
pub(crate) async fn lag(tx: &mut Tx) -> Result<i64> {
    let Some(oldest) = oldest_cursor(tx).await? else { return Ok(0) };
    Ok((events::last_seq(tx).await? - oldest).max(0))
}
