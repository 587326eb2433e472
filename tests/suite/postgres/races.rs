//! Races that a single writer hides. Each is forced, by stopping one side short of its commit.

use serde_json::json;

use super::cluster::Cluster;
use crate::{
    server::events,
    support::{Reply, Rest},
};

/// Lets `first` do all its work, and then `second` all that it can, before either commits.
async fn race(
    cluster: &Cluster,
    first: impl Future<Output = Reply>,
    second: impl Future<Output = Reply>,
) -> (Reply, Reply) {
    let gate = cluster.hold_commits().await;
    let second = async {
        cluster.until_waiting_for_locks(1).await;
        second.await
    };
    let opening = async {
        cluster.until_waiting_for_locks(2).await;
        drop(gate);
    };
    let (first, second, ()) = tokio::join!(first, second, opening);
    (first, second)
}

async fn create(server: &Rest) -> String {
    server.create(json!({"title": "t"})).await
}

async fn complete(server: &Rest, id: &str) -> Reply {
    server.act(id, "complete", json!({})).await
}

async fn depend(server: &Rest, id: &str, prerequisite: &str) -> Reply {
    server.patch(&format!("/api/tasks/{id}"), json!({"dependsOn": [prerequisite]})).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_task_is_queued_when_the_last_two_that_it_waits_for_finish_together() {
    let cluster = Cluster::start();
    let [a, b] = cluster.replicas().await;
    let prerequisites = [create(&a).await, create(&a).await];
    let dependent = a.create(json!({"title": "t", "dependsOn": prerequisites})).await;
    let parent = create(&a).await;
    let subtask = json!({"title": "t", "parentId": parent});
    let subtasks = [a.create(subtask.clone()).await, a.create(subtask).await];

    for (waiter, [one, other]) in [(dependent, prerequisites), (parent, subtasks)] {
        let (first, second) = race(&cluster, complete(&a, &one), complete(&b, &other)).await;
        first.ok();
        second.ok();
        assert_eq!(a.task(&waiter).await["status"], "queued");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_edge_added_as_its_target_completes_strands_nothing() {
    let cluster = Cluster::start();
    let [a, b] = cluster.replicas().await;
    for (edge_is_first, is_edit) in [(true, true), (true, false), (false, true), (false, false)] {
        let (target, edited) = (create(&a).await, create(&a).await);
        let edge = async {
            match is_edit {
                true => depend(&a, &edited, &target).await,
                false => a.post("/api/tasks", json!({"title": "t", "dependsOn": [target]})).await,
            }
        };
        let (linked, completed) = if edge_is_first {
            race(&cluster, edge, complete(&b, &target)).await
        } else {
            let (completed, linked) = race(&cluster, complete(&b, &target), edge).await;
            (linked, completed)
        };
        completed.ok();
        let dependent = a.task(linked.ok()["task"]["id"].as_str().unwrap()).await;
        assert_eq!(
            json!([dependent["status"], dependent["dependsOn"]]),
            json!(["queued", [target]])
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn two_edits_that_share_no_task_cannot_close_a_cycle() {
    let cluster = Cluster::start();
    let [a, b] = cluster.replicas().await;
    let [w, x, y, z] = [create(&a).await, create(&a).await, create(&a).await, create(&a).await];
    depend(&a, &w, &x).await.ok();
    depend(&a, &y, &z).await.ok();
    let (first, second) = race(&cluster, depend(&a, &x, &y), depend(&b, &z, &w)).await;
    first.ok();
    second.refused(409, "dependency_cycle");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn of_two_claims_on_one_task_or_on_overlapping_paths_one_wins() {
    let cluster = Cluster::start();
    let [a, b] = cluster.replicas().await;
    for paths in [vec!["docs"], vec!["src", "src/main.rs"]] {
        for path in paths {
            a.create(json!({"title": "t", "paths": [path]})).await;
        }
        let claims = [&a, &b].map(|server| server.post("/api/tasks/claim", json!({})));
        let [first, second] = claims;
        let (first, second) = race(&cluster, first, second).await;
        assert_eq!(first.ok()["task"]["status"], "in_progress");
        assert!(second.ok()["task"].is_null());
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn two_reports_of_one_file_are_a_conflict() {
    let cluster = Cluster::start();
    let [a, b] = cluster.replicas().await;
    let (one, other) = (create(&a).await, create(&a).await);
    let report = json!({"filesModified": ["lib.rs"]});
    let first = a.act(&one, "progress", report.clone());
    let (_, second) = race(&cluster, first, b.act(&other, "progress", report)).await;
    assert_eq!(second.ok()["conflicts"], json!([{"path": "lib.rs", "taskId": one}]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_claim_waits_for_an_edit_and_gets_the_edited_task() {
    let cluster = Cluster::start();
    let [a, b] = cluster.replicas().await;
    create(&a).await;
    let edit = a.patch("/api/tasks/1", json!({"title": "edited"}));
    let (_, claimed) = race(&cluster, edit, b.post("/api/tasks/claim", json!({}))).await;
    assert_eq!(claimed.ok()["task"]["title"], "edited");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn one_idempotency_key_on_two_replicas_creates_one_task() {
    let cluster = Cluster::start();
    let servers = cluster.replicas().await;
    let [a, b] = servers.each_ref().map(|server| server.with_header("idempotency-key", "k"));
    let [first, second] = [&a, &b].map(|it| it.post("/api/tasks", json!({"title": "t"})));
    let (first, second) = race(&cluster, first, second).await;
    assert_eq!(first.ok(), second.ok());
    assert_eq!(servers[0].get("/api/tasks").await.ok()["total"], 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_reader_misses_no_event_of_a_transaction_that_commits_after_a_later_one() {
    let cluster = Cluster::start();
    let [a, b] = cluster.replicas().await;
    let early = create(&a).await;
    a.create(json!({"title": "t", "dependsOn": [early]})).await;
    let obstacle = cluster.session("BEGIN; SELECT FROM tasks WHERE id = 2 FOR UPDATE").await;
    let overtaking = async {
        cluster.until_waiting_for_locks(1).await;
        create(&b).await;
        let seen = events::read(events::open(&b, "?after=2").await, 1).await;
        drop(obstacle);
        seen
    };
    let (completed, seen) = tokio::join!(complete(&a, &early), overtaking);
    completed.ok();
    assert_eq!(json!([seen[0]["seq"], seen[0]["type"]]), json!([3, "task.created"]));
    let next = &events::read(events::open(&b, "?after=3").await, 1).await[0];
    assert_eq!(json!([next["seq"], next["type"]]), json!([4, "task.completed"]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_victim_of_a_deadlock_is_run_again() {
    let cluster = Cluster::start();
    // A waiter looks for a deadlock only once, so the cycle must be closed by then.
    cluster.session("ALTER DATABASE postgres SET deadlock_timeout = '5s'").await;
    let [server] = cluster.replicas().await;
    let first = create(&server).await;
    let second = server.create(json!({"title": "t", "dependsOn": [first]})).await;
    let rival = "SET deadlock_timeout = '1h'; BEGIN; SELECT FROM tasks WHERE id = 2 FOR UPDATE";
    let rival = cluster.session(rival).await;
    let closing = async {
        cluster.until_waiting_for_locks(1).await;
        rival.batch_execute("SELECT FROM tasks WHERE id = 1 FOR UPDATE; COMMIT").await.unwrap();
    };
    tokio::join!(complete(&server, &first), closing).0.ok();
    assert_eq!(server.task(&second).await["status"], "queued");
    let types = server.event_types(&first).await;
    assert_eq!(types.iter().filter(|it| *it == "task.completed").count(), 1);
}
