use std::time::Duration;

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Server, eventually};

const REPORTS: [&str; 5] = ["progress", "heartbeat", "complete", "fail", "release"];

async fn claim_for(server: &Server, id: &str, seconds: u32) -> Value {
    let claim = json!({"agent": "a", "leaseSeconds": seconds});
    json!({"leaseToken": server.act(id, "claim", claim).await.ok()["leaseToken"]})
}

#[tokio::test]
async fn a_former_holder_cannot_disturb_the_next() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t"})).await;
    let stale = claim_for(&server, &id, 1).await;
    server.until_status(&id, "queued").await;
    let newest = server.claim(&id, "b").await;

    let before = (server.running_task(&id).await, server.events(&id).await);
    for verb in REPORTS {
        server.act(&id, verb, stale.clone()).await.refused(409, "lease_lost");
    }
    assert_eq!((server.running_task(&id).await, server.events(&id).await), before);
    server.act(&id, "complete", json!({"leaseToken": newest})).await.ok();
    server.act(&id, "complete", stale).await.refused(409, "lease_lost");
}

#[tokio::test]
async fn cancelling_or_retrying_voids_the_token() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t"})).await;
    let proof = claim_for(&server, &id, 300).await;
    for step in ["cancel", "retry"] {
        server.act(&id, step, json!({})).await.ok();
        for verb in REPORTS {
            server.act(&id, verb, proof.clone()).await.refused(409, "lease_lost");
        }
    }
}

#[tokio::test]
async fn a_late_holder_resumes_even_after_its_last_attempt_expired() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t", "maxAttempts": 1})).await;
    let proof = claim_for(&server, &id, 1).await;
    let failed = server.until_status(&id, "failed").await;
    assert_eq!(failed["result"]["error"]["code"], "lease_expired");
    let task = &server.act(&id, "complete", proof).await.ok()["task"];
    assert_eq!(json!([task["status"], task["attempts"]]), json!(["completed", 1]));
}

#[tokio::test]
async fn a_time_limit_ends_an_attempt_whatever_its_heartbeats() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t", "timeoutSeconds": 1, "maxAttempts": 1})).await;
    let proof = claim_for(&server, &id, 300).await;
    let refusal = eventually("a heartbeat is refused", async || {
        Some(server.act(&id, "heartbeat", proof.clone()).await).filter(|reply| reply.status != 200)
    });
    refusal.await.refused(409, "lease_lost");
    assert_eq!(server.until_status(&id, "failed").await["result"]["error"]["code"], "timed_out");
    server.act(&id, "complete", proof).await.refused(409, "lease_lost");
}

#[tokio::test]
async fn more_expiries_than_one_sweep_takes_are_all_recovered() {
    let server = Server::start().await;
    server.post("/api/tasks/batch", json!({"tasks": vec![json!({"title": "t"}); 450]})).await.ok();
    let ids: Vec<_> = (1..=450).map(|id| id.to_string()).collect();
    for ids in ids.chunks(150) {
        join_all(ids.iter().map(|id| claim_for(&server, id, 2))).await;
    }
    eventually("all are queued again", async || {
        let status = server.get("/api/queue/status").await.ok();
        (status["counts"]["queued"] == 450).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_completion_that_races_the_sweep_stays() {
    let server = Server::start().await;
    let race = async |pause| {
        let id = server.create(json!({"title": "t"})).await;
        let proof = claim_for(&server, &id, 1).await;
        tokio::time::sleep(Duration::from_millis(pause)).await;
        server.act(&id, "complete", proof).await.ok();
    };
    join_all((900..1400).step_by(5).map(race)).await;
    let marker = server.create(json!({"title": "swept after the others"})).await;
    claim_for(&server, &marker, 1).await;
    server.until_status(&marker, "queued").await;
    assert_eq!(server.get("/api/queue/status").await.ok()["counts"]["completed"], 100);
}

/// The lease ends during the outage, so only the grace can have moved it on with no expiry.
async fn assert_lease_outlived_outage(server: &Server, id: &str, first: &Value) {
    let task = eventually("the lease has changed", async || {
        Some(server.task(id).await).filter(|task| task["lease"] != *first)
    });
    assert_eq!(task.await["status"], "in_progress");
    assert_eq!(server.event_types(id).await, ["task.created", "task.claimed"]);
}

#[tokio::test]
async fn a_restart_gives_running_leases_one_more_period() {
    let mut server = Server::start().await;
    let id = server.create(json!({"title": "t"})).await;
    claim_for(&server, &id, 5).await;
    let lease = server.task(&id).await["lease"].take();
    assert!(server.stop(Signal::SIGTERM).await.success());
    tokio::time::sleep(Duration::from_secs(5)).await;
    server.start_again().await;
    assert_lease_outlived_outage(&server, &id, &lease).await;
}

#[tokio::test]
async fn a_suspension_gives_running_leases_one_more_period() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t"})).await;
    claim_for(&server, &id, 5).await;
    let lease = server.task(&id).await["lease"].take();
    server.signal(Signal::SIGSTOP);
    tokio::time::sleep(Duration::from_secs(5)).await;
    server.signal(Signal::SIGCONT);
    assert_lease_outlived_outage(&server, &id, &lease).await;
}
