use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri, header},
    response::IntoResponse,
};
use serde::Serialize;
use serde_json::Value;
use tokio::{net::TcpListener, task::JoinHandle};

use crate::support::eventually;

/// The part of every receiver's URL that only an admin may see.
pub(crate) const SECRET_PATH: &str = "/hook/path-is-secret";

/// An endpoint that keeps every request, and answers as it was last told to.
pub(crate) struct Receiver {
    pub(crate) url: String,
    state: Arc<Mutex<(Answer, Vec<Received>)>>,
    server: JoinHandle<()>,
}

#[derive(Clone)]
pub(crate) enum Answer {
    /// With a body that repeats the path, as many frameworks' errors do.
    Status(u16),
    Redirect(String),
    RetryAfter(u32),
    Never,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Received {
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: String,
}

impl Received {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub(crate) fn id(&self) -> &str {
        &self.headers["webhook-id"]
    }
}

impl Receiver {
    pub(crate) async fn start(answer: Answer) -> Self {
        let state = Arc::new(Mutex::new((answer, Vec::new())));
        let shared = state.clone();
        let receive = async move |uri: Uri, headers: HeaderMap, body: String| {
            let headers =
                headers.iter().map(|(name, it)| (name.to_string(), it.to_str().unwrap().into()));
            let received = Received { headers: headers.collect(), body };
            let answer = {
                let mut state = shared.lock().unwrap();
                state.1.push(received);
                state.0.clone()
            };
            match answer {
                Answer::Status(code) => {
                    (StatusCode::from_u16(code).unwrap(), format!("POST {uri}")).into_response()
                }
                Answer::Redirect(url) => {
                    (StatusCode::TEMPORARY_REDIRECT, [(header::LOCATION, url)]).into_response()
                }
                Answer::RetryAfter(seconds) => {
                    let headers = [(header::RETRY_AFTER, seconds.to_string())];
                    (StatusCode::TOO_MANY_REQUESTS, headers).into_response()
                }
                Answer::Never => std::future::pending().await,
            }
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}{SECRET_PATH}", listener.local_addr().unwrap());
        let router = Router::new().fallback(receive);
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, state, server }
    }

    pub(crate) async fn healthy() -> Self {
        Self::start(Answer::Status(204)).await
    }

    /// Changes the answer, and takes the requests that got the old one.
    pub(crate) fn switch_to(&self, answer: Answer) -> Vec<Received> {
        std::mem::replace(&mut *self.state.lock().unwrap(), (answer, Vec::new())).1
    }

    pub(crate) fn received(&self) -> Vec<Received> {
        self.state.lock().unwrap().1.clone()
    }

    /// Waits for at least this many requests, and returns all.
    pub(crate) async fn until(&self, count: usize) -> Vec<Received> {
        eventually(&format!("{count} requests have come"), async || {
            Some(self.received()).filter(|all| all.len() >= count)
        })
        .await
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.server.abort();
    }
}
