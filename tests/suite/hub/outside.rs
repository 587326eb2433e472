//! MCP servers and clients that others wrote.

use std::{path::PathBuf, process::Stdio};

use serde_json::{Value, json};
use tokio::time::timeout;

use super::{FIXTURES, add, call, text, tool, until_server, until_tool};
use crate::support::{
    BRIDGE, Model, PATIENCE, PROFCLAW, Server, Step, free_port, installed_tool, passed_offline,
};

fn node() -> PathBuf {
    let folders = std::env::var_os("PATH").unwrap();
    let mut nodes = std::env::split_paths(&folders).map(|folder| folder.join("node"));
    nodes.find(|node| node.exists()).expect("node is installed")
}

fn everything() -> PathBuf {
    installed_tool("node_modules/@modelcontextprotocol/server-everything/dist/index.js")
}

fn python_server() -> Value {
    let script = format!("{FIXTURES}/sdk_server.py");
    json!({"name": "py", "command": installed_tool("venv/bin/python"), "args": [script]})
}

async fn uses_everything(server: &Server) {
    assert_eq!(until_tool(server, "all__get-sum").await["readOnly"], true);
    let sum = text(call(server, "all__get-sum", json!({"a": 2, "b": "3"})).await, false);
    assert_eq!(sum, "The sum of 2 and 3 is 5.");
    text(call(server, "all__get-sum", json!({"a": "two"})).await, true);
    let image = call(server, "all__get-tiny-image", json!({})).await.ok();
    assert!(image["content"].as_array().unwrap().iter().any(|block| block["type"] == "image"));
}

async fn uses_python(server: &Server) {
    let schema = until_tool(server, "py__area").await["inputSchema"].take();
    assert_eq!(schema["properties"]["box"]["properties"]["width"]["type"], "integer");
    assert_eq!(schema["properties"]["scale"]["type"], "integer");
    let arguments = json!({"box": {"width": 2, "height": 3}, "scale": null});
    let area = call(server, "py__area", arguments).await.ok();
    assert_eq!(area["structuredContent"], json!({"result": 6}));
    assert_eq!(tool(server, "py__perimeter").await, None);
}

#[tokio::test]
#[ignore = "needs tests/tools/install"]
async fn claude_code_calls_server_everything_through_the_bridge() {
    if passed_offline() {
        return;
    }
    let server = Server::start().await;
    let env = json!({"API_KEY": "s3cret-value"});
    add(
        &server,
        json!({"name": "all", "command": node(), "args": [everything()], "env": env}),
        "connected",
    )
    .await;
    uses_everything(&server).await;
    let environment = text(call(&server, "all__get-env", json!({})).await, false);
    assert!(environment.contains(r#""API_KEY": "***""#), "{environment}");

    let sum = Step::Call("mcp__profclaw__all__get-sum", json!({"a": 20, "b": 22}));
    let model = Model::following(vec![sum]).await;
    let init = model.command(&server.sandbox, PROFCLAW).arg("init").output().await.unwrap();
    assert!(init.status.success(), "{init:?}");
    let path = server.sandbox.path("checkout/.mcp.json");
    let mut config: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    config["mcpServers"]["profclaw"]["env"]["PROFCLAW_TOOLS"] = "tasks,servers".into();
    std::fs::write(path, config.to_string()).unwrap();
    model.run_claude(&server.sandbox, "Add 20 and 22.").await;
    let result = model.conversations().last().unwrap().tool_results()[0].to_string();
    assert!(result.contains("The sum of 20 and 22 is 42."), "{result}");
}

#[tokio::test]
#[ignore = "needs tests/tools/install"]
async fn server_everything_over_http_is_found_again_after_a_restart() {
    // It listens on every interface.
    if passed_offline() {
        return;
    }
    let (server, port) = (Server::start().await, free_port());
    let config = json!({"name": "all", "url": format!("http://127.0.0.1:{port}/mcp")});
    let away = add(&server, config, "failed").await;
    assert!(away["lastError"].as_str().unwrap().contains("refused"), "{away}");
    for _ in 0..2 {
        let mut command = server.sandbox.command(node());
        command.arg(everything()).arg("streamableHttp").env("PORT", port.to_string());
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        uses_everything(&server).await;
        process.kill().await.unwrap();
        assert!(text(call(&server, "all__echo", json!({})).await, true).contains("was lost"));
        until_server(&server, &json!("all"), |all| all["status"] == "failed").await;
    }
}

#[tokio::test]
#[ignore = "needs tests/tools/install"]
async fn a_python_server_s_new_tool_reaches_a_client_under_the_newest_revision() {
    let server = Server::start().await;
    assert_eq!(add(&server, python_server(), "connected").await["protocolVersion"], "2026-07-28");
    uses_python(&server).await;

    let mut client = server.sandbox.command(installed_tool("venv/bin/python"));
    client.args([&format!("{FIXTURES}/follow.py"), BRIDGE]).env("PROFCLAW_TOOLS", "servers");
    let output = timeout(PATIENCE, client.output()).await.unwrap().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(String::from_utf8_lossy(&output.stdout), "2026-07-28 10\n", "{errors}");
}

#[tokio::test]
#[ignore = "needs tests/tools/install"]
async fn a_python_server_is_reached_over_http() {
    let (server, port) = (Server::start().await, free_port());
    let mut command = server.sandbox.command(installed_tool("venv/bin/python"));
    command.args([format!("{FIXTURES}/sdk_server.py"), port.to_string()]);
    let _process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let config = json!({"name": "py", "url": format!("http://127.0.0.1:{port}/mcp")});
    add(&server, config, "connected").await;
    uses_python(&server).await;
    call(&server, "py__learn", json!({})).await.ok();
    until_tool(&server, "py__perimeter").await;
}
