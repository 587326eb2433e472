use serde_json::{Value, json};

use super::{BEADS, all_tasks, assert_fields, assert_warned, export, import};
use crate::support::{Server, eventually};

/// A server with a task in every status, notes, questions, and a deleted newest task.
async fn lived_in() -> Server {
    let server = Server::start().await;
    let tasks = json!([
        {"ref": "done", "title": "Done", "labels": ["a"], "metadata": {"deep": [{"n": 1.5}]}},
        {"title": "Failed", "maxAttempts": 1, "project": "other"},
        {"title": "Asking"},
        {"title": "Reviewed", "requiresReview": true},
        {"title": "Waiting", "dependsOn": ["done", "later"], "paths": ["src"]},
        {"ref": "later", "title": "Later", "runAt": "2999-01-01T00:00:00Z"},
        {"title": "Part", "parentId": "later", "hold": true, "prompt": "line\r\n\u{1b}[0m 日本語"},
        {"title": "Cancelled"},
        {"title": "Deleted"},
    ]);
    server.post("/api/tasks/batch", json!({"tasks": tasks})).await.ok();
    for (id, verb, body) in [
        ("1", "usage", json!({"inputTokens": 9, "costUsd": 0.1})),
        ("1", "complete", json!({"output": "a quince", "filesCreated": ["a.rs"], "commit": "abc"})),
        ("2", "fail", json!({"error": "broke"})),
        ("3", "questions", json!({"question": "Which?", "options": ["x", "y"]})),
        ("3", "questions", json!({"question": "And then?"})),
        ("3", "release", json!({})),
        ("4", "complete", json!({"output": "first"})),
        ("4", "reject", json!({"feedback": "again"})),
        ("4", "complete", json!({"output": "second"})),
        ("5", "notes", json!({"text": "mind the gap"})),
        ("8", "cancel", json!({})),
    ] {
        server.act(id, verb, body).await.ok();
    }
    server.post("/api/questions/1/answer", json!({"answer": "x"})).await.ok();
    server.delete("/api/tasks/9").await.ok();
    server
}

async fn finds(server: &Server, word: &str) -> Value {
    eventually("the search finds it", async || all_tasks(server, &format!("q={word}")).await.pop())
        .await["title"]
        .take()
}

#[tokio::test]
async fn an_export_restores_whole_and_exports_the_same_again() {
    let (origin, copy) = (lived_in().await, Server::start().await);
    let exported = export(&origin).await;
    let summary = import(&copy, &exported, &[]).await;
    assert_fields(&summary, json!({"created": 8, "warnings": []}));
    assert_eq!(export(&copy).await, exported);
    let paths = (1..=8).flat_map(|id| [format!("tasks/{id}"), format!("tasks/{id}/events")]);
    for path in paths.chain(["questions".into(), "queue/status".into()]) {
        let path = format!("/api/{path}");
        let mut expected = origin.get(&path).await.ok();
        if let Some(Value::Array(events)) = expected.get_mut("events") {
            events.iter_mut().for_each(|event| event["data"]["imported"] = true.into());
        }
        assert_eq!(copy.get(&path).await.ok(), expected, "{path}");
    }
    assert_eq!(import(&copy, &exported, &[]).await["skipped"], 8);
    assert_eq!(export(&copy).await, exported);

    assert_eq!(finds(&copy, "quince").await, "Done");
    assert_eq!(copy.create(json!({"title": "New"})).await, "task_10");
    copy.post("/api/questions/2/answer", json!({"answer": "stop"})).await.ok();
    assert_eq!(copy.task("3").await["status"], "queued");
    let asked = copy.act("3", "questions", json!({"question": "More?"})).await.ok();
    assert_eq!(asked["question"]["id"], 3);
}

#[tokio::test]
async fn a_running_task_travels_as_released_and_without_its_token() {
    let (origin, copy) = (Server::start().await, Server::start().await);
    let id = origin.create(json!({"title": "Running"})).await;
    let token = origin.claim(&id, "worker").await;
    origin.act(&id, "progress", json!({"progress": 40, "leaseToken": token})).await.ok();
    let exported = export(&origin).await;
    assert!(!exported.contains(token.as_str().unwrap()));
    import(&copy, &exported, &[]).await;
    let expected = json!({"status": "queued", "attempts": 0, "progress": 40, "lease": null});
    assert_fields(&copy.task(&id).await, expected);
    assert_eq!(export(&copy).await, exported);
    assert_eq!(origin.task(&id).await["status"], "in_progress");
}

#[tokio::test]
async fn beside_other_tasks_an_export_is_renumbered_once() {
    let (origin, copy) = (lived_in().await, Server::start().await);
    import(&copy, BEADS, &[]).await;
    let exported = export(&origin).await;
    assert_warned(&import(&copy, &exported, &[]).await, &["count up from task_05"]);
    let expected = json!({"title": "Waiting", "dependsOn": ["task_05", "task_10"]});
    assert_fields(&copy.task("9").await, expected);
    assert_eq!(copy.event_types("5").await, origin.event_types("1").await);
    assert_fields(&import(&copy, &exported, &[]).await, json!({"created": 0, "skipped": 8}));
}

#[tokio::test]
async fn projects_move_one_at_a_time_and_keep_their_ids() {
    let (origin, copy) = (lived_in().await, Server::start().await);
    for project in ["default", "other"] {
        origin.cli().ok(&["export", "part.jsonl", "--project", project, "--no-events"]).await;
        let part = std::fs::read_to_string(origin.sandbox.path("checkout/part.jsonl")).unwrap();
        assert_warned(&import(&copy, &part, &[]).await, &[]);
    }
    assert_eq!(all_tasks(&copy, "").await, all_tasks(&origin, "").await);
    assert!(copy.events("1").await.is_empty());
    assert_eq!(finds(&copy, "gap").await, "Waiting");
}

#[tokio::test]
async fn a_bound_token_cannot_use_up_the_ids_of_questions() {
    let server = lived_in().await;
    let asked = json!({
        "id": u32::MAX, "question": "Why?", "askedBy": "agent", "askedAt": "2026-01-01T00:00:00Z",
    });
    let lines = [
        json!({"profclaw": {"version": 1}}),
        json!({"task": {"id": "task_01", "title": "Asking", "questions": [asked]}}),
        json!({"end": {"tasks": 1, "events": 0}}),
    ];
    let file = lines.map(|line| line.to_string()).join("\n");
    let token = server.token("operator", Some("own")).await;
    let bound = server.cli().with_variable("PROFCLAW_API_TOKEN", &token).with_input(file);
    bound.ok(&["import", "-"]).await;
    assert_eq!(server.get("/api/questions?project=own").await.ok()["questions"][0]["id"], 3);
    assert!(export(&server).await.contains("Why?"));
}
