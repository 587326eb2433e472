//! Tokens and logins.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{as_people_save, assert_shows, words};
use crate::support::Server;

async fn locked_server() -> Server {
    Server::start_with(&[("PROFCLAW_AUTH", "required")]).await
}

#[tokio::test]
async fn a_token_works_from_login_until_it_is_revoked() {
    let server = locked_server().await;
    let cli = server.cli();
    cli.refused(&words("task list"), "unauthorized").await;

    let secret = cli.text(&words("token create ci --project web")).await;
    let greeting = cli.with_input(secret.clone()).text(&["login", &server.url]).await;
    assert_shows(&greeting, &["Logged in to", "ci (agent, project web)"]);
    let logins = server.sandbox.path("home/logins.json").metadata().unwrap();
    assert_eq!(logins.permissions().mode() & 0o777, 0o600);
    assert_eq!(cli.ok(&words("task create A")).await["task"]["project"], "web");
    assert_eq!(cli.ok(&words("task list")).await["count"], 1);
    cli.refused(&words("task delete 1"), "forbidden").await;

    let listed = cli.text(&words("token list")).await;
    assert_shows(&listed, &["1 ci agent web"]);
    assert!(!listed.contains(secret.trim()));
    assert_eq!(cli.text(&words("token revoke 1")).await, "Revoked token 1 (ci).\n");
    cli.refused(&words("task list"), "unauthorized").await;
}

#[tokio::test]
async fn logout_is_the_way_back_from_a_revoked_login_to_no_token() {
    let server = Server::start().await;
    let cli = server.cli();
    cli.with_input(server.token("viewer", None).await).ok(&["login"]).await;
    cli.ok(&words("token revoke 1")).await;
    cli.refused(&["status"], "unauthorized").await;
    assert_eq!(cli.ok(&["logout"]).await["wasLoggedIn"], true);
    cli.ok(&["status"]).await;
    assert_eq!(cli.ok(&["logout"]).await["wasLoggedIn"], false);
}

#[tokio::test]
async fn login_takes_a_token_however_it_was_saved_and_keeps_no_bad_one() {
    let server = locked_server().await;
    let (cli, secret) = (server.cli(), server.token("viewer", None).await);
    let slashed = format!("{}/", server.url);
    for text in as_people_save(&format!("{secret}\n")) {
        assert_eq!(cli.with_input(text).ok(&["login", &slashed]).await["url"], server.url);
    }
    cli.with_input("wrong").refused(&["login"], "unauthorized").await;
    cli.with_input("\n").refused(&["login"], "invalid_input").await;
    cli.ok(&["status"]).await;
    cli.with_variable("PROFCLAW_API_TOKEN", "wrong").refused(&["status"], "unauthorized").await;
}

#[tokio::test]
async fn saved_tokens_go_only_to_their_own_server() {
    let same_admin = [("PROFCLAW_AUTH", "required"), ("PROFCLAW_ADMIN_TOKEN", &"a".repeat(40))];
    let (ours, other) = tokio::join!(locked_server(), Server::start_with(&same_admin));
    // The other server would accept this token, so a refusal shows that it was never sent.
    std::fs::write(ours.sandbox.path("home/admin-token"), same_admin[1].1).unwrap();
    let logins = json!({"tokens": {&ours.url: same_admin[1].1}});
    std::fs::write(ours.sandbox.path("home/logins.json"), logins.to_string()).unwrap();
    let astray = ours.cli().with_variable("PROFCLAW_API_URL", &other.url);
    astray.refused(&words("token list"), "unauthorized").await;
}
