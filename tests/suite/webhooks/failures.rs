//! Endpoints that refuse or hang, and servers that die.

use chrono::{DateTime, Utc};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{
    add, create_tasks,
    receiver::{Answer, Received, Receiver},
    until_webhook,
};
use crate::support::{Server, installed_tool};

const VERIFIER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/webhooks/verify.py");

fn task_ids(requests: &[Received]) -> Vec<Value> {
    requests.iter().map(|request| request.json()["taskId"].take()).collect()
}

#[tokio::test]
#[ignore = "needs tests/tools/install"]
async fn a_delivery_outlives_a_500_and_a_kill_and_the_reference_library_verifies_it() {
    let (mut server, receiver) =
        (Server::start().await, Receiver::start(Answer::Status(500)).await);
    let secret =
        add(&server, &receiver, json!({"events": ["task.completed"]})).await["secret"].take();
    let id = server.create(json!({"title": "Naïve 🦀"})).await;
    server.act(&id, "complete", json!({"output": "Fixed."})).await.ok();
    until_webhook(&server, "failing").await;
    server.stop(Signal::SIGKILL).await;
    let refused = receiver.switch_to(Answer::Status(200));
    server.start_again().await;
    let mut request = receiver.until(1).await.remove(0);
    assert_eq!(request.id(), refused[0].id());

    let verify = async |request: &Received| {
        let mut command = server.sandbox.command(installed_tool("venv/bin/python"));
        command.args([VERIFIER, secret.as_str().unwrap(), &json!(request).to_string()]);
        command.output().await.unwrap()
    };
    let verified = verify(&request).await;
    assert!(verified.status.success(), "{verified:?}");
    let payload: Value = serde_json::from_slice(&verified.stdout).unwrap();
    assert_eq!(payload["task"]["title"], "Naïve 🦀");
    request.body = request.body.replace("Fixed.", "Broken.");
    let complaint = String::from_utf8(verify(&request).await.stderr).unwrap();
    assert!(complaint.contains("WebhookVerificationError"), "{complaint}");
}

#[tokio::test]
async fn later_events_wait_behind_one_that_is_retried_under_one_id() {
    let (server, receiver) = (Server::start().await, Receiver::start(Answer::Status(500)).await);
    add(&server, &receiver, json!({})).await;
    create_tasks(&server, 3).await;
    receiver.until(2).await;
    let refused = receiver.switch_to(Answer::Status(200));
    let delivered = receiver.until(3).await;
    assert!(refused.iter().all(|request| request.id() == delivered[0].id()));
    assert_eq!(task_ids(&delivered), ["task_01", "task_02", "task_03"]);
    assert_ne!(delivered[0].id(), delivered[1].id());
}

#[tokio::test]
async fn a_hung_endpoint_delays_no_other_and_a_try_cut_short_is_made_again() {
    for signal in [Signal::SIGKILL, Signal::SIGTERM] {
        let mut server = Server::start().await;
        let (hung, healthy) = (Receiver::start(Answer::Never).await, Receiver::healthy().await);
        add(&server, &hung, json!({})).await;
        add(&server, &healthy, json!({})).await;
        create_tasks(&server, 20).await;
        healthy.until(20).await;
        hung.until(1).await;
        server.stop(signal).await;
        let unanswered = hung.switch_to(Answer::Status(200));
        server.start_again().await;
        assert_eq!(hung.until(20).await[0].id(), unanswered[0].id());
    }
}

#[tokio::test]
async fn a_410_disables_a_webhook_until_a_test_arrives_and_loses_nothing() {
    let (server, receiver) = (Server::start().await, Receiver::start(Answer::Status(410)).await);
    add(&server, &receiver, json!({})).await;
    create_tasks(&server, 1).await;
    until_webhook(&server, "disabled").await;
    create_tasks(&server, 1).await;
    let test = async || server.admin().post("/api/webhooks/1/test", json!({})).await.ok();
    assert_eq!(test().await["webhook"]["status"], "disabled");
    assert_eq!(receiver.switch_to(Answer::Status(200)).len(), 2);

    assert_eq!(test().await["webhook"]["status"], "active");
    let requests = receiver.until(3).await;
    assert_eq!(requests[0].json()["type"], "webhook.test");
    assert_eq!(task_ids(&requests[1..]), ["task_01", "task_02"]);
}

#[tokio::test]
async fn retry_after_puts_off_the_next_try_and_a_test_brings_it_forward() {
    let server = Server::start().await;
    let receiver = Receiver::start(Answer::RetryAfter(1800)).await;
    add(&server, &receiver, json!({})).await;
    create_tasks(&server, 1).await;
    let webhook = until_webhook(&server, "failing").await;
    let retry_at: DateTime<Utc> = webhook["retryAt"].as_str().unwrap().parse().unwrap();
    assert!((retry_at - Utc::now()).num_minutes() > 20, "{webhook}");

    receiver.switch_to(Answer::Status(200));
    server.admin().post("/api/webhooks/1/test", json!({})).await.ok();
    assert_eq!(receiver.until(2).await[1].json()["taskId"], "task_01");
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_is_not_followed() {
    let (server, elsewhere) = (Server::start().await, Receiver::healthy().await);
    let receiver = Receiver::start(Answer::Redirect(elsewhere.url.clone())).await;
    add(&server, &receiver, json!({})).await;
    create_tasks(&server, 1).await;
    let error = until_webhook(&server, "failing").await["deliveries"][0]["error"].take();
    assert_eq!(error, "answered 307 Temporary Redirect, and redirects are not followed");
    assert!(elsewhere.received().is_empty());
}
