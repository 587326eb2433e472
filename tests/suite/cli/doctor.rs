//! Finding what is wrong with a set-up.

use serde_json::json;

use super::{as_people_save, assert_shows, save};
use crate::support::{BRIDGE, Sandbox, Server};

#[tokio::test]
async fn it_names_each_missing_step_until_all_is_well() {
    let sandbox = Sandbox::new();
    let ran = sandbox.cli().run(&["doctor"]).await;
    assert_eq!(ran.status, Some(1));
    let steps = ["FAIL server", "profclaw serve", "warn project", "FAIL bridge", "profclaw init"];
    assert_shows(&ran.stdout, &steps);

    let server = Server::start_in(sandbox, &[("PROFCLAW_AUTH", "required")]).await;
    let cli = server.cli();
    cli.ok(&["init"]).await;
    assert_shows(&cli.refused(&["doctor"], "unauthorized").await, &["1 check failed", "token:"]);
    cli.with_input(server.token("agent", Some("web")).await).ok(&["login"]).await;
    assert_shows(&cli.refused(&["doctor"], "forbidden").await, &["only project web"]);
    cli.with_input(server.token("agent", None).await).ok(&["login"]).await;
    let report = cli.text(&["doctor"]).await;
    assert_shows(&report, &["ok server", "ok token", "ok project checkout", "ok bridge"]);
}

#[tokio::test]
async fn it_spots_servers_in_a_settings_file_which_claude_code_ignores() {
    let server = Server::start().await;
    server.cli().ok(&["init"]).await;
    let misplaced = format!("{:#}\n", json!({"mcpServers": {"profclaw": {"command": BRIDGE}}}));
    let files = ["checkout/.claude/settings.json", "checkout/.claude/settings.local.json"];
    let files = files.into_iter().chain(["user/.claude/settings.json"]).cycle();
    for (name, text) in files.zip(as_people_save(&misplaced)) {
        save(&server.sandbox, name, text);
        let report = server.cli().text(&["doctor"]).await;
        assert_shows(&report, &["warn settings", "ignores `mcpServers`", name]);
        save(&server.sandbox, name, "");
    }
}

#[tokio::test]
async fn it_checks_the_entry_that_claude_code_would_use() {
    let server = Server::start().await;
    let cli = server.cli();
    let file = |entry| json!({"mcpServers": {"profclaw": entry}}).to_string();
    save(&server.sandbox, "user/.claude.json", file(json!({"command": BRIDGE})));
    assert_shows(&cli.text(&["doctor"]).await, &["ok bridge", ".claude.json"]);

    save(&server.sandbox, "checkout/.mcp.json", file(json!({"command": "gone/profclaw-mcp"})));
    assert_shows(&cli.refused(&["doctor"], "not_found").await, &[".mcp.json", "not installed"]);

    let variables =
        json!({"PROFCLAW_API_URL": "http://queue.example", "PROFCLAW_API_TOKEN": "hush"});
    let entry = json!({"command": BRIDGE, "env": variables});
    save(&server.sandbox, "checkout/.mcp.json", file(entry));
    let report = cli.text(&["doctor"]).await;
    assert_shows(&report, &["warn bridge", "PROFCLAW_API_URL", "warn bridge", "holds a token"]);
    assert!(!report.contains("hush"));
}
