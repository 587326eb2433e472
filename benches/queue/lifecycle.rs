//! The lifecycle load: create, claim, one progress report and complete.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    ROUNDS,
    figures::{Comparison, Samples, millis_since},
    http::Connection,
    process,
    server::Server,
};

pub(crate) const WARM_UP: Duration = Duration::from_secs(2);
pub(crate) const MEASURED: Duration = Duration::from_secs(5);
pub(crate) const WAKES: usize = 1000;
pub(crate) const PAYLOAD: &str = "\
    The session cookie outlives its token when the clocks of two hosts differ. Reproduce it with \
    the fixture that skews the clock, make the check use the issuer's time, and add a test for \
    each side of the boundary. Keep the public interface as it is, and note the change in the \
    operators' manual as well.";
const _: () = assert!(PAYLOAD.len() == 300);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Claiming {
    /// Four requests a lifecycle.
    Separately,
    /// Three: complete claims the next task.
    WithNext,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Claimed {
    pub(crate) task: Identified,
    pub(crate) lease_token: String,
}

#[derive(Deserialize)]
pub(crate) struct Identified {
    pub(crate) id: String,
}

#[derive(Deserialize)]
struct Completed {
    next: MaybeClaimed,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MaybeClaimed {
    task: Option<Identified>,
    lease_token: Option<String>,
}

pub(crate) fn task() -> Value {
    json!({"title": "Fix the expiry bug", "prompt": PAYLOAD})
}

async fn claim(connection: &mut Connection) -> Claimed {
    connection.call("POST /api/tasks/claim", r#"{"agent":"a","waitSeconds":60}"#).await.json()
}

/// One client, which calls `finished` after each lifecycle until that says to stop.
async fn work(mut connection: Connection, claiming: Claiming, finished: impl Fn() -> bool) {
    let new_task = task().to_string();
    let next = if claiming == Claiming::WithNext { r#","next":{"agent":"a"}"# } else { "" };
    let mut held = None;
    if claiming == Claiming::WithNext {
        connection.call("POST /api/tasks", &new_task).await;
    }
    loop {
        connection.call("POST /api/tasks", &new_task).await;
        let Claimed { task: Identified { id }, lease_token } = match held.take() {
            Some(claimed) => claimed,
            None => claim(&mut connection).await,
        };
        let progress = format!(r#"{{"leaseToken":"{lease_token}","progress":50}}"#);
        connection.call(&format!("PATCH /api/tasks/{id}/progress"), &progress).await;
        let result = format!(r#"{{"leaseToken":"{lease_token}","output":"Done."{next}}}"#);
        connection.call(&format!("POST /api/tasks/{id}/complete"), &result).await;
        if claiming == Claiming::WithNext {
            let MaybeClaimed { task, lease_token } = connection.json::<Completed>().next;
            held = task.zip(lease_token).map(|(task, lease_token)| Claimed { task, lease_token });
        }
        if finished() {
            return;
        }
    }
}

/// Counts what ends within the measured time, after a warm-up.
struct Meter {
    from: Instant,
    length: Duration,
    count: Cell<u32>,
}

impl Meter {
    fn new(length: Duration) -> Self {
        Self { from: Instant::now() + WARM_UP, length, count: Cell::new(0) }
    }

    /// Says whether the time is up.
    fn tick(&self) -> bool {
        let elapsed = self.from.elapsed();
        self.count.update(|count| count + u32::from(!elapsed.is_zero() && elapsed < self.length));
        elapsed >= self.length
    }

    fn per_second(&self) -> f64 {
        f64::from(self.count.get()) / self.length.as_secs_f64()
    }
}

/// Lifecycles a second, with a client on each connection.
pub(crate) async fn rate(clients: Vec<Connection>, claiming: Claiming, length: Duration) -> f64 {
    let meter = Meter::new(length);
    join_all(clients.into_iter().map(|client| work(client, claiming, || meter.tick()))).await;
    meter.per_second()
}

async fn health_rate(clients: Vec<Connection>) -> f64 {
    let meter = Meter::new(MEASURED);
    let ask = async |mut client: Connection| loop {
        client.call("GET /api/health", "").await;
        if meter.tick() {
            return;
        }
    };
    join_all(clients.into_iter().map(ask)).await;
    meter.per_second()
}

/// Milliseconds from sending a task to the answer of a claim that was waiting for it.
pub(crate) async fn wake_times(server: &Server) -> Samples {
    let (mut creator, mut worker) = (server.connect().await, server.connect().await);
    let (new_task, mut times) = (task().to_string(), Samples::default());
    for _ in 0..WAKES {
        worker.send("POST /api/tasks/claim", r#"{"waitSeconds":60}"#).await;
        tokio::time::sleep(Duration::from_millis(5)).await;
        let start = Instant::now();
        creator.send("POST /api/tasks", &new_task).await;
        assert_eq!(worker.receive().await, 200);
        times.push(millis_since(start));
        assert_eq!(creator.receive().await, 201);
        finish(&mut worker).await;
    }
    times
}

/// Completes the task that the last reply handed over.
pub(crate) async fn finish(worker: &mut Connection) {
    let Claimed { task: Identified { id }, lease_token } = worker.json();
    let proof = json!({"leaseToken": lease_token}).to_string();
    worker.call(&format!("POST /api/tasks/{id}/complete"), &proof).await;
}

pub(crate) async fn beside_health() {
    let (mut requests, mut plain, mut chained, mut memory) =
        <(Comparison, Samples, Samples, Samples)>::default();
    for _ in 0..ROUNDS {
        let server = Server::start().await;
        let health = health_rate(server.connect_many(64).await).await;
        let lifecycles = rate(server.connect_many(64).await, Claiming::Separately, MEASURED).await;
        plain.push(lifecycles);
        requests.push(4.0 * lifecycles, health);
        chained.push(rate(server.connect_many(64).await, Claiming::WithNext, MEASURED).await);
        memory.push(process::peak_mib(&server.process));
    }
    println!("lifecycles/s, 64 clients: {plain}; with `next` {chained}");
    requests.print("requests/s", ["lifecycle", "health"]);
    println!("server's peak memory, MiB: {memory}");
}
