use nix::sys::signal::Signal;
use serde_json::json;

use super::{add, call, scripted, shell, text, tool, until_ended, until_server, until_tool};
use crate::support::{Server, eventually};

#[tokio::test]
async fn a_paged_and_changing_tool_list_is_followed() {
    let server = Server::start().await;
    let added = add(&server, scripted("old"), "connected").await;
    assert_eq!((&added["toolCount"], &added["protocolVersion"]), (&json!(6), &json!("2024-11-05")));
    let odd = tool(&server, "old__odd_name").await.unwrap();
    assert_eq!((&odd["server"], &odd["source"]), (&json!("old"), &json!("external")));
    assert_eq!(text(call(&server, "old__odd_name", json!({})).await, false), "odd\u{fffd}");
    assert_eq!(tool(&server, "get_task").await.unwrap()["source"], "builtin");
    call(&server, "get_task", json!({})).await.refused(404, "not_found");

    let before = server.get("/api/mcp/tools").await.ok();
    let path =
        format!("/api/mcp/tools?waitSeconds=300&since={}", before["version"].as_str().unwrap());
    let (after, _) = tokio::join!(server.get(&path), call(&server, "old__rename", json!({})));
    assert!(after.ok()["tools"].to_string().contains("old__renamed"));
    assert_eq!(tool(&server, "old__odd_name").await, None);
}

#[tokio::test]
async fn a_server_that_dies_of_the_newest_handshake_gets_the_old_one() {
    let server = Server::start().await;
    let mut config = scripted("brittle");
    config["env"] = json!({"DIES_OF_NEW_METHODS": true});
    assert_eq!(add(&server, config, "connected").await["toolCount"], 6);
}

#[tokio::test]
async fn a_crash_is_reported_and_the_server_is_started_again() {
    let server = Server::start().await;
    add(&server, scripted("shaky"), "connected").await;
    std::fs::rename(server.sandbox.path("checkout/pids"), server.sandbox.path("first")).unwrap();

    assert!(text(call(&server, "shaky__crash", json!({})).await, true).contains("was lost"));
    let back = until_server(&server.admin(), &json!("shaky"), |shaky| {
        shaky["status"] == "connected" && shaky["lastError"].is_string()
    })
    .await;
    assert_eq!(back["lastError"], "The program ended (exit status: 3).\nGiving up on the key");
    until_tool(&server, "shaky__odd_name").await;
    assert_eq!(text(call(&server, "shaky__odd_name", json!({})).await, false), "odd\u{fffd}");
    until_ended(&server.sandbox, "first").await;
}

#[tokio::test]
async fn servers_that_hang_flood_or_do_not_exist_harm_nothing_else() {
    let mut server = Server::start().await;
    let notification = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#;
    for (name, script) in [
        ("silent", "exec sleep 600"),
        ("lines", "exec yes"),
        ("endless", "exec cat /dev/zero"),
        ("errors", "exec yes >&2"),
        ("notices", &format!("exec yes '{notification}'")),
    ] {
        add(&server, shell(name, &format!("echo $$ >>pids; {script}")), "connecting").await;
    }
    let missing = add(&server, json!({"name": "missing", "command": "./no-such"}), "failed").await;
    assert!(missing["lastError"].as_str().unwrap().contains("cannot be started"));
    call(&server, "missing__anything", json!({})).await.refused(503, "unavailable");

    add(&server, scripted("good"), "connected").await;
    let exists = async |name| {
        eventually(name, async || server.sandbox.path(name).exists().then_some(())).await;
    };
    tokio::select! {
        reply = call(&server, "good__hang", json!({})) => panic!("{reply:?}"),
        () = async {
            exists("checkout/hanging").await;
            assert_eq!(text(call(&server, "good__odd_name", json!({})).await, false), "odd\u{fffd}");
            server.create(json!({"title": "Still working"})).await;
        } => {}
    }
    exists("checkout/cancelled").await;

    assert!(server.stop(Signal::SIGTERM).await.success());
    until_ended(&server.sandbox, "checkout/pids").await;
    assert!(server.log().lines().count() < 20, "{}", server.log());
}

#[tokio::test]
async fn a_config_outlives_the_server_and_its_processes_do_not() {
    let mut server = Server::start().await;
    let id = add(&server, scripted("kept"), "connected").await["id"].take();
    for signal in [Signal::SIGKILL, Signal::SIGINT] {
        server.stop(signal).await;
        until_ended(&server.sandbox, "checkout/pids").await;
        server.start_again().await;
        until_tool(&server, "kept__env").await;
    }

    server.delete(&format!("/api/mcp/servers/{id}")).await.ok();
    assert_eq!(tool(&server, "kept__env").await, None);
    assert_eq!(server.get("/api/mcp/servers").await.ok()["servers"], json!([]));
    until_ended(&server.sandbox, "checkout/pids").await;
    server.delete(&format!("/api/mcp/servers/{id}")).await.refused(404, "not_found");
}

#[tokio::test]
async fn a_bad_config_is_refused_by_field() {
    let server = Server::start().await;
    let url = server.sandbox.url();
    for (config, field) in [
        (json!({"name": "a"}), "command"),
        (json!({"name": "a", "command": "true", "url": url}), "command"),
        (json!({"name": "a__b", "command": "true"}), "name"),
        (json!({"name": "a b", "command": "true"}), "name"),
        (json!({"name": "a", "command": "true", "args": ["\0"]}), "args"),
        (json!({"name": "a", "command": "true", "args": ["x".repeat(70_000)]}), "command"),
        (json!({"name": "a", "command": "true", "env": {"A=B": "s3cret"}}), "env"),
        (json!({"name": "a", "command": "true", "env": "KEY=s3cret"}), "env"),
        (json!({"name": "a", "command": "true", "headers": {"A": "s3cret"}}), "headers"),
        (json!({"name": "a", "url": "file:///s3cret"}), "url"),
        (json!({"name": "a", "url": url, "headers": {"A": "s3cret\r\nB: c"}}), "headers"),
    ] {
        let refusal = server.post("/api/mcp/servers", config).await.refused(400, "invalid_input");
        assert_eq!(refusal["details"]["field"], field, "{refusal}");
        assert!(!refusal.to_string().contains("s3cret"), "{refusal}");
    }
    server.post("/api/mcp/servers", shell("twin", "true")).await.ok();
    server.post("/api/mcp/servers", shell("twin", "false")).await.refused(409, "conflict");
}
