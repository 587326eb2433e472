use serde_json::json;

use super::{claim_next, just, server_with, states};
use crate::support::Server;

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

#[tokio::test]
async fn a_last_pass_keeps_the_output_that_it_replaces_as_a_note() {
    let server = Server::start().await;
    for (last, notes) in [(json!("Joined up."), 1), (json!("Split."), 0), (json!(null), 0)] {
        let parent = server.create(json!({"title": "Parent"})).await;
        let token = server.claim(&parent, "a").await;
        let subtask = server.create(json!({"title": "Part", "parentId": parent})).await;
        server
            .act(&parent, "complete", json!({"output": "Split.", "leaseToken": token}))
            .await
            .ok();
        server.act(&subtask, "complete", json!({})).await.ok();
        server.act(&parent, "complete", json!({"output": last})).await.ok();

        let got = server.get(&format!("/api/tasks/{parent}")).await.ok();
        assert_eq!(got["task"]["result"]["output"], last.as_str().unwrap_or("Split."));
        let kept = got["context"].to_string();
        assert_eq!(kept.matches(r"earlier attempt:\nSplit.").count(), notes, "{kept}");
    }
}
