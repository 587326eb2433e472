//! What holds for every command: exit statuses, envelopes, and what may reach a terminal.

use std::process::Stdio;

use serde_json::{Value, json};

use super::{assert_shows, words};
use crate::support::{PROFCLAW, Ran, Sandbox, Server};

/// Clears the screen, sets the window's title, overwrites the line and reverses the rest of it.
const STEERING: &str = "a\x1b[2J\x1b]0;b\x07\r\x08\x7f\u{9b}1m\u{202e}z";

#[track_caller]
fn assert_harmless(Ran { stdout, stderr, .. }: &Ran) {
    let steers = |character: char| character != '\n' && character.is_control();
    for text in [stdout, stderr] {
        assert!(!text.contains(steers) && !text.contains('\u{202e}'), "{text:?}");
    }
}

#[tokio::test]
async fn control_characters_are_never_printed_and_json_loses_none() {
    let server = Server::start().await;
    let cli = server.cli().with_variable("PROFCLAW_PROJECT", STEERING);
    let cli = cli.with_variable("PROFCLAW_AGENT", STEERING);
    for line in [
        "task create @ -d @ --prompt @ -l @ --assign @ --branch @ --source @ --path @ --review",
        "task create @ --depends-on 1",
        "task claim",
        "task claim --agent other",
        "task complete 1 --agent other",
        "task progress 1 5 -m @ --modified @",
        "task ask 1 @ --option @",
        "status",
        "task list -A",
        "task list --json",
        "question list",
        "question answer 1 @",
        "task note 1 @",
        "task complete 1 -o @ --commit @",
        "task reject 1 @",
        "task fail 1 -e @ --force",
        "task show 1",
        "task show 2",
        "task events 1",
        "graph",
        "graph --mermaid",
        "token create @",
        "token list",
        "init",
        "doctor",
        "task delete 2",
    ] {
        let ran = cli.run(&words(&line.replace('@', STEERING))).await;
        let is_refusal = line == "task complete 1 --agent other";
        assert_eq!(ran.status, Some(is_refusal.into()), "{line}: {ran:?}");
        assert_harmless(&ran);
    }
    assert_eq!(cli.ok(&words("task show 1")).await["task"]["title"], STEERING);
    for wrong in [&["task", "show", STEERING][..], &[STEERING], &["task", "list", "-s", STEERING]] {
        assert_harmless(&cli.run(wrong).await);
    }
}

#[tokio::test]
async fn wrong_usage_exits_2_and_is_an_envelope_under_json() {
    let sandbox = Sandbox::new();
    for line in [
        "tsak",
        "task create",
        "task show first",
        "task create A -p urgent",
        "task create A --timeout soon",
        "task edit 1 --hold --no-hold",
        "task complete 1 --lease 5m",
    ] {
        let ran = sandbox.cli().run(&words(line)).await;
        assert_eq!((ran.status, ran.stdout.as_str()), (Some(2), ""), "{line}: {ran:?}");
        assert!(ran.stderr.starts_with("error: "), "{line}: {ran:?}");

        let ran = sandbox.cli().run(&words(&format!("{line} --json"))).await;
        assert_eq!((ran.status, ran.stderr.as_str()), (Some(2), ""), "{line}: {ran:?}");
        assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap()["code"], "invalid_input");
    }
}

#[tokio::test]
async fn with_no_server_a_command_exits_1_and_says_how_to_start_one() {
    let sandbox = Sandbox::new();
    for line in ["task create A", "task list", "task claim", "status", "watch", "graph"] {
        let ran = sandbox.cli().run(&words(line)).await;
        assert_eq!((ran.status, ran.stdout.as_str()), (Some(1), ""), "{line}: {ran:?}");
        assert_shows(&ran.stderr, &["error: ", &sandbox.url(), "profclaw serve"]);
        sandbox.cli().refused(&words(line), "unreachable").await;
    }
}

#[tokio::test]
async fn completions_cover_every_shell_and_list_values() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = sandbox.cli().text(&["completions", shell]).await;
        assert!(script.contains("serve") && script.contains("depends-on"), "{shell}");
    }
    assert!(sandbox.cli().text(&words("completions bash")).await.contains("in_review"));
}

#[tokio::test]
#[ignore = "needs script from util-linux"]
async fn only_a_terminal_gets_colour_and_lines_cut_to_its_width() {
    let server = Server::start().await;
    let title = "Very long ".repeat(20) + "end";
    server.create(json!({"title": title, "priority": 1})).await;
    let piped = server.cli().text(&words("task list")).await;
    assert!(piped.contains(&title) && !piped.contains('\x1b'));

    let on_terminal = async |no_colour: Option<(&str, &str)>| {
        let mut script = server.sandbox.command("script");
        script.args(["-qec", "stty rows 24 cols 60; \"$PROGRAM\" task list", "/dev/null"]);
        script.env("PROGRAM", PROFCLAW).env("TERM", "xterm").envs(no_colour);
        Ran::from(script.stdout(Stdio::piped()).output().await.unwrap()).stdout
    };
    assert!(on_terminal(None).await.contains("\x1b[31mcritical"));
    let plain = on_terminal(Some(("NO_COLOR", "1"))).await;
    assert!(plain.contains('…') && !plain.contains('\x1b'), "{plain:?}");
    assert!(plain.lines().all(|line| line.chars().count() <= 60), "{plain}");
}
