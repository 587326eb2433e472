//! Questions and review, from the agent's side.

use serde_json::{Value, json};

use super::{FIRST, holder, server_with};
use crate::support::{Bridge, Server, eventually};

async fn open_questions(server: &Server) -> Vec<Value> {
    server.get("/api/questions").await.ok()["questions"].as_array().unwrap().clone()
}

async fn answer(server: &Server, text: &str) {
    let question = eventually("a question is open", async || open_questions(server).await.pop());
    let path = format!("/api/questions/{}/answer", question.await["id"]);
    server.post(&path, json!({"answer": text})).await.ok();
}

#[tokio::test]
async fn an_answer_reaches_the_waiting_agent() {
    let server = server_with(1).await;
    let mut bridge = Bridge::start(&server.sandbox).await;
    let question = json!({"taskId": 1, "question": "Which?", "options": ["This", "That"]});
    let call = bridge.begin_call("ask_human", question).await;
    let first = bridge.notification("notifications/progress").await;
    let second = bridge.notification("notifications/progress").await;
    assert_eq!(first["progressToken"], call);
    assert!(second["progress"].as_f64() > first["progress"].as_f64());
    assert_eq!(open_questions(&server).await[0]["options"], json!(["This", "That"]));

    answer(&server, "That").await;
    assert_eq!(bridge.finish_call(call).await.ok()["question"]["answer"], "That");
    assert_eq!(server.task(FIRST).await["status"], "in_progress");
}

#[tokio::test]
async fn asking_again_waits_on_the_same_question() {
    let server = server_with(1).await;
    let mut bridge = holder(&server, &[]).await;
    let question = json!({"question": "May I?", "waitSeconds": 0});
    for _ in 0..2 {
        let reply = bridge.call("ask_human", question.clone()).await.ok();
        assert!(reply["notice"].as_str().unwrap().contains("release_task"));
    }
    assert_eq!(open_questions(&server).await.len(), 1);
    answer(&server, "Yes").await;
    assert_eq!(bridge.call("ask_human", question.clone()).await.ok()["question"]["answer"], "Yes");
    assert!(bridge.call("ask_human", question).await.ok()["question"]["answer"].is_null());
}

#[tokio::test]
async fn a_parked_task_comes_back_with_its_answer() {
    let server = server_with(1).await;
    let mut bridge = holder(&server, &[]).await;
    bridge.call("ask_human", json!({"question": "Which?", "waitSeconds": 1})).await.ok();
    assert_eq!(bridge.call("release_task", json!({})).await.ok()["task"]["waitingOn"], "answer");
    answer(&server, "The blue one").await;
    let claim = bridge.call("claim_task", json!({})).await.ok();
    assert_eq!(claim["context"]["answers"][0]["answer"], "The blue one");
}

#[tokio::test]
async fn rejected_work_can_be_sent_for_review_again() {
    let server = Server::start().await;
    server.create(json!({"title": "Careful", "requiresReview": true})).await;
    let mut bridge = holder(&server, &[]).await;
    let reply = bridge.call("complete_task", json!({"output": "Draft"})).await.ok();
    assert_eq!(reply["task"]["status"], "in_review");
    server.act(FIRST, "reject", json!({"feedback": "Add a test"})).await.ok();

    let got = bridge.call("get_task", json!({"taskId": 1})).await.ok();
    assert_eq!(got["context"]["feedback"][0]["text"], "Add a test");
    bridge.call("complete_task", json!({"taskId": 1, "output": "With a test"})).await.ok();
    let task = server.task(FIRST).await;
    assert_eq!(task["status"], "in_review");
    assert_eq!(task["result"]["output"], "With a test");
}
