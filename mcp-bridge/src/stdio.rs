//! Serving on standard input and output until the input ends or a signal comes.

use std::{error::Error, io, pin::pin, task::Poll, time::Duration};

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use profclaw_api::surrogates::LineMender;
use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio_util::{
    bytes::Bytes,
    io::{ReaderStream, StreamReader},
};

use crate::handler::Handler;

/// How long calls that were sent before the end of input may delay the release of tasks.
const LAST_CALLS: Duration = Duration::from_millis(250);

pub(crate) async fn serve(handler: Handler) -> Result<(), Box<dyn Error>> {
    let stop = stop_signal()?;
    let outcome = tokio::select! {
        outcome = until_input_ends(&handler) => outcome,
        () = stop => Ok(()),
    };
    handler.shut_down().await;
    outcome
}

async fn until_input_ends(handler: &Handler) -> Result<(), Box<dyn Error>> {
    // rmcp drains for up to five seconds before it reports the end of input, so watch for it here.
    let closing = handler.closing.clone();
    let end = stream::poll_fn(move |_| {
        closing.cancel();
        Poll::Ready(None)
    });
    let mut mender = LineMender::default();
    let chunks = ReaderStream::new(tokio::io::stdin());
    let chunks = chunks.map_ok(move |chunk| Bytes::from(mender.push(&chunk)));
    let input = StreamReader::new(chunks.chain(end));
    let service = match handler.clone().serve((input, tokio::io::stdout())).await {
        Ok(service) => service,
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(error) => return Err(error.into()),
    };
    let mut drained = pin!(service.waiting().map(drop));
    let overdue = handler.closing.cancelled().then(|()| tokio::time::sleep(LAST_CALLS));
    tokio::select! {
        () = &mut drained => {}
        () = overdue => {
            tokio::join!(handler.shut_down(), drained);
        }
    }
    Ok(())
}

/// The handlers stay installed, so a second signal does not cut the shutdown short.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(tokio::signal::ctrl_c().map(drop))
}
