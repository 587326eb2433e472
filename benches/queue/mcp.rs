//! Just enough of an MCP client to time a stdio server.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

pub(crate) struct McpServer {
    pub(crate) process: Child,
    output: Lines<BufReader<ChildStdout>>,
    last_id: u64,
    /// The lines of its output that were not JSON.
    pub(crate) remarks: Vec<String>,
}

impl McpServer {
    /// Starts a server, shakes hands and lists its tools.
    pub(crate) async fn start(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut server = Self { process, output, last_id: 0, remarks: Vec::new() };
        let client = json!({"name": "bench", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        server.request("initialize", hello).await;
        server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        assert!(server.request("tools/list", json!({})).await["tools"][0].is_object());
        server
    }

    /// Calls a tool that must succeed, and gives its text.
    pub(crate) async fn call(&mut self, tool: &str, arguments: Value) -> String {
        let result =
            self.request("tools/call", json!({"name": tool, "arguments": arguments})).await;
        assert_ne!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    async fn send(&mut self, message: Value) {
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let id = self.last_id;
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).await;
        loop {
            let line = self.output.next_line().await.unwrap().expect("the server is running");
            match serde_json::from_str::<Value>(&line) {
                Ok(mut answer) if answer["id"] == id && answer["method"].is_null() => {
                    return answer["result"].take();
                }
                Ok(_) => {}
                Err(_) => self.remarks.push(line),
            }
        }
    }
}
