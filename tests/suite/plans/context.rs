use serde_json::json;

use super::{just, server_with};

#[tokio::test]
async fn a_claim_carries_what_earlier_work_learned() {
    let server = server_with(json!([
        {"title": "before"},
        {"title": "parent", "prompt": "The whole job"},
        {"title": "this", "parentId": "parent", "dependsOn": ["before"], "requiresReview": true},
        {"title": "part", "parentId": "this"},
    ]))
    .await;
    for (id, verb, body) in [
        ("1", "complete", json!({"output": "Use port 9", "filesModified": ["a.rs"]})),
        ("4", "complete", json!({"output": "Half done", "filesCreated": ["b.rs"]})),
        ("3", "questions", json!({"question": "Which?"})),
        ("3", "notes", json!({"text": "Mind the cache"})),
    ] {
        server.act(id, verb, body).await.ok();
    }
    server.post("/api/questions/1/answer", json!({"answer": "The first"})).await.ok();
    server.act("3", "fail", json!({"error": "No disk"})).await.ok();
    just(&server, "retry", "3").await;
    just(&server, "complete", "3").await;
    server.act("3", "reject", json!({"feedback": "Add a test"})).await.ok();

    let context = server.act("3", "claim", json!({})).await.ok()["context"].take();
    for (pointer, expected) in [
        ("/prerequisites/0/output", "Use port 9"),
        ("/prerequisites/0/filesModified/0", "a.rs"),
        ("/subtasks/0/output", "Half done"),
        ("/subtasks/0/filesCreated/0", "b.rs"),
        ("/parent/prompt", "The whole job"),
        ("/errors/0/text", "No disk"),
        ("/notes/0/text", "Mind the cache"),
        ("/answers/0/answer", "The first"),
        ("/feedback/0/text", "Add a test"),
    ] {
        assert_eq!(context.pointer(pointer), Some(&expected.into()), "{pointer} in {context}");
    }
    assert!(context["cut"].is_null());
    assert_eq!(server.get("/api/tasks/3").await.ok()["context"], context);
}

#[tokio::test]
async fn a_large_context_is_bounded_and_says_what_was_cut() {
    let mut tasks: Vec<_> = (1..=35).map(|n| json!({"title": format!("step {n}")})).collect();
    let names: Vec<_> = tasks.iter().map(|task| task["title"].clone()).collect();
    tasks.push(json!({"title": "last", "dependsOn": names}));
    let server = server_with(tasks.into()).await;
    let files: Vec<_> = (0..100).map(|n| format!("src/file{n}.rs")).collect();
    for id in 1..=35 {
        let report = json!({"output": "x".repeat(20_000), "filesModified": files});
        server.act(&id.to_string(), "complete", report).await.ok();
    }
    let context = server.get("/api/tasks/36").await.ok()["context"].take();
    assert!(context.to_string().len() < 40_000);
    let cut = context["cut"].as_array().unwrap();
    for notice in ["prerequisites: only 30 shown", "the output of task_01: shortened"] {
        assert!(cut.contains(&notice.into()), "{cut:?}");
    }
}
