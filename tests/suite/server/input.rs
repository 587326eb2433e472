use serde_json::json;

use crate::support::Server;

#[tokio::test]
async fn a_mistake_is_refused_by_field() {
    let server = Server::start().await;
    for (body, field) in [
        (json!({}), "title"),
        (json!({"title": "  "}), "title"),
        (json!({"title": "t", "dependson": [1]}), "dependson"),
        (json!({"title": "t", "priority": 5}), "priority"),
        (json!({"title": "t", "runAt": "tomorrow"}), "runAt"),
        (json!({"title": "t", "maxAttempts": 0}), "maxAttempts"),
        (json!({"title": "t", "prompt": "a\0b"}), "prompt"),
    ] {
        let refusal = server.post("/api/tasks", body).await.refused(400, "invalid_input");
        assert_eq!(refusal["details"]["field"], field, "{refusal}");
        assert!(refusal["error"].as_str().unwrap().contains(field), "{refusal}");
    }
    assert_eq!(server.get("/api/tasks").await.ok()["total"], 0);
}

#[tokio::test]
async fn unknown_routes_and_broken_json_get_the_error_shape() {
    let server = Server::start().await;
    server.get("/api/nothing").await.refused(404, "not_found");
    server.get("/api/tasks/banana").await.refused(404, "not_found");
    let refusal = server.send("PUT", "/api/tasks", None).await.refused(405, "method_not_allowed");
    assert!(refusal["error"].as_str().unwrap().contains("does not take PUT"), "{refusal}");
    server.get("/api/tasks?stauts=queued").await.refused(400, "invalid_input");
    for body in ["{\"title\":", "[\"t\"]", "title=t", "{\"title\": \"\\ud800\"}"] {
        server.send("POST", "/api/tasks", Some(body.into())).await.refused(400, "invalid_input");
    }
}

#[tokio::test]
async fn a_body_is_json_however_it_was_saved_or_labelled() {
    let server = Server::start().await;
    let curl = server.with_header("content-type", "application/x-www-form-urlencoded");
    let body = "\u{feff}\r\n{\r\n\"title\": \"t\"\r\n}\r\n";
    assert_eq!(curl.send("POST", "/api/tasks", Some(body.into())).await.ok()["task"]["title"], "t");
}

#[tokio::test]
async fn text_comes_back_exactly_as_it_was_sent() {
    let server = Server::start().await;
    let text = " '; DROP TABLE tasks; -- <b>\r\n\t\u{1b}[31m e\u{301} 日本語 🦀 \\ \" %s ?1 ";
    let metadata = json!({"z": text, "a": [1.1, null, {"n": 9_007_199_254_740_993_u64}]});
    let id = server.create(json!({"title": text, "prompt": text, "metadata": metadata})).await;
    server.act(&id, "complete", json!({"output": text})).await.ok();
    let task = server.task(&id).await;
    assert_eq!(
        json!([task["title"], task["prompt"], task["result"]["output"]]),
        json!([text, text, text])
    );
    assert_eq!(task["metadata"].to_string(), metadata.to_string());
}

#[tokio::test]
async fn a_tools_arguments_work_as_the_body() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t"})).await;
    let arguments =
        json!({"taskId": 1, "progress": "65", "filesModified": "[\"a.rs\"]", "message": null});
    let task = &server.act(&id, "progress", arguments).await.ok()["task"];
    assert_eq!(json!([task["progress"], task["filesModified"]]), json!([65, ["a.rs"]]));
    server.act(&id, "progress", json!({"taskId": "task_02"})).await.refused(400, "invalid_input");
}
