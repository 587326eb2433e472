//! What waiting costs.

use std::time::Duration;

use futures_util::{StreamExt, stream::FuturesUnordered};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::time::sleep;

use crate::{lifecycle, process, server::Server};

const CLAIMS: usize = 5000;
const STREAMS: usize = 1000;
/// Long enough to take in two of each stream's keep-alive messages.
const IDLE: Duration = Duration::from_secs(30);

pub(crate) async fn run() {
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files).unwrap();
    let server = Server::start().await;
    let (mut claims, mut streams) = (Vec::new(), Vec::new());
    for _ in 0..CLAIMS {
        let mut claim = server.connect().await;
        claim.send("POST /api/tasks/claim", r#"{"waitSeconds":300}"#).await;
        claims.push(claim);
    }
    for _ in 0..STREAMS {
        let mut stream = server.connect().await;
        stream.call("GET /api/events", "").await;
        streams.push(stream);
    }
    sleep(Duration::from_secs(2)).await;

    let before = process::cpu_seconds(&server.process);
    sleep(IDLE).await;
    let busy = 100.0 * (process::cpu_seconds(&server.process) - before) / IDLE.as_secs_f64();
    println!("{CLAIMS} claims and {STREAMS} streams waiting: {busy:.2}% of a core");

    let before = process::cpu_seconds(&server.process);
    server.connect().await.call("POST /api/tasks", &lifecycle::task().to_string()).await;
    let answers: FuturesUnordered<_> = claims.iter_mut().map(|claim| claim.receive()).collect();
    let answers: Vec<_> = answers.take_until(sleep(Duration::from_secs(2))).collect().await;
    let spent = process::cpu_seconds(&server.process) - before;
    println!("one new task: answers {answers:?}, {spent:.2} s of processor time");
    println!("peak memory: {:.0} MiB", process::peak_mib(&server.process));
}
