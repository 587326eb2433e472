use serde_json::{Value, json};

use crate::support::Server;

fn ids(page: &Value) -> Vec<u32> {
    let number = |task: &Value| task["id"].as_str().unwrap()["task_".len()..].parse().unwrap();
    page["tasks"].as_array().unwrap().iter().map(number).collect()
}

async fn mixed_backlog() -> Server {
    let server = Server::start().await;
    let tasks = json!([
        {"title": "t", "project": "a", "priority": 1, "labels": ["x", "y"], "prompt": "p"},
        {"title": "t", "project": "b", "labels": ["x"], "assignedAgent": "me"},
        {"title": "t", "project": "a", "hold": true},
        {"title": "t", "project": "a", "priority": 2},
        {"title": "t", "project": "b", "parentId": 2, "ref": "child"},
    ]);
    for task in tasks.as_array().unwrap() {
        server.post("/api/tasks/batch", json!({"tasks": [task]})).await.ok();
    }
    server.claim("4", "me").await;
    server
}

#[tokio::test]
async fn filters_narrow_every_page_of_a_list() {
    let server = mixed_backlog().await;
    for (query, expected) in [
        ("", vec![5, 4, 3, 2, 1]),
        ("project=a", vec![4, 3, 1]),
        ("project=none", vec![]),
        ("status=queued,in_progress", vec![5, 4, 1]),
        ("status=pending&project=b", vec![2]),
        ("priority=critical,2", vec![4, 1]),
        ("priority=3&project=a", vec![3]),
        ("labels=x", vec![2, 1]),
        ("labels=x,y", vec![1]),
        ("labels=x&status=pending", vec![2]),
        ("agent=me", vec![4, 2]),
        ("agent=me&project=a", vec![4]),
        ("parentId=task_02", vec![5]),
    ] {
        let (mut found, mut cursor) = (Vec::new(), String::new());
        loop {
            let page =
                server.get(&format!("/api/tasks?limit=2&cursor={cursor}&{query}")).await.ok();
            assert_eq!(page["total"], expected.len(), "{query}");
            found.extend(ids(&page));
            let Some(next) = page["nextCursor"].as_str() else { break };
            cursor = next.to_owned();
        }
        assert_eq!(found, expected, "{query}");
    }
}

#[tokio::test]
async fn a_list_has_summaries_unless_it_is_asked_for_more() {
    let server = mixed_backlog().await;
    assert!(server.get("/api/tasks").await.ok()["tasks"][4].get("prompt").is_none());
    assert_eq!(server.get("/api/tasks?full=true").await.ok()["tasks"][4], server.task("1").await);
}

#[tokio::test]
async fn status_counts_follow_every_move() {
    let server = mixed_backlog().await;
    server.delete("/api/tasks/3").await.ok();
    server.patch("/api/tasks/1", json!({"project": "b"})).await.ok();
    let status = server.get("/api/queue/status").await.ok();
    let count = |project: usize, name: &str| status["projects"][project]["counts"][name].clone();
    assert_eq!([count(0, "in_progress"), count(0, "pending"), count(0, "queued")], [1, 0, 0]);
    assert_eq!([count(1, "pending"), count(1, "queued")], [1, 2]);
}

/// Past this size, a list starts from its label, priority or agent instead of its status.
#[tokio::test]
async fn filters_hold_among_more_tasks_than_are_counted() {
    let server = mixed_backlog().await;
    let crowd = json!({"tasks": vec![json!({"title": "t", "project": "a", "priority": 4}); 1000]});
    for _ in 0..11 {
        server.post("/api/tasks/batch", crowd.clone()).await.ok();
    }
    for (query, expected) in [
        ("labels=x,y&status=queued&project=a", vec![1]),
        ("labels=x", vec![2, 1]),
        ("priority=1,2&project=a", vec![4, 1]),
        ("agent=me", vec![4, 2]),
    ] {
        assert_eq!(
            ids(&server.get(&format!("/api/tasks?{query}")).await.ok()),
            expected,
            "{query}"
        );
    }
    for (query, total) in
        [("project=a", json!([11_003, false])), ("priority=4", json!([10_000, true]))]
    {
        let page = server.get(&format!("/api/tasks?{query}")).await.ok();
        assert_eq!(json!([page["total"], page["totalIsCapped"]]), total);
        assert_eq!(ids(&page)[0], 11_005);
    }
}
