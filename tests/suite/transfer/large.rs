use std::{fmt::Write, time::Duration};

use serde_json::json;

use super::assert_fields;
use crate::support::Server;

const TASKS: usize = 3000;

/// Half is a chain that its last edge closes, and half a line of subtasks that waits for it.
fn deep_file() -> String {
    let mut file = "{\"profclaw\":{\"version\":1,\"converted\":true}}\n".to_owned();
    for id in 1..=TASKS {
        let edge = match id {
            _ if id < TASKS / 2 => format!("\"dependsOn\":[{}]", id + 1),
            _ if id <= TASKS / 2 + 1 => "\"dependsOn\":[1]".to_owned(),
            _ => format!("\"parentId\":{}", id - 1),
        };
        writeln!(file, "{{\"task\":{{\"id\":{id},\"title\":\"t\",{edge}}}}}").unwrap();
    }
    file + &json!({"end": {"tasks": TASKS, "events": 0}}).to_string()
}

#[tokio::test]
async fn a_deep_import_appears_at_once_and_costs_no_lease() {
    let server = Server::start().await;
    let held = server.create(json!({"title": "Held", "project": "own"})).await;
    let claim = server.act(&held, "claim", json!({"leaseSeconds": 1})).await.ok();
    let beat = async {
        loop {
            let proof = json!({"leaseToken": claim["leaseToken"]});
            let status = server.act(&held, "heartbeat", proof).await.status;
            assert!(matches!(status, 200 | 503), "{status}");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let read = async {
        loop {
            let page = server.get("/api/tasks?project=default&limit=1").await.ok();
            assert!(page["total"] == 0 || page["total"] == TASKS, "{}", page["total"]);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let summary = tokio::select! {
        reply = server.send("POST", "/api/import", Some(deep_file())) => reply.ok(),
        _ = async { tokio::join!(beat, read) } => unreachable!(),
    };
    assert_eq!(server.event_types(&held).await, ["task.created", "task.claimed"]);
    assert_eq!(summary["warnings"].as_array().unwrap().len(), 1, "{summary}");
    let status = server.get("/api/queue/status?project=default").await.ok();
    assert_fields(&status["counts"], json!({"queued": 1, "pending": TASKS - 1}));
    assert_eq!(server.task(&(TASKS + 1).to_string()).await["waitingOn"], "dependencies");
}
