//! Following the event log.

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader, Lines},
    time::timeout,
};

use super::{assert_shows, words};
use crate::support::{PATIENCE, Server, eventually};

fn lines<R: AsyncRead>(pipe: &mut Option<R>) -> Lines<BufReader<R>> {
    BufReader::new(pipe.take().unwrap()).lines()
}

async fn next(lines: &mut Lines<BufReader<impl AsyncRead + Unpin>>) -> String {
    timeout(PATIENCE, lines.next_line()).await.expect("a line comes").unwrap().expect("it runs")
}

#[tokio::test]
async fn it_shows_new_events_and_misses_none_across_a_restart() {
    let mut server = Server::start().await;
    server.create(json!({"title": "Before"})).await;
    let mut watch = server.cli().command(&["watch"]).spawn().unwrap();
    let (mut events, mut notices) = (lines(&mut watch.stdout), lines(&mut watch.stderr));
    assert_shows(&next(&mut notices).await, &["Watching"]);

    server.create(json!({"title": "During"})).await;
    assert_shows(&next(&mut events).await, &["task_02 created", "During"]);
    server.stop(Signal::SIGKILL).await;
    assert_shows(&next(&mut notices).await, &["Lost the server"]);
    server.start_again().await;
    server.act("2", "complete", json!({"output": "Done"})).await.ok();
    for kind in &server.event_types("2").await[1..] {
        assert_shows(&next(&mut events).await, &["task_02", kind.trim_start_matches("task.")]);
    }
}

#[tokio::test]
async fn with_json_it_replays_one_task_an_envelope_to_a_line() {
    let server = Server::start().await;
    server.create(json!({"title": "Other"})).await;
    server.create(json!({"title": "Mine"})).await;
    server.act("2", "cancel", json!({})).await.ok();
    server.cli().refused(&words("watch 3"), "not_found").await;
    let mut watch = server.cli().command(&words("watch 2 --after 0 --json")).spawn().unwrap();
    let mut events = lines(&mut watch.stdout);
    for event in server.events("2").await {
        let envelope: Value = serde_json::from_str(&next(&mut events).await).unwrap();
        assert_eq!(envelope, json!({"success": true, "data": event}));
    }
}

#[tokio::test]
async fn it_ends_quietly_when_its_reader_has_gone() {
    let server = Server::start().await;
    let mut watch = server.cli().command(&words("watch --after 0")).spawn().unwrap();
    drop(watch.stdout.take());
    server.create(json!({"title": "Unread"})).await;
    let status = eventually("watch ends", async || watch.try_wait().unwrap()).await;
    assert_eq!(status.code(), Some(0));
}
