//! Losing the database, and getting it back.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Url;
use serde_json::json;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};

use super::cluster::{Cluster, replica_at};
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
        // One that is busy may be committing, which is the next test's case.
        cluster.cut_connections("state = 'idle'").await;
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

/// Forwards connections to a port. While `is_open` is false they stay up, and nothing passes.
async fn relay(listener: TcpListener, port: u16, is_open: watch::Receiver<bool>) {
    while let Ok((mut near, _)) = listener.accept().await {
        let mut is_open = is_open.clone();
        tokio::spawn(async move {
            let mut far = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            while is_open.wait_for(|open| *open).await.is_ok() {
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut near, &mut far) => return,
                    _ = is_open.changed() => {}
                }
            }
        });
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_falls_silent_hangs_nobody() {
    let cluster = Cluster::start();
    let mut url = Url::parse(&cluster.url).unwrap();
    let (listener, port) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), url.port().unwrap());
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    let (network, is_open) = watch::channel(true);
    tokio::spawn(relay(listener, port, is_open));
    let server = replica_at(url.as_str()).await;
    server.create(json!({"title": "t"})).await;

    network.send_replace(false);
    assert_unavailable(&server).await;
    network.send_replace(true);
    until_ready(&server).await;
    assert_eq!(server.get("/api/tasks").await.ok()["total"], 1);
}
