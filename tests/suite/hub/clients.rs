use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Bridge, Rest, Sandbox, Server, eventually};

async fn clients(caller: &Rest) -> Vec<Value> {
    caller.get("/api/mcp/clients").await.ok()["clients"].as_array().unwrap().clone()
}

async fn until_only_client(caller: &Rest, wanted: impl Fn(&Value) -> bool) -> Value {
    eventually("one such client is listed", async || match &clients(caller).await[..] {
        [only] if wanted(only) => Some(only.clone()),
        _ => None,
    })
    .await
}

#[tokio::test]
async fn a_bridge_shows_its_task_and_usage_until_it_leaves() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "Fix the login"})).await;
    let mut bridge = Bridge::start(&server.sandbox).await;
    let idle = until_only_client(&server, |client| client["agent"] == "test-client").await;
    assert_eq!((&idle["currentTask"], &idle["project"]), (&Value::Null, &json!("default")));

    bridge.call("claim_task", json!({})).await.ok();
    bridge.call("report_usage", json!({"inputTokens": 120, "outputTokens": 30})).await.ok();
    let busy = until_only_client(&server, |client| client["tokenUsage"]["input"] == 120).await;
    let state = bridge.call("get_session_state", json!({})).await.ok();
    assert_eq!(busy["sessionId"], state["sessionId"]);
    assert_eq!(busy["currentTask"]["id"], id);
    assert_eq!(busy["currentTask"]["title"], "Fix the login");
    assert_eq!(busy["connectedAt"], idle["connectedAt"]);

    server.act(&id, "cancel", json!({})).await.ok();
    assert_eq!(clients(&server).await[0]["currentTask"], Value::Null);

    bridge.stop(Some(Signal::SIGINT)).await;
    eventually("it is gone", async || clients(&server).await.is_empty().then_some(())).await;
}

#[tokio::test]
async fn a_killed_bridge_drops_off_and_an_idle_one_stays() {
    let sandbox = Sandbox::new();
    // It starts before the server does, so its first check-in may find nobody.
    let _idle = Bridge::start_with(&sandbox, &[("PROFCLAW_AGENT", "idle")]).await;
    let server = Server::start_in(sandbox, &[]).await;
    until_only_client(&server, |client| client["agent"] == "idle").await;
    let mut killed = Bridge::start(&server.sandbox).await;
    eventually("both are listed", async || (clients(&server).await.len() == 2).then_some(())).await;

    killed.stop(Some(Signal::SIGKILL)).await;
    until_only_client(&server, |client| client["agent"] == "idle").await;
}

#[tokio::test]
async fn a_token_sees_its_own_project_and_speaks_only_for_itself() {
    let server = Server::start().await;
    let secret = server.create(json!({"title": "Secret", "project": "vault"})).await;
    server.claim(&secret, "keeper").await;
    let bound = server.with_token(&server.token("agent", Some("shop")).await);
    let presence = |agent| json!({"sessionId": "s1", "agent": agent, "project": "vault", "currentTask": secret});
    server.post("/api/mcp/clients", presence("keeper")).await.ok();
    bound.post("/api/mcp/clients", presence("clerk")).await.ok();

    let seen = until_only_client(&bound, |client| client["agent"] == "clerk").await;
    assert_eq!((&seen["project"], &seen["currentTask"]), (&json!("shop"), &Value::Null));
    assert_eq!(bound.get("/api/mcp/clients?project=vault").await.ok()["clients"], json!([]));

    bound.delete("/api/mcp/clients/s1").await.ok();
    let left = until_only_client(&server, |client| client["agent"] == "keeper").await;
    assert_eq!(left["currentTask"]["id"], secret);

    let viewer = server.with_token(&server.token("viewer", None).await);
    viewer.post("/api/mcp/clients", presence("viewer")).await.refused(403, "forbidden");
}
