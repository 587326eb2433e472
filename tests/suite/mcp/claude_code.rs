//! The real Claude Code, set up by `profclaw init` and driven by a scripted model.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::FIRST;
use crate::support::{Model, PROFCLAW, Server, Step, passed_offline};

/// Sets up the checkout, which names its project `checkout`, and queues one task there.
async fn set_up(server: &Server, model: &Model, init: &[&str]) {
    let output = model.command(&server.sandbox, PROFCLAW).args(init).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    let task =
        json!({"title": "Fix login", "prompt": "Tokens expire early.", "project": "checkout"});
    assert_eq!(server.create(task).await, FIRST);
}

#[track_caller]
fn assert_all_went_well(events: &[Value], model: &Model) {
    let init = events.iter().find(|event| event["subtype"] == "init").unwrap();
    assert_eq!(init["mcp_servers"][0]["status"], "connected", "{init}");
    assert_eq!(events.last().unwrap()["is_error"], false);
    for result in model.conversations().last().unwrap().tool_results() {
        assert_ne!(result["is_error"], true, "{result}");
    }
}

#[tokio::test]
#[ignore = "needs tests/tools/install"]
async fn the_main_job() {
    if passed_offline() {
        return;
    }
    let mut server = Server::start().await;
    let mut stream = server.request("GET", "/api/events?after=0").send().await.unwrap();
    let progress = json!({
        "taskId": FIRST, "progress": 65, "message": "Running tests...",
        "filesModified": ["src/auth.ts"],
    });
    let done = json!({"taskId": FIRST, "output": "Fixed.", "filesCreated": ["src/auth.test.ts"]});
    let model = Model::following(vec![
        Step::Call("mcp__profclaw__get_task", json!({"taskId": FIRST})),
        Step::Call("mcp__profclaw__report_progress", progress),
        Step::Call("mcp__profclaw__complete_task", done),
    ])
    .await;
    set_up(&server, &model, &["init"]).await;

    assert_all_went_well(&model.run_claude(&server.sandbox, "Do task_01.").await, &model);
    let conversations = model.conversations();
    let shown = conversations[0].0.to_string();
    assert!(shown.contains("profClaw is a work queue") && shown.contains("filesModified"));
    assert!(conversations[1].tool_results()[0].to_string().contains("Tokens expire early."));

    let mut streamed = String::new();
    while !streamed.contains("task.completed") {
        streamed += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
    }
    let steps = ["task.created", "task.claimed", "task.progress", "task.completed"];
    assert!(steps.map(|step| streamed.find(step).expect(step)).is_sorted(), "{streamed}");

    server.stop(Signal::SIGKILL).await;
    server.start_again().await;
    let task = server.task(FIRST).await;
    assert_eq!(task["status"], "completed");
    assert_eq!(task["result"], json!({"success": true, "output": "Fixed."}));
    assert_eq!(task["filesModified"], json!(["src/auth.ts"]));
    assert_eq!(task["filesCreated"], json!(["src/auth.test.ts"]));
    assert_eq!(server.events(FIRST).await[1]["actor"], "claude-code");
}

#[tokio::test]
#[ignore = "needs tests/tools/install"]
async fn a_task_left_unfinished_is_released_when_claude_exits() {
    if passed_offline() {
        return;
    }
    let server = Server::start().await;
    let model = Model::following(vec![Step::Call("mcp__profclaw__claim_task", json!({}))]).await;
    set_up(&server, &model, &["init"]).await;
    assert_all_went_well(&model.run_claude(&server.sandbox, "Work.").await, &model);
    server.until_status(FIRST, "queued").await;
    assert_eq!(server.event_types(FIRST).await, ["task.created", "task.claimed", "task.released"]);
}

#[tokio::test]
#[ignore = "needs tests/tools/install"]
async fn hooks_record_the_files_and_tokens_that_the_model_never_reported() {
    if passed_offline() {
        return;
    }
    let server = Server::start().await;
    let file = |name| server.sandbox.path("checkout").join(name);
    let write = |name| Step::Call("Write", json!({"file_path": file(name), "content": "old"}));
    let edit = json!({"file_path": file("new.txt"), "old_string": "old", "new_string": "new"});
    let delegate = json!({
        "description": "Help", "prompt": "You are the subagent.",
        "subagent_type": "general-purpose", "run_in_background": false,
    });
    let subagent = [write("delegated.txt")];
    let agent = [
        Step::Call("mcp__profclaw__claim_task", json!({})),
        write("new.txt"),
        Step::Call("Edit", edit),
        Step::Call("Agent", delegate),
        Step::Call("mcp__profclaw__complete_task", json!({})),
    ];
    let model = Model::start(move |conversation| {
        let is_subagent = conversation.opening().contains("You are the subagent.");
        conversation.follow(if is_subagent { &subagent } else { &agent })
    })
    .await;
    set_up(&server, &model, &["init", "--hooks"]).await;

    assert_all_went_well(&model.run_claude(&server.sandbox, "Work.").await, &model);
    let task = server.task(FIRST).await;
    let mut created = task["filesCreated"].as_array().unwrap().clone();
    created.sort_by_key(Value::to_string);
    assert_eq!(created, ["delegated.txt", "new.txt"]);
    assert_eq!(task["filesModified"], json!(["new.txt"]));
    assert_eq!(task["tokenUsage"], model.billed());
}
