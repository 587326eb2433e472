//! Connected bridges, MCP servers and plugins.

mod access;
mod bridge;
mod clients;
mod commands;
mod outside;
mod plugins;
mod replicas;
mod servers;

use std::fs;

use nix::{sys::signal::kill, unistd::Pid};
use serde_json::{Value, json};

use crate::support::{Reply, Rest, Sandbox, Server, eventually};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/hub/fixtures");

/// The config of `fixtures/scripted.sh`.
pub(crate) fn scripted(name: &str) -> Value {
    json!({"name": name, "command": "sh", "args": [format!("{FIXTURES}/scripted.sh")]})
}

fn shell(name: &str, script: &str) -> Value {
    json!({"name": name, "command": "sh", "args": ["-c", script]})
}

/// Adds an MCP server as the admin, and waits until it has this status.
async fn add(server: &Server, config: Value, status: &str) -> Value {
    let added = server.admin().post("/api/mcp/servers", config).await.ok();
    until_server(&server.admin(), &added["server"]["name"], |s| s["status"] == status).await
}

async fn until_server(caller: &Rest, name: &Value, wanted: impl Fn(&Value) -> bool) -> Value {
    eventually(&format!("the MCP server {name} is as expected"), async || {
        let list = caller.get("/api/mcp/servers").await.ok();
        let found = list["servers"].as_array().unwrap().iter().find(|s| s["name"] == *name);
        found.filter(|found| wanted(found)).cloned()
    })
    .await
}

async fn tool(caller: &Rest, name: &str) -> Option<Value> {
    let list = caller.get("/api/mcp/tools").await.ok();
    list["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).cloned()
}

pub(crate) async fn until_tool(caller: &Rest, name: &str) -> Value {
    eventually(&format!("{name} is offered"), async || tool(caller, name).await).await
}

async fn call(caller: &Rest, tool: &str, arguments: Value) -> Reply {
    caller.post(&format!("/api/mcp/tools/{tool}/call"), json!({"arguments": arguments})).await
}

/// The text of a call that reached its tool.
#[track_caller]
fn text(reply: Reply, is_error: bool) -> String {
    let result = reply.ok();
    assert_eq!(result["isError"], is_error, "{result}");
    result["content"][0]["text"].as_str().unwrap().to_owned()
}

fn install(sandbox: &Sandbox, plugin: &str, manifest: impl ToString) {
    let folder = sandbox.path(&format!("home/plugins/{plugin}"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("next.json"), manifest.to_string()).unwrap();
    fs::rename(folder.join("next.json"), folder.join("plugin.json")).unwrap();
}

/// A manifest whose one tool, `run`, is a shell script.
fn running(script: &str) -> Value {
    json!({"tools": [{"name": "run", "command": ["sh", "-c", script]}]})
}

/// Waits for the end of every process whose id is in this file of the sandbox.
async fn until_ended(sandbox: &Sandbox, file: &str) {
    let pids = fs::read_to_string(sandbox.path(file)).unwrap();
    assert!(!pids.trim().is_empty());
    for pid in pids.split_whitespace() {
        eventually(&format!("process {pid} has ended"), async || {
            // In a container, nothing may be there to reap an orphan.
            let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
            let is_gone = kill(Pid::from_raw(pid.parse().unwrap()), None).is_err();
            (is_gone || stat.contains(") Z ")).then_some(())
        })
        .await;
    }
}
