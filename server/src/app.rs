use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::{
    access::Policy,
    error::{Error, Result},
    http::{BodyBudget, StreamSlots},
    hub::Hub,
    queue::events::Feed,
    store::Store,
    wakeups::Wakeups,
};

/// What every request and background loop shares.
pub(crate) struct App {
    pub(crate) store: Store,
    pub(crate) wakeups: Arc<Wakeups>,
    pub(crate) feed: Feed,
    pub(crate) policy: Policy,
    pub(crate) bodies: BodyBudget,
    pub(crate) streams: StreamSlots,
    pub(crate) hub: Hub,
    /// Cancelled when the server begins to shut down.
    pub(crate) stopping: CancellationToken,
}

impl App {
    /// Waits for something, unless that would hold up a shutdown.
    pub(crate) async fn unless_stopping<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        self.stopping.run_until_cancelled(wait).await.ok_or_else(Error::shutting_down)
    }
}
