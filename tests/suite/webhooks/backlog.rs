//! A webhook that has fallen behind, as retention and the metrics see it.

use serde_json::json;

use super::{
    add,
    receiver::{Answer, Receiver},
};
use crate::support::{Server, eventually};

async fn until_pruned(server: &Server, id: &str) {
    let path = format!("/api/tasks/{id}");
    eventually("it is pruned", async || (server.get(&path).await.status == 404).then_some(()))
        .await;
}

#[tokio::test]
async fn an_undelivered_event_shows_as_lag_and_keeps_its_task_from_being_pruned() {
    let server = Server::start_with(&[("PROFCLAW_RETENTION_DAYS", "0.00002")]).await;
    let receiver = Receiver::start(Answer::Status(503)).await;
    let (awaited, earlier) =
        (server.create(json!({"title": "a"})).await, server.create(json!({"title": "b"})).await);
    server.act(&earlier, "cancel", json!({})).await.ok();
    add(&server, &receiver, json!({"events": ["task.completed"]})).await;
    server.act(&awaited, "complete", json!({"output": "Awaited."})).await.ok();

    until_pruned(&server, &earlier).await;
    let figures = eventually("the lag outgrows the retention period", async || {
        Some(server.metrics().await).filter(|figures| figures["webhook_lag_seconds"] > 3.0)
    })
    .await;
    assert!(figures["webhook_lag_events"] >= 1.0);

    receiver.switch_to(Answer::Status(204));
    assert_eq!(receiver.until(1).await[0].json()["task"]["result"]["output"], "Awaited.");
    until_pruned(&server, &awaited).await;
    eventually("the lag is gone", async || {
        let figures = server.metrics().await;
        (figures["webhook_lag_events"] + figures["webhook_lag_seconds"] == 0.0).then_some(())
    })
    .await;
}
