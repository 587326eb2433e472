//! Tasks as a graph: dependencies, subtasks, paths, hand-offs and search.

mod context;
mod dependencies;
mod model;
mod paths;
mod properties;
mod search;
mod subtasks;

use serde_json::{Value, json};

use crate::support::{Rest, Server};

/// A new server with these tasks, as `task_01` and on. A title is also its task's `ref`.
async fn server_with(mut tasks: Value) -> Server {
    for task in tasks.as_array_mut().unwrap() {
        task["ref"] = task["title"].clone();
    }
    let server = Server::start().await;
    server.post("/api/tasks/batch", json!({"tasks": tasks})).await.ok();
    server
}

/// Every task's status, or what it waits on, oldest first.
async fn states(server: &Rest) -> Vec<String> {
    let page = server.get("/api/tasks").await.ok();
    let tasks = page["tasks"].as_array().unwrap().iter().rev();
    let state =
        |task: &Value| task["waitingOn"].as_str().or(task["status"].as_str()).map(Into::into);
    tasks.filter_map(state).collect()
}

async fn claim_next(server: &Rest) -> Value {
    server.post("/api/tasks/claim", json!({"agent": "worker"})).await.ok()
}

/// A report or a command that needs no body.
async fn just(server: &Rest, verb: &str, id: &str) {
    server.act(id, verb, json!({})).await.ok();
}
