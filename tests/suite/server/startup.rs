use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, path::Path};

use nix::sys::signal::Signal;
use serde_json::json;

use super::events;
use crate::support::{PROFCLAW, Sandbox, Server, free_port};

/// Starts a server that must refuse to, and gives its one line.
async fn refusal(sandbox: &Sandbox, database: &Path, port: u16) -> String {
    let mut serve = sandbox.command(PROFCLAW);
    serve.args(["serve", "--bind", &format!("127.0.0.1:{port}"), "--database"]).arg(database);
    let output = serve.output().await.unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{message}");
    message
}

async fn run_sql(database: &Path, sql: &str) {
    let database = libsql::Builder::new_local(database).build().await.unwrap();
    database.connect().unwrap().execute_batch(sql).await.unwrap();
}

async fn start_on_file(name: &str) -> Server {
    Server::start_with(&[("PROFCLAW_DATABASE_URL", name)]).await
}

#[tokio::test]
async fn a_taken_port_is_named() {
    let sandbox = Sandbox::new();
    let _taken = TcpListener::bind(("127.0.0.1", sandbox.port)).unwrap();
    let message = refusal(&sandbox, &sandbox.path("queue.db"), sandbox.port).await;
    assert!(message.contains(&sandbox.port.to_string()) && message.contains("--bind"), "{message}");
}

#[tokio::test]
async fn a_folder_that_cannot_be_written_is_named() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("a-file"), "").unwrap();
    let message = refusal(&sandbox, &sandbox.path("a-file/queue.db"), sandbox.port).await;
    assert!(message.contains("a-file/queue.db"), "{message}");
}

#[tokio::test]
async fn a_second_server_on_one_file_names_the_first() {
    let first = start_on_file("queue.db").await;
    let message = refusal(&first.sandbox, Path::new("./queue.db"), free_port()).await;
    assert!(message.contains(&format!("process {}", first.pid())), "{message}");
    assert!(message.contains(&first.sandbox.port.to_string()), "{message}");
    first.create(json!({"title": "t"})).await;
}

#[tokio::test]
async fn a_newer_or_foreign_database_is_refused_untouched() {
    let mut server = start_on_file("newer.db").await;
    server.stop(Signal::SIGTERM).await;
    let sandbox = &server.sandbox;
    run_sql(&sandbox.path("checkout/newer.db"), "PRAGMA user_version = 9999").await;
    run_sql(&sandbox.path("checkout/foreign.db"), "CREATE TABLE recipes (name)").await;
    fs::write(sandbox.path("checkout/text.db"), "Some notes.\n".repeat(100)).unwrap();
    for (name, cause) in
        [("newer", "newer"), ("foreign", "another program"), ("text", "not a database")]
    {
        let path = sandbox.path(&format!("checkout/{name}.db"));
        let before = fs::read(&path).unwrap();
        let message = refusal(sandbox, &path, sandbox.port).await;
        assert!(message.contains(cause), "{message}");
        assert!(fs::read(&path).unwrap() == before, "{name} was changed");
    }
}

#[tokio::test]
async fn secrets_on_disk_are_closed_to_other_users() {
    let server = start_on_file("queue.db").await;
    for file in ["home/admin-token", "checkout/queue.db"] {
        let mode = fs::metadata(server.sandbox.path(file)).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{file}");
    }
}

#[tokio::test]
async fn sigterm_ends_waits_and_leaves_leases_valid() {
    let mut server = Server::start().await;
    let id = server.create(json!({"title": "t"})).await;
    let token = server.claim(&id, "a").await;
    let stream = events::open(&server, "").await;
    let caller = server.with_header("connection", "close");
    let waiting = caller.post("/api/tasks/claim", json!({"waitSeconds": 300}));
    let stopping = async {
        server.post("/api/tasks/claim", json!({"waitSeconds": 1})).await.ok();
        server.stop(Signal::SIGTERM).await
    };
    let (waited, exit) = tokio::join!(waiting, stopping);
    assert!(exit.success());
    assert_eq!(waited.status, 503);
    stream.text().await.unwrap();

    server.start_again().await;
    server.act(&id, "complete", json!({"leaseToken": token})).await.ok();
}
