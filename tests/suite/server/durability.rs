use std::{cell::RefCell, collections::HashMap};

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Rest, Server, eventually};

/// For each task, the steps that the server acknowledged.
type Acknowledged = RefCell<HashMap<String, Vec<&'static str>>>;

/// Runs lifecycles until the server dies.
async fn work(caller: &Rest, acknowledged: &Acknowledged) -> reqwest::Result<()> {
    let send = async |method, path: &str, body: Value, step| {
        let reply = caller.try_send(method, path, Some(body.to_string())).await?.ok();
        let id = reply["task"]["id"].as_str().unwrap().to_owned();
        acknowledged.borrow_mut().entry(id.clone()).or_default().push(step);
        Ok::<_, reqwest::Error>((format!("/api/tasks/{id}"), reply["leaseToken"].clone()))
    };
    loop {
        let (path, _) = send("POST", "/api/tasks", json!({"title": "t"}), "task.created").await?;
        let (_, token) = send("POST", &format!("{path}/claim"), json!({}), "task.claimed").await?;
        let progress = json!({"progress": 50, "leaseToken": token});
        send("PATCH", &format!("{path}/progress"), progress, "task.progress").await?;
        let result = json!({"output": path, "leaseToken": token});
        send("POST", &format!("{path}/complete"), result, "task.completed").await?;
    }
}

#[tokio::test]
async fn sigkill_under_load_loses_no_acknowledged_write() {
    let mut server = Server::start().await;
    let acknowledged = Acknowledged::default();
    for _ in 0..8 {
        let caller = Rest::new(server.url.clone());
        let enough = acknowledged.borrow().len() + 40;
        let kill = async {
            eventually("the load is up", async || {
                (acknowledged.borrow().len() > enough).then_some(())
            })
            .await;
            server.stop(Signal::SIGKILL).await
        };
        tokio::join!(join_all((0..16).map(|_| work(&caller, &acknowledged))), kill);
        server.start_again().await;
    }
    for (id, steps) in acknowledged.take() {
        let recorded = server.event_types(&id).await;
        assert!(recorded.iter().take(steps.len()).eq(&steps), "{id}: {recorded:?} lacks {steps:?}");
        if steps.contains(&"task.completed") {
            assert_eq!(server.task(&id).await["result"]["output"], format!("/api/tasks/{id}"));
        }
    }
}
