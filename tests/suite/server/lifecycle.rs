use serde_json::json;

use crate::support::Server;

#[tokio::test]
async fn a_task_goes_from_creation_to_its_result() {
    let server = Server::start().await;
    let created = server.post("/api/tasks", json!({"title": "Fix the expiry bug"})).await;
    assert_eq!(created.status, 201);
    let task = &created.body["task"];
    assert_eq!(
        json!([task["id"], task["status"], task["priority"], task["project"], task["maxAttempts"]]),
        json!(["task_01", "queued", 3, "default", 3])
    );

    let claim = server.post("/api/tasks/claim", json!({"agent": "a"})).await.ok();
    let token = &claim["leaseToken"];
    assert_eq!(claim["task"]["lease"]["agent"], "a");
    let report = json!({"progress": 65, "message": "Testing", "filesModified": ["a.rs"], "leaseToken": token});
    server.act("task_01", "progress", report).await.ok();
    server.act("task_01", "heartbeat", json!({"leaseToken": token})).await.ok();
    let result =
        json!({"output": "Fixed.", "filesModified": ["./a.rs", "b.rs"], "leaseToken": token});
    server.act("task_01", "complete", result).await.ok();

    let task = server.task("task_01").await;
    assert_eq!(task["result"], json!({"success": true, "output": "Fixed."}));
    assert_eq!(task["filesModified"], json!(["a.rs", "b.rs"]));
    assert_eq!(
        json!([task["status"], task["progress"], task["attempts"]]),
        json!(["completed", 100, 1])
    );
    assert_eq!(
        server.event_types("task_01").await,
        ["task.created", "task.claimed", "task.progress", "task.completed"]
    );
    let shown = format!("{task} {:?} {}", server.events("task_01").await, server.log());
    assert!(!shown.contains(token.as_str().unwrap()));
}

#[tokio::test]
async fn reports_without_a_token_use_an_open_lease() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t"})).await;
    for progress in [10, 20] {
        let task = &server.act(&id, "progress", json!({"progress": progress})).await.ok()["task"];
        assert_eq!(json!([task["status"], task["attempts"]]), json!(["in_progress", 1]));
    }
    server.send("POST", &format!("/api/tasks/{id}/complete"), None).await.ok();
    server.act(&id, "complete", json!({})).await.refused(409, "invalid_state");

    let id = server.create(json!({"title": "t"})).await;
    let failed = server.act(&id, "fail", json!({"error": "No."})).await.ok();
    let error = json!({"code": "agent_failed", "message": "No."});
    assert_eq!(failed["task"]["result"], json!({"success": false, "error": error}));
}

#[tokio::test]
async fn only_force_overrides_a_holder_or_a_wait() {
    let server = Server::start().await;
    let held = server.create(json!({"title": "t"})).await;
    let token = server.claim(&held, "the-holder").await;
    let waiting = server.create(json!({"title": "t", "hold": true})).await;
    for (id, code, cause) in [(&held, "task_held", "the-holder"), (&waiting, "not_ready", "hold")] {
        for verb in ["progress", "complete", "fail"] {
            let refusal = server.act(id, verb, json!({})).await.refused(409, code);
            assert!(refusal["error"].as_str().unwrap().contains(cause), "{refusal}");
        }
        server.act(id, "complete", json!({"force": true})).await.ok();
        assert_eq!(server.events(id).await.last().unwrap()["data"]["forced"], true);
    }
    server.act(&held, "complete", json!({"leaseToken": token})).await.refused(409, "lease_lost");
}

#[tokio::test]
async fn a_retried_failure_backs_off_until_attempts_run_out() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t", "maxAttempts": 2})).await;
    let fail = async || {
        let report =
            json!({"error": "Flaky.", "retry": true, "leaseToken": server.claim(&id, "a").await});
        server.act(&id, "fail", report).await.ok()["task"].take()
    };
    let task = fail().await;
    assert_eq!(json!([task["status"], task["waitingOn"]]), json!(["pending", "schedule"]));
    server.until_status(&id, "queued").await;
    assert_eq!(fail().await["status"], "failed");

    let task = &server.act(&id, "retry", json!({})).await.ok()["task"];
    assert_eq!(
        json!([task["status"], task["attempts"], task["result"]]),
        json!(["queued", 0, null])
    );
    server.act(&id, "retry", json!({})).await.refused(409, "invalid_state");
}

