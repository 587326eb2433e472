use serde_json::json;

use super::{FIXTURES, install, running, shell, until_server, until_tool};
use crate::support::{Bridge, Server, eventually};

#[tokio::test]
async fn a_server_is_added_listed_called_and_removed() {
    let server = Server::start().await;
    let cli = server.cli().with_variable("KEY", "from-the-shell");
    let script = format!("{FIXTURES}/scripted.sh");
    let added =
        cli.text(&["mcp", "add", "old", "-e", "KEY", "-e", "N=7", "--", "sh", &script]).await;
    assert!(added.starts_with("MCP server 1 (old) is "), "{added}");
    until_tool(&server, "old__env").await;
    let listed = cli.text(&["mcp", "list"]).await;
    assert!(listed.contains("connected") && listed.contains("scripted.sh"), "{listed}");

    install(&server.sandbox, "cut", "{");
    let tools = cli.text(&["mcp", "tools"]).await;
    assert!(
        tools.contains("old__env") && tools.contains("The plugin cut is not loaded"),
        "{tools}"
    );
    let environment = cli.text(&["mcp", "call", "old__env"]).await;
    assert!(environment.contains("KEY=***") && environment.contains("N=7"), "{environment}");
    assert!(cli.refused(&["mcp", "call", "old__refuse"], "tool_failed").await.contains("is wrong"));
    cli.refused(&["mcp", "call", "old__env", "[]"], "invalid_input").await;

    assert_eq!(cli.text(&["mcp", "remove", "old"]).await, "Removed MCP server 1 (old).\n");
    cli.refused(&["mcp", "remove", "1"], "not_found").await;
    assert_eq!(cli.run(&["mcp", "add", "nothing"]).await.status, Some(2));
}

#[tokio::test]
async fn approving_shows_what_will_run() {
    let server = Server::start().await;
    let mut config = shell("posted", "touch ran # \u{1b}[2K\r");
    config["env"] = json!({"NODE_OPTIONS": "s3cret-value"});
    server.post("/api/mcp/servers", config).await.ok();
    let operator = server.token("operator", None).await;
    let as_operator = server.cli().with_variable("PROFCLAW_API_TOKEN", &operator);
    as_operator.refused(&["mcp", "approve", "1"], "forbidden").await;

    let shown = server.cli().text(&["mcp", "approve", "1"]).await;
    assert!(shown.contains(r#"sh -c "touch ran # \u{1b}[2K\r""#), "{shown}");
    assert!(shown.contains("\"NODE_OPTIONS\"") && !shown.contains("s3cret"), "{shown}");
    until_server(&server, &json!("posted"), |posted| posted["status"] == "failed").await;
    assert!(server.sandbox.path("checkout/ran").exists());
}

#[tokio::test]
async fn a_plugin_is_called_and_bridges_are_listed() {
    let server = Server::start().await;
    install(&server.sandbox, "greet", running("printf hello"));
    let cli = server.cli();
    assert_eq!(cli.ok(&["mcp", "call", "greet__run"]).await["content"][0]["text"], "hello");
    assert_eq!(cli.text(&["mcp", "clients"]).await, "No bridge is connected.\n");
    let _bridge = Bridge::start(&server.sandbox).await;
    eventually("the bridge is listed", async || {
        cli.text(&["mcp", "clients"]).await.contains("test-client").then_some(())
    })
    .await;
}
