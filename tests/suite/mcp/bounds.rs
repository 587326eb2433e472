//! Replies that would be too long for a model to be shown.

use serde_json::{Value, json};

use super::{FIRST, ids};
use crate::support::{Bridge, Server};

async fn bounded(bridge: &mut Bridge, tool: &str, arguments: Value) -> Value {
    let reply = bridge.call(tool, arguments).await;
    assert!(reply.text().encode_utf16().count() <= 40_000, "{tool}");
    reply.ok()
}

async fn read_on(bridge: &mut Bridge, cut: &Value) -> String {
    let (mut text, mut offset) = (String::new(), cut["offset"].clone());
    while !offset.is_null() {
        let place = json!({"taskId": FIRST, "field": cut["field"], "offset": offset});
        let mut page = bounded(bridge, "get_task", place).await;
        text += page["text"].as_str().unwrap();
        offset = page["nextOffset"].take();
    }
    text
}

#[tokio::test]
async fn a_huge_task_can_be_read_whole_in_pages() {
    let server = Server::start().await;
    let prompt: String = (0..50_000).map(|n| format!("{n} \"é🦀\"\n")).collect();
    let paths: Vec<_> = (0..3000).map(|n| format!("src/module{n}.rs")).collect();
    server.create(json!({"title": "Huge", "prompt": prompt, "paths": paths})).await;
    let mut bridge = Bridge::start(&server.sandbox).await;

    let claimed = bounded(&mut bridge, "claim_task", json!({})).await;
    assert_eq!(claimed["task"]["title"], "Huge");
    assert!(claimed["cut"]["rest"].as_str().unwrap().contains("get_task"));
    let cut = &claimed["cut"]["fields"];
    assert_eq!((&cut[0]["field"], &cut[1]["field"]), (&json!("task.paths"), &json!("task.prompt")));
    assert_eq!(read_on(&mut bridge, &cut[0]).await, json!(paths).to_string());
    let start = claimed["task"]["prompt"].as_str().unwrap();
    assert!(format!("{start}{}", read_on(&mut bridge, &cut[1]).await) == prompt);

    let report = json!({"filesModified": paths});
    assert!(bridge.call("report_progress", report).await.text().len() < 200);
    assert!(bounded(&mut bridge, "get_session_state", json!({})).await["cut"].is_object());
}

#[tokio::test]
async fn five_thousand_tasks_are_listed_in_pages_with_no_gap() {
    let server = Server::start().await;
    let mut bridge = Bridge::start(&server.sandbox).await;
    for _ in 0..5 {
        let plan = json!({"tasks": vec![json!({"title": "One of many"}); 1000]});
        assert!(bounded(&mut bridge, "create_plan", plan).await["cut"].is_object());
    }
    let (mut listed, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let mut page =
            bounded(&mut bridge, "list_tasks", json!({"limit": 1000, "cursor": cursor})).await;
        assert_eq!(page["count"], ids(&page["tasks"]).len());
        listed.extend(ids(&page["tasks"]).into_iter().map(str::to_owned));
        cursor = page["nextCursor"].take();
        if cursor.is_null() {
            break;
        }
    }
    assert!(listed.into_iter().eq((1..=5000).rev().map(|n| format!("task_{n:02}"))));
}

#[tokio::test]
async fn a_huge_error_is_cut_too() {
    let server = Server::start().await;
    let name = |n: usize| format!("{}{}", "step".repeat(20), n % 1000);
    let step = |n| json!({"title": "Step", "ref": name(n), "dependsOn": [name(n + 1)]});
    let plan = json!({"tasks": (0..1000).map(step).collect::<Vec<_>>()});
    let reply = Bridge::start(&server.sandbox).await.call("create_plan", plan).await;
    assert!(reply.text().len() <= 40_000);
    reply.refused("dependency_cycle");
}