#[tokio::test]
async fn release_keeps_progress_and_gives_the_attempt_back() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t"})).await;
    let token = server.claim(&id, "a").await;
    server.act(&id, "progress", json!({"progress": 40, "leaseToken": token})).await.ok();
    let task = &server.act(&id, "release", json!({"leaseToken": token})).await.ok()["task"];
    assert_eq!(
        json!([task["status"], task["progress"], task["attempts"], task["lease"]]),
        json!(["queued", 40, 0, null])
    );
}

#[tokio::test]
async fn schedules_and_holds_keep_a_task_back() {
    let server = Server::start().await;
    let distant = server.create(json!({"title": "t", "runAt": "9999-12-31T23:59:59Z"})).await;
    let held = server.create(json!({"title": "t", "hold": true})).await;
    assert_eq!(server.task(&distant).await["waitingOn"], "schedule");
    assert_eq!(server.task(&held).await["waitingOn"], "hold");
    assert!(server.post("/api/tasks/claim", json!({})).await.ok()["task"].is_null());

    let soon = chrono::Utc::now() + chrono::Duration::seconds(1);
    server.patch(&format!("/api/tasks/{distant}"), json!({"runAt": soon})).await.ok();
    let claim = server.post("/api/tasks/claim", json!({"waitSeconds": 50})).await.ok();
    assert_eq!(claim["task"]["id"], distant);
    let started: chrono::DateTime<chrono::Utc> =
        serde_json::from_value(claim["task"]["startedAt"].clone()).unwrap();
    assert!(started.timestamp_millis() >= soon.timestamp_millis());

    let lifted = server.patch(&format!("/api/tasks/{held}"), json!({"hold": false})).await.ok();
    assert_eq!(lifted["task"]["status"], "queued");
}

#[tokio::test]
async fn an_edit_changes_only_the_fields_that_it_names() {
    let server = Server::start().await;
    let fields = json!({"title": "t", "description": "d", "branch": "b", "labels": ["x"]});
    let path = format!("/api/tasks/{}", server.create(fields).await);
    let task = &server.patch(&path, json!({"priority": "HIGH", "branch": null})).await.ok()["task"];
    assert_eq!(
        json!([
            task["title"],
            task["description"],
            task["branch"],
            task["labels"],
            task["priority"]
        ]),
        json!(["t", "d", null, ["x"], 2])
    );
    server.patch(&path, json!({"status": "completed"})).await.refused(400, "invalid_input");
}

#[tokio::test]
async fn ids_have_several_spellings_and_are_never_reused() {
    let server = Server::start().await;
    let tasks = vec![json!({"title": "t"}); 100];
    let batch = server.post("/api/tasks/batch", json!({"tasks": tasks})).await.ok();
    assert_eq!(
        json!([batch["tasks"][98]["id"], batch["tasks"][99]["id"]]),
        json!(["task_99", "task_100"])
    );
    for spelling in ["1", "task_1", "task_01"] {
        assert_eq!(server.task(spelling).await["id"], "task_01");
    }
    server.claim("task_100", "a").await;
    server.delete("/api/tasks/task_100").await.refused(409, "task_held");
    server.delete("/api/tasks/task_100?force=true").await.ok();
    server.get("/api/tasks/task_100").await.refused(404, "not_found");
    assert_eq!(server.create(json!({"title": "t"})).await, "task_101");
}

#[tokio::test]
async fn a_batch_is_all_or_nothing() {
    let server = Server::start().await;
    for bad in [json!({"title": ""}), json!({"title": "t", "ref": "a", "dependsOn": ["a"]})] {
        let reply = server.post("/api/tasks/batch", json!({"tasks": [{"title": "t"}, bad]})).await;
        assert!(matches!(reply.status, 400 | 409), "{reply:?}");
    }
    assert_eq!(server.get("/api/tasks").await.ok()["total"], 0);
}
