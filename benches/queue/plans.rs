//! Whether a task costs more in a larger graph.

use std::time::Instant;

use serde_json::{Value, json};

use crate::{
    ROUNDS,
    figures::{Comparison, millis_since},
    lifecycle,
    server::Server,
};

/// Gives the index of a task's prerequisite, from its own index.
type Shape = fn(usize) -> usize;

/// A prerequisite in the same batch is named by its ref, and an earlier one by its id.
fn task(shape: Shape, index: usize) -> Value {
    let name = |other: usize| match other / 1000 == index / 1000 {
        true => format!("ref{other}"),
        false => (other + 1).to_string(),
    };
    let prerequisite = Vec::from_iter((index > 0).then(|| name(shape(index))));
    json!({"title": "t", "ref": name(index), "dependsOn": prerequisite})
}

/// Milliseconds a task, to file a graph and then to drain it with one client.
async fn cost(shape: Shape, size: usize) -> [f64; 2] {
    let server = Server::start().await;
    let start = Instant::now();
    server.fill(size, |index| task(shape, index)).await;
    let filing = millis_since(start);

    let (mut worker, start) = (server.connect().await, Instant::now());
    for _ in 0..size {
        worker.call("POST /api/tasks/claim", "").await;
        lifecycle::finish(&mut worker).await;
    }
    [filing, millis_since(start)].map(|millis| millis / size as f64)
}

pub(crate) async fn run() {
    let shapes: [(_, Shape); 2] = [("chain", |index| index - 1), ("fan", |_| 0)];
    for (name, shape) in shapes {
        let [mut filing, mut draining] = <[Comparison; 2]>::default();
        for _ in 0..ROUNDS {
            let (large, small) = (cost(shape, 10_000).await, cost(shape, 1000).await);
            filing.push(large[0], small[0]);
            draining.push(large[1], small[1]);
        }
        filing.print(&format!("filing a {name}, ms a task"), ["10,000", "1,000"]);
        draining.print(&format!("draining a {name}, ms a task"), ["10,000", "1,000"]);
    }
}
