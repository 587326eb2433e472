use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Rest, Server};

/// The first `count` events of a stream.
pub(crate) async fn read(mut stream: reqwest::Response, count: usize) -> Vec<Value> {
    let (mut unread, mut events) = (Vec::new(), Vec::new());
    while events.len() < count {
        unread.extend(stream.chunk().await.unwrap().expect("the stream is open"));
        while let Some(end) = unread.windows(2).position(|pair| pair == b"\n\n") {
            let message = String::from_utf8(unread.drain(..end + 2).collect()).unwrap();
            let field = |name| message.lines().find_map(|line| line.strip_prefix(name));
            if let Some(data) = field("data: ") {
                let event: Value = serde_json::from_str(data).unwrap();
                assert_eq!(field("id: ").unwrap(), event["seq"].to_string());
                events.push(event);
            }
        }
    }
    events
}

pub(crate) async fn open(caller: &Rest, query: &str) -> reqwest::Response {
    let stream = caller.request("GET", &format!("/api/events{query}")).send().await.unwrap();
    assert_eq!(stream.headers()["content-type"], "text/event-stream");
    stream
}

fn seqs(events: &[Value]) -> Vec<u64> {
    events.iter().map(|event| event["seq"].as_u64().unwrap()).collect()
}

#[tokio::test]
async fn a_stream_starts_now_or_where_its_reader_left_off() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t"})).await;
    let token = server.claim(&id, "a").await;
    let live = open(&server, "").await;
    server.act(&id, "complete", json!({"leaseToken": token})).await.ok();

    let event = &read(live, 1).await[0];
    assert_eq!(
        json!([event["type"], event["taskId"], event["project"], event["actor"], event["source"]]),
        json!(["task.completed", id, "default", "a", "api"])
    );
    assert_eq!(seqs(&read(open(&server, "?after=0").await, 3).await), [1, 2, 3]);
    let reconnecting = server.with_header("last-event-id", "2");
    assert_eq!(seqs(&read(open(&reconnecting, "?after=0").await, 1).await), [3]);
    server.get("/api/events?after=99").await.refused(410, "cursor_expired");
}

#[tokio::test]
async fn quick_and_late_readers_see_every_event_once_and_in_order() {
    let server = Server::start().await;
    let (quick, late) = (open(&server, "").await, open(&server, "").await);
    let batch = json!({"tasks": vec![json!({"title": "t"}); 100]});
    let writes = join_all((0..20).map(|_| server.post("/api/tasks/batch", batch.clone())));
    let (_, quick) = tokio::join!(writes, read(quick, 2000));
    let afterwards = open(&server, "?after=0").await;
    for events in [quick, read(late, 2000).await, read(afterwards, 2000).await] {
        assert_eq!(seqs(&events), Vec::from_iter(1..=2000));
    }
}

#[tokio::test]
async fn a_tasks_events_come_in_pages() {
    let server = Server::start().await;
    let id = server.create(json!({"title": "t"})).await;
    for verb in ["progress", "complete"] {
        server.act(&id, verb, json!({})).await.ok();
    }
    let first = server.get("/api/tasks/1/events?limit=2").await.ok();
    let rest =
        server.get(&format!("/api/tasks/1/events?cursor={}", first["nextCursor"])).await.ok();
    assert_eq!(seqs(first["events"].as_array().unwrap()), [1, 2]);
    assert_eq!(seqs(rest["events"].as_array().unwrap()), [3]);
    assert!(rest["nextCursor"].is_null());
}
