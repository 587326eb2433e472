//! The event log as server-sent events.

use std::{convert::Infallible, fmt::Write, sync::Arc, time::Duration};

use axum::{
    body::Body,
    http::{header, request::Parts},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use profclaw_api::{ApiError, ErrorCode, event::Event, operations::events::StreamEvents};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout_at},
};

use crate::{access::tokens, app::App, call::Call, error::Result, queue::events};

/// Proxies close a connection that stays silent for long.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// A stream checks its token before it sends, but no more often than this.
const TOKEN_CHECK: Duration = Duration::from_secs(1);
const MOST_STREAMS: usize = 4096;

/// Bounds the open streams, each of which does some work for every commit.
pub(crate) struct StreamSlots(Arc<Semaphore>);

impl Default for StreamSlots {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MOST_STREAMS)))
    }
}

impl StreamSlots {
    /// Keep the slot for as long as the stream lasts.
    pub(crate) fn take(&self) -> Result<OwnedSemaphorePermit, ApiError> {
        self.0.clone().try_acquire_owned().map_err(|_| {
            let message = format!("{MOST_STREAMS} event streams are open already. Close some.");
            ApiError::new(ErrorCode::Overloaded, message)
        })
    }

    pub(crate) fn open(&self) -> i64 {
        (MOST_STREAMS - self.0.available_permits()) as i64
    }
}

struct Follower {
    app: Arc<App>,
    call: Call<StreamEvents>,
    cursor: i64,
    token_checked: Option<Instant>,
    _slot: OwnedSemaphorePermit,
}

pub(super) async fn open(
    app: Arc<App>,
    call: Call<StreamEvents>,
    request: Parts,
) -> Result<Response> {
    let resumed = request.headers.get("last-event-id").map(|value| {
        let seq = value.to_str().ok().and_then(|text| text.trim().parse().ok());
        seq.ok_or_else(|| ApiError::invalid("Last-Event-ID", "must be the seq of an event"))
    });
    let after = resumed.transpose()?.or(call.input.after);
    let _slot = app.streams.take()?;
    let cursor = app.store.read(Arc::new(after), events::starting_point).await?;

    let follower = Follower { app, call, cursor, token_checked: None, _slot };
    // On any failure the stream ends, and the reader's next connection is told the reason.
    let messages = stream::unfold(follower, |mut follower| async move {
        follower.next_messages().await.ok().map(|messages| (messages, follower))
    });
    let opening = stream::iter([format!("retry: 1000\n{}", bookmark(cursor))]);
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-store"),
        (header::HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    let body = Body::from_stream(opening.chain(messages).map(Ok::<_, Infallible>));
    Ok((headers, body).into_response())
}

/// A message with no data raises no event, but moves the reader's `Last-Event-ID`.
fn bookmark(cursor: i64) -> String {
    format!("id: {cursor}\n\n")
}

impl Follower {
    async fn next_messages(&mut self) -> Result<String> {
        let silence_ends = Instant::now() + KEEP_ALIVE;
        let mut messages = String::new();
        while messages.is_empty() {
            let more = timeout_at(silence_ends, events::follow(&self.app, self.cursor));
            let Ok(page) = self.app.unless_stopping(more).await? else {
                messages = bookmark(self.cursor);
                break;
            };
            for event in page? {
                self.cursor = event.seq;
                if self.wants(&event) {
                    let json = serde_json::to_string(&*event).expect("events serialise");
                    _ = write!(messages, "id: {}\ndata: {json}\n\n", event.seq);
                }
            }
        }
        if self.token_checked.is_none_or(|time| time.elapsed() >= TOKEN_CHECK) {
            tokens::confirm(&self.app, &self.call.caller).await?;
            self.token_checked = Some(Instant::now());
        }
        Ok(messages)
    }

    fn wants(&self, event: &Event) -> bool {
        let Call { caller, input, .. } = &self.call;
        caller.project_filter(input.project.as_deref()).is_none_or(|name| name == event.project)
            && input.task_id.is_none_or(|id| id == event.task_id)
    }
}
