use serde_json::{Value, json};

use super::server_with;
use crate::support::{Rest, eventually};

/// The titles found, newest first, once the index is current.
async fn found(server: &Rest, query: &[(&str, &str)]) -> Vec<String> {
    let page = eventually("the index is current", async || {
        let response = server.request("GET", "/api/tasks").query(query).send().await.unwrap();
        assert_eq!(response.status(), 200, "{query:?}");
        response.json::<Value>().await.ok().filter(|page| page["searchIsBehind"].is_null())
    })
    .await;
    let tasks = page["tasks"].as_array().unwrap();
    tasks.iter().map(|task| task["title"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn every_text_of_a_task_is_searched_as_it_now_stands() {
    let server = server_with(json!([
        {"title": "Apple"},
        {"title": "two", "description": "A banana, an apple."},
        {"title": "three", "prompt": "ÉCLAIR 東京都庁"},
        {"title": "four"},
        {"title": "five", "project": "other"},
    ]))
    .await;
    server.act("4", "complete", json!({"output": "damson"})).await.ok();
    server.act("5", "notes", json!({"text": "elder apple"})).await.ok();
    for (words, titles) in [
        ("apple", &["five", "two", "Apple"][..]),
        ("APPLE ban", &["two"]),
        ("éclair", &["three"]),
        ("京都", &["three"]),
        ("damson", &["four"]),
        ("fig", &[]),
    ] {
        assert_eq!(found(&server, &[("q", words)]).await, titles, "{words}");
    }
    assert_eq!(found(&server, &[("q", "apple"), ("project", "other")]).await, ["five"]);

    server.patch("/api/tasks/2", json!({"description": "A fig."})).await.ok();
    server.delete("/api/tasks/1").await.ok();
    assert_eq!(found(&server, &[("q", "apple")]).await, ["five"]);
    assert_eq!(found(&server, &[("q", "fig")]).await, ["two"]);
}

#[tokio::test]
async fn any_text_is_a_valid_query() {
    let server = server_with(json!([{"title": "c++ and src/auth.rs: not near"}])).await;
    for words in ["c++", "src/auth.rs", "\"auth", "NOT", "auth AND", "NEAR(", "auth:*", "-auth\0"] {
        assert_eq!(found(&server, &[("q", words)]).await.len(), 1, "{words:?}");
    }
    for words in ["\"", "*", "%", "'; --", "\\", "🦀", "auth OR fig", &"z ".repeat(2000)] {
        assert!(found(&server, &[("q", words)]).await.is_empty(), "{words:?}");
    }
}
