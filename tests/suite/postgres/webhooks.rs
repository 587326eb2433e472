//! A webhook's lease and cursor, watched and moved in the database.

use nix::sys::signal::Signal;
use serde_json::json;

use super::cluster::Cluster;
use crate::{
    support::{connect_to_postgres, eventually},
    webhooks::{
        add, create_tasks,
        receiver::{Answer, Received, Receiver},
        until_webhook,
    },
};

fn seqs(requests: &[Received]) -> Vec<i64> {
    requests.iter().map(|request| request.json()["seq"].as_i64().unwrap()).collect()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_slow_try_renews_its_lease_and_another_replica_takes_over_from_a_dead_one() {
    let (cluster, receiver) = (Cluster::start(), Receiver::start(Answer::Never).await);
    let [mut first] = cluster.replicas().await;
    add(&first, &receiver, json!({})).await;
    create_tasks(&first, 3).await;
    receiver.until(1).await;
    let observer = connect_to_postgres(&cluster.url).await;
    let expiry = async || -> Option<i64> {
        observer.query_one("SELECT lease_expires_at FROM webhooks", &[]).await.unwrap().get(0)
    };
    let first_expiry = expiry().await;
    eventually("the lease is renewed", async || (expiry().await > first_expiry).then_some(()))
        .await;

    let [_second] = cluster.replicas().await;
    first.stop(Signal::SIGKILL).await;
    let unanswered = receiver.switch_to(Answer::Status(200));
    let delivered = receiver.until(3).await;
    assert_eq!(delivered[0].id(), unanswered[0].id());
    assert!(seqs(&delivered).is_sorted(), "{delivered:?}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_webhook_that_resumes_behind_a_pruned_log_goes_on_from_what_is_left() {
    let (cluster, receiver) = (Cluster::start(), Receiver::start(Answer::Status(410)).await);
    let [server] = cluster.replicas().await;
    add(&server, &receiver, json!({})).await;
    create_tasks(&server, 3).await;
    until_webhook(&server, "disabled").await;
    let prune =
        "DELETE FROM events WHERE seq <= 2; UPDATE cursors SET seq = 2 WHERE name = 'pruned'";
    cluster.session(prune).await;
    receiver.switch_to(Answer::Status(200));
    server.admin().post("/api/webhooks/1/test", json!({})).await.ok();
    assert_eq!(seqs(&receiver.until(2).await[1..]), [3]);
    assert!(server.log().contains("the log was pruned"));
}
