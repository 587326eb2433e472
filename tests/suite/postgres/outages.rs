//! Losing the database, and getting it back.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;

use super::{
    cluster::{Cluster, replica_at},
    relay::Relay,
};
use crate::{
    server::events,
    support::{Rest, eventually},
};

async fn until_ready(server: &Rest) {
    eventually("the server is ready", async || {
        (server.get("/api/health/ready").await.status == 200).then_some(())
    })
    .await;
}

async fn assert_unavailable(server: &Rest) {
    let replies = tokio::join!(
        server.post("/api/tasks", json!({"title": "lost"})),
        server.get("/api/tasks"),
        server.get("/api/health/ready"),
    );
    for reply in <[_; 3]>::from(replies) {
        reply.refused(503, "unavailable");
    }
    server.get("/api/health").await.ok();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_outage_gives_503_and_costs_nobody_a_lease() {
    let cluster = Cluster::start();
    let [a, b] = cluster.replicas().await;
    let id = a.create(json!({"title": "t"})).await;
    let claimed = a.act(&id, "claim", json!({"leaseSeconds": 8})).await.ok();
    cluster.crash().await;
    let lease_ends = tokio::time::sleep(Duration::from_secs(8));
    tokio::join!(assert_unavailable(&a), assert_unavailable(&b), lease_ends);

    cluster.pg_ctl(&["start"]).await;
    until_ready(&b).await;
    eventually("the sweep has given the lease another period", async || {
        let task = b.task(&id).await;
        assert_eq!(task["status"], "in_progress");
        (task["lease"] != claimed["task"]["lease"]).then_some(())
    })
    .await;
    a.act(&id, "complete", json!({"leaseToken": claimed["leaseToken"]})).await.ok();
    assert_eq!(a.event_types(&id).await, ["task.created", "task.claimed", "task.completed"]);
    assert_eq!(a.get("/api/tasks").await.ok()["total"], 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn waiting_claims_and_streams_outlive_a_cut_connection() {
    let cluster = Cluster::start();
    let [a, b] = cluster.replicas().await;
    let stream = events::open(&a, "").await;
    let claims = join_all((0..5).map(|_| a.post("/api/tasks/claim", json!({"waitSeconds": 50}))));
    let cut_and_create = async {
        a.post("/api/tasks/claim", json!({"waitSeconds": 1})).await.ok();
        cluster.cut_connections("TRUE").await;
        b.post("/api/tasks/batch", json!({"tasks": vec![json!({"title": "t"}); 5]})).await.ok();
    };
    for claimed in tokio::join!(claims, cut_and_create).0 {
        assert_eq!(claimed.ok()["task"]["status"], "in_progress");
    }
    assert_eq!(events::read(stream, 10).await[9]["seq"], 10);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_that_is_cut_off_is_neither_acknowledged_nor_repeated() {
    let cluster = Cluster::start();
    let [server] = cluster.replicas().await;
    let gate = cluster.hold_commits().await;
    let cutting = async {
        cluster.until_waiting_for_locks(1).await;
        cluster.cut_connections("wait_event_type = 'Lock'").await;
        drop(gate);
    };
    let (reply, ()) = tokio::join!(server.post("/api/tasks", json!({"title": "t"})), cutting);
    reply.refused(503, "unavailable");
    assert_eq!(server.get("/api/tasks").await.ok()["total"], 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_request_that_only_reads_survives_a_cut_at_any_point() {
    let cluster = Cluster::start();
    let relay = Relay::start(&cluster.url).await;
    for packets in 0..24 {
        // A server for each round, so that no login meets more cuts than it has tries.
        let server = replica_at(&relay.url).await;
        let claim = async || server.post("/api/tasks/claim", json!({"waitSeconds": 0})).await.ok();
        claim().await;
        // The first cut forces a new connection. The second moves from its login to its commit.
        relay.cut_after([0, packets]);
        while relay.has_cuts_left() {
            assert!(claim().await["task"].is_null());
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_whose_answer_is_lost_is_not_repeated() {
    let cluster = Cluster::start();
    let relay = Relay::start(&cluster.url).await;
    let server = replica_at(&relay.url).await;
    let (mut sent, mut cut_points) = (0, (0..8).cycle());
    let in_doubt = eventually("a commit is cut", async || {
        relay.cut_after(cut_points.next());
        while relay.has_cuts_left() {
            sent += 1;
            let reply = server.post("/api/tasks", json!({"title": format!("task {sent}")})).await;
            if reply.status == 503 {
                return Some(format!("task {sent}"));
            }
            reply.ok();
        }
        None
    })
    .await;
    let stored = eventually("the commit has landed", async || {
        let page = server.get("/api/tasks?limit=200").await.ok();
        page["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .any(|task| task["title"] == in_doubt)
            .then_some(page)
    })
    .await;
    assert_eq!(stored["total"], sent);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_falls_silent_hangs_nobody() {
    let cluster = Cluster::start();
    let relay = Relay::start(&cluster.url).await;
    let server = replica_at(&relay.url).await;
    server.create(json!({"title": "t"})).await;

    relay.set_silent(true);
    assert_unavailable(&server).await;
    relay.set_silent(false);
    until_ready(&server).await;
    assert_eq!(server.get("/api/tasks").await.ok()["total"], 1);
}
