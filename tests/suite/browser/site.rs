//! A small web site on loopback.

use std::{
    collections::HashMap,
    future::pending,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use axum::{
    Form, Router,
    http::StatusCode,
    response::Html,
    routing::{get, post},
};
use tokio::{net::TcpListener, task::JoinHandle};

pub(super) struct Site {
    port: u16,
    server: JoinHandle<()>,
}

impl Site {
    /// Serves pages by path. In them, `OTHER` stands for this site under another origin.
    pub(super) async fn serve(pages: &[(&str, &str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let visits = Arc::new(AtomicU32::new(0));
        let counted = async move || {
            let page = format!("Visit {}", visits.fetch_add(1, Ordering::Relaxed));
            ([("cache-control", "max-age=3600")], Html(page))
        };
        let mut router = Router::new()
            .route("/counted", get(counted))
            .route("/echo", post(echo))
            .route("/slow", get(slow))
            .route("/never", get(pending::<()>))
            .route("/broken", get(async || (StatusCode::INTERNAL_SERVER_ERROR, Html("Sorry"))));
        for (path, body) in pages {
            let body = body.replace("OTHER", &format!("http://other.test:{port}"));
            router = router.route(path, get(Html(format!("<!doctype html>{body}"))));
        }
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { port, server }
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn echo(Form(fields): Form<HashMap<String, String>>) -> Html<String> {
    Html(fields.iter().map(|(name, value)| format!("<p>Got {name}={value}</p>")).collect())
}

async fn slow() -> &'static str {
    tokio::time::sleep(Duration::from_secs(1)).await;
    "The slow answer"
}
