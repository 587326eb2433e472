//! Three replicas under load, while they are killed and the database crashes.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    time::Duration,
};

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::cluster::Cluster;
use crate::support::{Reply, Rest, eventually};

const PRODUCERS: usize = 3;
const WORKERS: usize = 12;
/// How many tasks must be completed between one disaster and the next.
const BETWEEN_DISASTERS: usize = 60;

/// Callers that go on to another replica when one fails them, and note what was acknowledged.
#[derive(Default)]
struct Load {
    replicas: Vec<Rest>,
    turn: Cell<usize>,
    is_winding_down: Cell<bool>,
    created: RefCell<Vec<String>>,
    /// The agent that was granted each attempt at each task.
    granted: RefCell<HashMap<(String, u64), String>>,
    /// The agent whose completion of each task was accepted.
    completed: RefCell<HashMap<String, String>>,
}

impl Load {
    fn next_replica(&self) -> &Rest {
        &self.replicas[self.turn.replace(self.turn.get() + 1) % self.replicas.len()]
    }

    /// Repeats a request under one idempotency key until it gets a definite answer.
    async fn post(&self, path: &str, body: Value) -> Reply {
        let key = fastrand::u128(..).to_string();
        eventually("a replica answers", async || {
            let caller = self.next_replica().with_header("idempotency-key", &key);
            let reply = caller.try_send("POST", path, Some(body.to_string())).await;
            reply.ok().filter(|reply| reply.status != 503)
        })
        .await
    }

    async fn produce(&self) {
        let plan = json!({"tasks": [
            {"title": "t", "ref": "a", "maxAttempts": 100},
            {"title": "t", "ref": "b", "maxAttempts": 100},
            {"title": "t", "dependsOn": ["a", "b"], "maxAttempts": 100},
        ]});
        while !self.is_winding_down.get() {
            if self.created.borrow().len() > self.completed.borrow().len() + 100 {
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            }
            let created = self.post("/api/tasks/batch", plan.clone()).await.ok();
            let ids = created["tasks"].as_array().unwrap().iter().map(id_of);
            self.created.borrow_mut().extend(ids);
        }
    }

    async fn work(&self, agent: String) {
        let claim = json!({"agent": agent, "leaseSeconds": 3, "waitSeconds": 1});
        loop {
            let claimed = self.post("/api/tasks/claim", claim.clone()).await.ok();
            if claimed["task"].is_null() {
                continue;
            }
            let id = id_of(&claimed["task"]);
            let attempt = (id.clone(), claimed["task"]["attempts"].as_u64().unwrap());
            let rival = self.granted.borrow_mut().insert(attempt, agent.clone());
            assert_eq!(rival, None, "{id} had two holders");

            let result = json!({"output": agent, "leaseToken": claimed["leaseToken"]});
            let reply = self.post(&format!("/api/tasks/{id}/complete"), result).await;
            if reply.status == 200 {
                let rival = self.completed.borrow_mut().insert(id.clone(), agent.clone());
                assert_eq!(rival, None, "{id} was completed twice");
            } else {
                reply.refused(409, "lease_lost");
            }
        }
    }

    /// Reads the event stream for ever, going on from the last event whenever it breaks.
    async fn follow(&self, seen: &RefCell<Vec<Value>>) {
        loop {
            let last = seen.borrow().last().map_or(0, |event| event["seq"].as_u64().unwrap());
            let request = self.next_replica().request("GET", &format!("/api/events?after={last}"));
            let Some(mut stream) = request.send().await.ok().filter(|it| it.status() != 503) else {
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            };
            assert_eq!(stream.status(), 200);
            let mut unread = Vec::new();
            while let Ok(Some(chunk)) = stream.chunk().await {
                unread.extend(chunk);
                while let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
                    if let Some(data) = Vec::from_iter(unread.drain(..=end)).strip_prefix(b"data: ")
                    {
                        seen.borrow_mut().push(serde_json::from_slice(data).unwrap());
                    }
                }
            }
        }
    }

    async fn until_more_is_completed(&self) {
        let enough = self.completed.borrow().len() + BETWEEN_DISASTERS;
        let probe = async || (self.completed.borrow().len() >= enough).then_some(());
        eventually("work goes on", probe).await;
    }
}

fn id_of(task: &Value) -> String {
    task["id"].as_str().unwrap().to_owned()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn killed_replicas_and_database_crashes_lose_nothing() {
    let cluster = Cluster::start();
    let mut servers = cluster.replicas::<3>().await;
    let replicas = servers.iter().map(|server| Rest::new(server.url.clone())).collect();
    let load = Load { replicas, ..Load::default() };
    let seen = RefCell::<Vec<Value>>::default();

    let disasters = async {
        for _ in 0..2 {
            for server in &mut servers {
                load.until_more_is_completed().await;
                server.stop(Signal::SIGKILL).await;
                load.until_more_is_completed().await;
                server.start_again().await;
            }
            cluster.crash().await;
            cluster.pg_ctl(&["start"]).await;
        }
        load.until_more_is_completed().await;
        load.is_winding_down.set(true);
    };
    let story = async {
        tokio::join!(disasters, join_all((0..PRODUCERS).map(|_| load.produce())));
        eventually("no task is stranded, and the reader has caught up", async || {
            let status = load.next_replica().get("/api/queue/status").await.ok();
            let is_done = load.completed.borrow().len() == load.created.borrow().len();
            let last_seen = seen.borrow().last().map(|event| event["seq"].clone());
            (is_done && last_seen? == status["lastEventSeq"]).then_some(())
        })
        .await;
    };
    tokio::select! {
        () = story => {}
        _ = join_all((0..WORKERS).map(|n| load.work(format!("agent-{n}")))) => {}
        () = load.follow(&seen) => {}
    }

    let (seen, created) = (seen.take(), load.created.take());
    assert!(seen.iter().map(|event| event["seq"].as_u64().unwrap()).eq(1..=seen.len() as u64));
    let counts = &servers[0].get("/api/queue/status").await.ok()["counts"];
    let total: u64 = counts.as_object().unwrap().values().filter_map(Value::as_u64).sum();
    assert_eq!(json!([counts["completed"], total]), json!([created.len(), created.len()]));
    for (id, agent) in load.completed.take() {
        assert_eq!(servers[1].task(&id).await["result"]["output"], agent);
    }
    let mut is_held = HashMap::new();
    for event in &seen {
        let holds = match event["type"].as_str().unwrap() {
            "task.claimed" | "task.resumed" => true,
            "task.expired" | "task.completed" => false,
            _ => continue,
        };
        let held = is_held.insert(event["taskId"].to_string(), holds).unwrap_or(false);
        assert_ne!(held, holds, "{event}");
    }
}
