use futures_util::future::join_all;
use serde_json::json;

use super::{call, scripted, text, tool, until_ended, until_tool};
use crate::{
    postgres::cluster::Cluster,
    support::{Bridge, eventually},
};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_replica_follows_the_configs_and_lists_every_bridge() {
    let cluster = Cluster::start();
    let [a, b] = cluster.replicas().await;
    let posts = [&a, &b, &a, &b].map(|replica| replica.post("/api/mcp/servers", scripted("old")));
    let mut replies = join_all(posts).await;
    replies.sort_by_key(|reply| reply.status);
    assert_eq!(replies.iter().map(|reply| reply.status).collect::<Vec<_>>(), [201, 409, 409, 409]);
    let path = format!("/api/mcp/servers/{}", replies[0].body["server"]["id"]);

    a.admin().post(&format!("{path}/approve"), json!({})).await.ok();
    for replica in [&a, &b] {
        until_tool(replica, "old__odd_name").await;
        assert_eq!(text(call(replica, "old__odd_name", json!({})).await, false), "odd\u{fffd}");
    }
    b.delete(&path).await.ok();
    for replica in [&a, &b] {
        until_ended(&replica.sandbox, "checkout/pids").await;
        assert_eq!(tool(replica, "old__odd_name").await, None);
    }

    let _bridge = Bridge::start(&a.sandbox).await;
    eventually("the other replica lists the bridge", async || {
        let list = b.get("/api/mcp/clients").await.ok();
        (list["clients"][0]["agent"] == "test-client").then_some(())
    })
    .await;
}
