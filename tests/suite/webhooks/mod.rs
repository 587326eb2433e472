//! Webhooks, against endpoints on loopback.

mod backlog;
mod delivery;
mod failures;
mod management;
pub(crate) mod receiver;

use serde_json::{Value, json};

use self::receiver::Receiver;
use crate::support::{Server, eventually};

/// Adds a webhook for the receiver, and returns it with its secret.
pub(crate) async fn add(server: &Server, receiver: &Receiver, mut fields: Value) -> Value {
    fields["url"] = json!(receiver.url);
    let reply = server.admin().post("/api/webhooks", fields).await;
    assert_eq!(reply.status, 201, "{reply:?}");
    reply.ok()["webhook"].take()
}

/// Waits until the first webhook has this status and has made a try, and returns it.
pub(crate) async fn until_webhook(server: &Server, status: &str) -> Value {
    eventually(&format!("the webhook is {status}"), async || {
        let webhook = server.admin().get("/api/webhooks").await.ok()["webhooks"][0].take();
        Some(webhook).filter(|it| it["status"] == status && it["deliveries"][0].is_object())
    })
    .await
}

pub(crate) async fn create_tasks(server: &Server, count: usize) {
    let tasks = vec![json!({"title": "One of several"}); count];
    server.post("/api/tasks/batch", json!({"tasks": tasks})).await.ok();
}
