use serde_json::json;

use super::{BEADS, assert_fields, assert_warned, by_source, drain, export, import};
use crate::support::Server;

#[tokio::test]
async fn issues_arrive_with_their_text_times_and_edges() {
    let server = Server::start().await;
    let saved =
        format!("\u{feff}{}", BEADS.replace('\n', "\r\n\r\n").replace("closed\"", "CLOSED\""));
    let saved = saved.replace("+02:00", "+0200");
    for (project, file) in [("clean", BEADS), ("saved", &saved)] {
        let summary = import(&server, file, &["--project", project]).await;
        assert_eq!(summary["created"], 4);
        assert_warned(&summary, &["\"pay, later\"", "waits-for edge to shop-b2", "left out: 1"]);

        let tasks = by_source(&server, project).await;
        let epic = json!({
            "status": "completed", "priority": 1, "source": "beads",
            "createdAt": "2026-03-01T08:00:00.123Z", "completedAt": "2026-03-04T09:00:00.000Z",
            "result": {"success": true, "output": "Shipped behind a flag."},
            "metadata": {"issue_type": "epic"},
        });
        assert_fields(&tasks["shop-a1"], epic);
        let form = json!({
            "waitingOn": "dependencies", "parentId": "shop-a1", "dependsOn": ["shop-b2"],
            "priority": 2, "labels": ["web"],
            "prompt": "## Design\n\nOne page.\n\n## Acceptance criteria\n\nCards are masked.\n\n\
                       ## Notes\n\nMind autofill.",
        });
        assert_fields(&tasks["shop-a1.1"], form);
        let table = &tasks["shop-b2"];
        assert_fields(table, json!({"status": "queued", "priority": 4, "assignedAgent": null}));
        assert_eq!(table["metadata"]["dependencies"][0]["type"], "supersedes");
        assert_fields(&tasks["shop-c3"], json!({"waitingOn": "hold", "dependsOn": []}));

        let path = format!("/api/tasks/{}", tasks["shop-a1.1"]["id"].as_str().unwrap());
        let note = json!({"text": "Use the new field.", "author": "reviewer", "at": "2026-03-02T08:00:00.000Z"});
        assert_eq!(server.get(&path).await.ok()["context"]["notes"], json!([note]));
        assert_eq!(drain(&server, project).await, ["shop-b2", "shop-a1.1"]);
    }
    let before = export(&server).await;
    assert_eq!(import(&server, BEADS, &["--project", "clean"]).await["skipped"], 4);
    assert_eq!(export(&server).await, before);
}

#[tokio::test]
async fn whatever_edges_a_file_holds_all_of_it_drains() {
    let server = Server::start().await;
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..12 {
        let mut file = String::new();
        for id in 0..10 {
            let edges: Vec<_> = (0..random.usize(..4))
                .map(|_| {
                    let kind = if random.bool() { "blocks" } else { "parent-child" };
                    json!({"depends_on_id": format!("b-{}", random.usize(..11)), "type": kind})
                })
                .collect();
            file += &format!(
                "{}\n",
                json!({"id": format!("b-{id}"), "title": "t", "dependencies": edges})
            );
        }
        let project = format!("round{round}");
        import(&server, &file, &["--project", &project]).await;
        assert_eq!(drain(&server, &project).await.len(), 10, "{file}");
    }
}
