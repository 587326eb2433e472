use serde_json::json;

use crate::support::Server;

#[tokio::test]
async fn a_question_parks_a_task_only_once_its_holder_leaves() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t"})).await;
    let token = server.claim(&id, "a").await;
    let question = json!({"question": "Which?", "options": ["x", "y"], "leaseToken": token});
    assert_eq!(server.act(&id, "questions", question).await.status, 201);
    assert_eq!(server.task(&id).await["status"], "in_progress");
    let parked = server.act(&id, "release", json!({"leaseToken": token})).await.ok();
    assert_eq!(parked["task"]["waitingOn"], "answer");
    assert_eq!(server.get("/api/questions").await.ok()["questions"][0]["question"], "Which?");

    server.post("/api/questions/1/answer", json!({"answer": "The second."})).await.ok();
    assert_eq!(server.post("/api/questions/1/answer", json!({"answer": "x"})).await.status, 409);
    assert_eq!(server.get("/api/questions").await.ok()["questions"], json!([]));
    let claim = server.post("/api/tasks/claim", json!({})).await.ok();
    assert!(claim["context"].to_string().contains("The second."), "{claim}");
}

#[tokio::test]
async fn review_holds_a_task_and_its_dependents_until_approval() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t", "requiresReview": true})).await;
    let dependent = server.create(json!({"title": "t", "dependsOn": [id]})).await;
    let finished = server.act(&id, "complete", json!({"output": "Draft."})).await.ok();
    assert_eq!(finished["task"]["status"], "in_review");
    server.act(&id, "claim", json!({})).await.refused(409, "invalid_state");

    server.act(&id, "reject", json!({"feedback": "Add a test."})).await.ok();
    let claim = server.post("/api/tasks/claim", json!({})).await.ok();
    assert_eq!(claim["task"]["attempts"], 1);
    assert!(claim["context"].to_string().contains("Add a test."), "{claim}");
    server.act(&id, "complete", json!({"leaseToken": claim["leaseToken"]})).await.ok();
    assert_eq!(server.task(&dependent).await["status"], "pending");

    assert_eq!(server.act(&id, "approve", json!({})).await.ok()["task"]["status"], "completed");
    assert_eq!(server.task(&dependent).await["status"], "queued");
}
