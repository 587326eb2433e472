//! Who may manage and see webhooks, and the commands for it.

use serde_json::json;

use super::{
    add, create_tasks,
    receiver::{Answer, Receiver, SECRET_PATH},
    until_webhook,
};
use crate::support::{Server, eventually};

#[tokio::test]
async fn only_an_admin_chooses_an_address_to_call() {
    let (server, receiver) = (Server::start().await, Receiver::healthy().await);
    add(&server, &receiver, json!({})).await;
    let operator = server.with_token(&server.token("operator", None).await);
    for (caller, status, code) in [(&*server, 401, "unauthorized"), (&operator, 403, "forbidden")] {
        caller.post("/api/webhooks", json!({"url": receiver.url})).await.refused(status, code);
        caller.post("/api/webhooks/1/test", json!({})).await.refused(status, code);
        caller.delete("/api/webhooks/1").await.refused(status, code);
    }
    assert!(receiver.received().is_empty());
}

#[tokio::test]
async fn the_secret_is_shown_once_and_the_whole_url_to_an_admin_alone() {
    let (server, mut receiver) =
        (Server::start().await, Receiver::start(Answer::Status(404)).await);
    let secret = add(&server, &receiver, json!({})).await["secret"].take();
    // The receiver speaks no TLS, so this one fails inside the HTTP client.
    receiver.url = receiver.url.replace("http://", "https://me:login-is-secret@");
    add(&server, &receiver, json!({})).await;
    create_tasks(&server, 1).await;
    let log = eventually("both failures are logged", async || {
        Some(server.log()).filter(|log| log.matches("will be tried again").count() == 2)
    })
    .await;

    let whole = until_webhook(&server, "failing").await;
    assert!(whole["url"].as_str().unwrap().ends_with(SECRET_PATH));
    assert_eq!(whole["deliveries"][0]["response"], format!("POST {SECRET_PATH}"));
    let public = server.get("/api/webhooks").await.ok();
    assert_eq!(public["webhooks"][0]["deliveries"][0]["error"], "answered 404 Not Found");
    let shown = format!("{log}{public}");
    assert!(!shown.contains("is-secret"), "{shown}");
    assert!(!format!("{shown}{whole}").contains(secret.as_str().unwrap()));
}

#[tokio::test]
async fn a_bound_token_sees_only_its_projects_webhooks() {
    let (server, receiver) = (Server::start().await, Receiver::healthy().await);
    for project in [None, Some("blog"), Some("shop")] {
        add(&server, &receiver, json!({"project": project})).await;
    }
    let viewer = server.with_token(&server.token("viewer", Some("shop")).await);
    let seen = viewer.get("/api/webhooks").await.ok()["webhooks"].take();
    assert_eq!((seen.as_array().unwrap().len(), &seen[0]["project"]), (1, &json!("shop")));
}

#[tokio::test]
async fn bad_input_is_refused_by_name() {
    let (server, receiver) = (Server::start().await, Receiver::healthy().await);
    let (admin, url) = (server.admin(), &receiver.url);
    for (body, field) in [
        (json!({}), "url"),
        (json!({"url": url.replace("http://", "")}), "url"),
        (json!({"url": url.replace("http:", "ftp:")}), "url"),
        (json!({"url": format!("{url}{}", "a".repeat(2048))}), "url"),
        (json!({"url": url, "events": ["task.failed", "task.complete"]}), "events[1]"),
        (json!({"url": url, "event": ["task.failed"]}), "event"),
        (json!({"url": url, "format": "xml"}), "format"),
        (json!({"url": url, "project": ""}), "project"),
    ] {
        let refusal = admin.post("/api/webhooks", body).await.refused(400, "invalid_input");
        assert_eq!(refusal["details"]["field"], field, "{refusal}");
        assert!(!refusal.to_string().contains(SECRET_PATH), "{refusal}");
    }
    for _ in 0..100 {
        add(&server, &receiver, json!({})).await;
    }
    admin.post("/api/webhooks", json!({"url": url})).await.refused(400, "invalid_input");
}

#[tokio::test]
async fn the_command_line_adds_tests_lists_and_removes() {
    let (server, receiver) = (Server::start().await, Receiver::start(Answer::Status(503)).await);
    let cli = server.cli();
    assert!(cli.text(&["webhook", "list"]).await.contains("profclaw webhook add"));
    let misspelt = cli.run(&["webhook", "add", &receiver.url, "--events", "task.done"]).await;
    assert_eq!(misspelt.status, Some(2), "{misspelt:?}");
    let events = "task.created, TASK.FAILED";
    let secret = cli.text(&["webhook", "add", &receiver.url, "--events", events]).await;
    assert!(secret.starts_with("whsec_") && secret.lines().count() == 1, "{secret}");

    let error = cli.refused(&["webhook", "test", "1"], "unreachable").await;
    assert!(error.contains("503 Service Unavailable"), "{error}");
    receiver.switch_to(Answer::Status(200));
    assert_eq!(cli.ok(&["webhook", "test", "1"]).await["delivery"]["status"], 200);
    let list = cli.text(&["webhook", "list"]).await;
    for part in [receiver.url.as_str(), "task.created, task.failed", "delivered", "answered 503"] {
        assert!(list.contains(part), "{list}");
    }

    let witness = Receiver::healthy().await;
    cli.ok(&["webhook", "add", &witness.url, "--format", "slack", "--project", "default"]).await;
    cli.ok(&["webhook", "remove", "1"]).await;
    cli.refused(&["webhook", "remove", "1"], "not_found").await;
    create_tasks(&server, 1).await;
    assert!(witness.until(1).await[0].json()["text"].is_string());
    assert_eq!(receiver.received().len(), 1);
}
