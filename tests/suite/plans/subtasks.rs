use serde_json::json;

use super::{claim_next, just, server_with, states};

#[tokio::test]
async fn a_subtask_waits_for_a_top_level_task_and_for_its_ancestors_prerequisites() {
    let server = server_with(json!([
        {"title": "base"},
        {"title": "other"},
        {"title": "top", "dependsOn": ["base"]},
        {"title": "middle", "parentId": "top"},
        {"title": "leaf", "parentId": "middle", "dependsOn": ["other"]},
    ]))
    .await;
    assert_eq!(server.task("5").await["dependsOn"], json!(["task_02"]));
    just(&server, "complete", "2").await;
    let waiting = server.get("/api/tasks/5").await.ok();
    assert_eq!(waiting["context"]["blockedBy"][0]["id"], "task_01");
    just(&server, "retry", "2").await;
    just(&server, "complete", "1").await;
    let expected = ["completed", "queued", "subtasks", "subtasks", "dependencies"];
    assert_eq!(states(&server).await, expected);
    server.act("5", "claim", json!({})).await.refused(409, "not_ready");
    just(&server, "complete", "2").await;
    assert_eq!(claim_next(&server).await["task"]["title"], "leaf");
}

#[tokio::test]
async fn a_parent_waits_for_a_failed_subtask_but_not_a_cancelled_one() {
    let server = server_with(json!([
        {"title": "parent"},
        {"title": "one", "parentId": "parent"},
        {"title": "two", "parentId": "parent"},
    ]))
    .await;
    just(&server, "cancel", "2").await;
    just(&server, "fail", "3").await;
    assert_eq!(states(&server).await, ["subtasks", "cancelled", "failed"]);
    just(&server, "retry", "3").await;
    just(&server, "complete", "3").await;
    assert_eq!(states(&server).await, ["queued", "cancelled", "completed"]);
}

#[tokio::test]
async fn completing_with_open_subtasks_keeps_the_output_and_parks_the_task_uncounted() {
    let server =
        server_with(json!([{"title": "big"}, {"title": "next", "dependsOn": ["big"]}])).await;
    let token = server.claim("1", "worker").await;
    server.create(json!({"title": "part", "parentId": 1})).await;
    let report = json!({"output": "split it", "leaseToken": token});
    let parked = server.act("1", "complete", report).await.ok()["task"].take();
    assert_eq!((&parked["attempts"], &parked["result"]["output"]), (&json!(0), &json!("split it")));
    assert_eq!(states(&server).await, ["subtasks", "dependencies", "queued"]);
    just(&server, "complete", "3").await;
    just(&server, "complete", "1").await;
    assert_eq!(server.task("1").await["result"]["output"], "split it");
    assert_eq!(states(&server).await, ["completed", "queued", "completed"]);
}
