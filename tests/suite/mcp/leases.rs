//! The leases that the bridge keeps for its model.

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::json;

use super::{FIRST, SECOND, holder, server_with, session_state};
use crate::support::{Bridge, Server, eventually};

const SHORT_LEASE: (&str, &str) = ("PROFCLAW_LEASE_SECONDS", "2");

#[tokio::test]
async fn eight_bridges_drain_one_queue_with_no_duplicate() {
    let server = server_with(200).await;
    let drain = async |_| {
        let mut bridge = Bridge::start(&server.sandbox).await;
        let mut claim = bridge.call("claim_task", json!({})).await.ok();
        let mut done = Vec::new();
        while let Some(id) = claim["task"]["id"].as_str() {
            done.push(id.to_owned());
            bridge.call("report_progress", json!({"progress": 50})).await.ok();
            claim = bridge.call("complete_task", json!({"next": {}})).await.ok()["next"].take();
        }
        done
    };
    let mut done = join_all((0..8).map(drain)).await.concat();
    assert_eq!(done.len(), 200);
    done.sort();
    done.dedup();
    assert_eq!(done.len(), 200);
    assert_eq!(server.get("/api/queue/status").await.ok()["counts"]["completed"], 200);
}

#[tokio::test]
async fn of_eight_bridges_that_report_on_one_task_one_wins() {
    let server = server_with(1).await;
    let mut bridges = join_all((0..8).map(|_| Bridge::start(&server.sandbox))).await;
    let reports = bridges.iter_mut().map(|it| it.call("report_progress", json!({"taskId": 1})));
    let (refused, won): (Vec<_>, Vec<_>) =
        join_all(reports).await.into_iter().partition(|reply| reply.is_error());
    assert_eq!(won.len(), 1);
    for reply in refused {
        assert!(reply.refused("task_held").contains("test-client in checkout"));
    }
}

#[tokio::test]
async fn first_reports_sent_together_make_one_claim() {
    let server = server_with(1).await;
    let mut bridge = Bridge::start(&server.sandbox).await;
    let mut calls = Vec::new();
    for progress in 1..=5 {
        let report = json!({"taskId": 1, "progress": progress});
        calls.push(bridge.begin_call("report_progress", report).await);
    }
    for call in calls {
        bridge.finish_call(call).await.ok();
    }
    assert_eq!(bridge.call("claim_task", json!({"taskId": 1})).await.ok()["task"]["attempts"], 1);
}

#[tokio::test]
async fn every_way_of_stopping_releases_every_task() {
    let server = server_with(2).await;
    for how in [None, Some(Signal::SIGINT), Some(Signal::SIGTERM)] {
        let mut bridge = holder(&server, &[]).await;
        bridge.call("report_progress", json!({"taskId": SECOND, "progress": 40})).await.ok();
        bridge.begin_call("claim_task", json!({"labels": ["none"], "waitSeconds": 300})).await;
        bridge.notification("notifications/progress").await;
        assert!(bridge.stop(how).await.success());
        for id in [FIRST, SECOND] {
            let task = server.task(id).await;
            assert_eq!((&task["status"], &task["attempts"]), (&json!("queued"), &json!(0)));
        }
        assert_eq!(server.task(SECOND).await["progress"], 40);
    }
}

#[tokio::test]
async fn a_lease_is_renewed_until_its_bridge_is_killed() {
    let server = server_with(1).await;
    let mut bridge = holder(&server, &[SHORT_LEASE]).await;
    let first_expiry = server.task(FIRST).await["lease"]["expiresAt"].take();
    eventually("the lease is renewed", async || {
        let expiry = server.task(FIRST).await["lease"]["expiresAt"].take();
        (expiry.as_str() > first_expiry.as_str()).then_some(())
    })
    .await;
    bridge.stop(Some(Signal::SIGKILL)).await;
    assert_eq!(server.until_status(FIRST, "queued").await["attempts"], 1);
}

#[tokio::test]
async fn an_idle_bridge_lets_its_task_go_and_resumes_when_it_wakes() {
    let server = server_with(1).await;
    let mut bridge = holder(&server, &[SHORT_LEASE, ("PROFCLAW_IDLE_SECONDS", "1")]).await;
    server.until_status(FIRST, "queued").await;
    eventually("any call resumes the attempt", async || {
        session_state(&mut bridge).await;
        (server.task(FIRST).await["status"] == "in_progress").then_some(())
    })
    .await;
    bridge.call("complete_task", json!({})).await.ok();
    assert_eq!(server.task(FIRST).await["attempts"], 1);
}

#[tokio::test]
async fn a_lost_task_is_taken_again_only_by_an_explicit_claim() {
    let server = server_with(1).await;
    let mut bridge = holder(&server, &[]).await;
    server.act(FIRST, "release", json!({"force": true})).await.ok();
    let token = server.claim(FIRST, "successor").await;
    let before = server.running_task(FIRST).await;
    for tool in ["report_progress", "complete_task", "fail_task", "release_task"] {
        let error = bridge.call(tool, json!({"taskId": 1})).await.refused("lease_lost");
        assert!(error.contains("Stop") && error.contains("claim_task"), "{error}");
    }
    assert_eq!(server.running_task(FIRST).await, before);

    server.act(FIRST, "release", json!({"leaseToken": token})).await.ok();
    bridge.call("report_progress", json!({"taskId": 1})).await.refused("lease_lost");
    bridge.call("claim_task", json!({"taskId": 1})).await.ok();
    bridge.call("complete_task", json!({})).await.ok();
}

#[tokio::test]
async fn a_report_with_no_id_never_lands_on_the_wrong_task() {
    let server = server_with(2).await;
    let mut bridge = holder(&server, &[SHORT_LEASE]).await;
    bridge.call("claim_task", json!({})).await.ok();
    server.act(FIRST, "cancel", json!({})).await.ok();
    eventually("a heartbeat finds the loss", async || {
        session_state(&mut bridge).await.get("otherTasks").is_none().then_some(())
    })
    .await;
    let error = bridge.call("complete_task", json!({})).await.refused("invalid_input");
    assert!(error.contains(FIRST) && error.contains(SECOND), "{error}");
    bridge.call("complete_task", json!({"taskId": FIRST})).await.refused("lease_lost");
    assert_eq!(bridge.call("complete_task", json!({})).await.ok()["task"]["id"], SECOND);
}

#[tokio::test]
async fn a_call_rides_out_a_restart() {
    let mut server = server_with(1).await;
    let mut bridge = holder(&server, &[]).await;
    server.stop(Signal::SIGKILL).await;
    let call = bridge.begin_call("complete_task", json!({"output": "Kept"})).await;
    server.start_again().await;
    bridge.finish_call(call).await.ok();
    assert_eq!(server.task(FIRST).await["result"]["output"], "Kept");
}

#[tokio::test]
async fn a_waiting_claim_wakes_for_a_new_task() {
    let server = Server::start().await;
    let mut bridge = Bridge::start(&server.sandbox).await;
    let call = bridge.begin_call("claim_task", json!({"waitSeconds": 300})).await;
    bridge.notification("notifications/progress").await;
    server.create(json!({"title": "Late"})).await;
    assert_eq!(bridge.finish_call(call).await.ok()["task"]["title"], "Late");
}
