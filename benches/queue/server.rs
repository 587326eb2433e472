//! A real server on a scratch database.

use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::{http::Connection, process};

const PROFCLAW: &str = env!("CARGO_BIN_EXE_profclaw");

pub(crate) struct Server {
    pub(crate) process: Child,
    pub(crate) port: u16,
    pub(crate) home: TempDir,
}

impl Server {
    pub(crate) async fn start() -> Self {
        Self::start_on("queue.db").await
    }

    pub(crate) async fn start_on(database: &str) -> Self {
        let (home, port) = (process::scratch(), process::free_port());
        let mut serve = process::command(PROFCLAW, home.path());
        serve.args(["serve", "--bind", &format!("127.0.0.1:{port}"), "--database", database]);
        serve.env("RUST_LOG", "warn").env("PROFCLAW_ADMIN_TOKEN", "for-a-scratch-server-only");
        let mut process = serve.spawn().unwrap();
        while Connection::open(port).await.is_err() {
            assert!(process.try_wait().unwrap().is_none(), "the server exited");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Self { process, port, home }
    }

    pub(crate) async fn connect(&self) -> Connection {
        Connection::open(self.port).await.unwrap()
    }

    pub(crate) async fn connect_many(&self, count: usize) -> Vec<Connection> {
        join_all((0..count).map(|_| self.connect())).await
    }

    /// A client program of ours, pointed at this server.
    pub(crate) fn client(&self, program: &str) -> Command {
        let mut command = process::command(program, self.home.path());
        command.env("PROFCLAW_API_URL", format!("http://127.0.0.1:{}", self.port));
        command
    }

    pub(crate) fn command_line(&self) -> Command {
        self.client(PROFCLAW)
    }

    /// Creates `count` tasks, in batches.
    pub(crate) async fn fill(&self, count: usize, task: impl Fn(usize) -> Value) {
        let mut connection = self.connect().await;
        for start in (0..count).step_by(1000) {
            let tasks: Vec<_> = (start..count.min(start + 1000)).map(&task).collect();
            connection.call("POST /api/tasks/batch", &json!({"tasks": tasks}).to_string()).await;
        }
    }

    /// Waits for the search index, whose work would otherwise fall into the next measurement.
    pub(crate) async fn settle(&self) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Page {
            #[serde(default)]
            search_is_behind: bool,
        }
        let mut connection = self.connect().await;
        while connection.call("GET /api/tasks?q=zzz", "").await.json::<Page>().search_is_behind {}
    }
}
