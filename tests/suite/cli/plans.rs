//! Dependencies, hand-offs, search and the graph.

use serde_json::{Value, json};

use super::{assert_shows, words};
use crate::support::{Server, eventually};

async fn with_plan() -> Server {
    let server = Server::start().await;
    let tasks = json!([
        {"ref": "schema", "title": "Schema"},
        {"ref": "api", "title": "API", "dependsOn": ["schema"]},
        {"title": "Routes", "parentId": "api"},
        {"title": "Launch", "dependsOn": ["schema", "api"]},
        {"title": "Unrelated"},
    ]);
    server.post("/api/tasks/batch", json!({"tasks": tasks})).await.ok();
    server
}

#[tokio::test]
async fn the_tree_shows_each_task_once_and_every_edge() {
    let server = with_plan().await;
    let cli = server.cli();
    let tree = cli.text(&["graph"]).await;
    let expected = [
        "task_01 [queued] Schema",
        "└─▶ task_02 [pending: deps] API",
        "    ├── task_03 [pending: deps] Routes",
        "    └─▶ task_04 [pending: deps, after task_01] Launch",
        "task_05 [queued] Unrelated",
    ];
    assert_eq!(tree.lines().take(5).collect::<Vec<_>>(), expected);

    cli.ok(&words("task complete 1")).await;
    let open = cli.ok(&words("graph 3 --open")).await;
    let ids: Vec<_> = open["tasks"].as_array().unwrap().iter().map(|task| &task["id"]).collect();
    assert_eq!(ids, ["task_02", "task_03", "task_04"]);
}

#[tokio::test]
async fn mermaid_has_every_edge_and_keeps_titles_as_text() {
    let server = with_plan().await;
    server.create(json!({"title": "a\"] --> x[\"<b>`c`\n%%{init}%% direction LR"})).await;
    let chart = server.cli().text(&words("graph --mermaid")).await;
    let edges = ["task_01 --> task_02", "task_03 -.-> task_02", "task_02 --> task_04"];
    assert_shows(&chart, &["flowchart LR\n", "task_01[\"task_01: Schema\"]:::queued"]);
    assert_shows(&chart, &edges);
    let escaped = "a#34;#93; --#62; x#91;#34;#60;b#62;#96;c#96; #37;#37;#123;init#125;#37;#37; \
                   direction#32;LR";
    assert!(chart.contains(&format!("task_06[\"task_06: {escaped}\"]")), "{chart}");
}

#[tokio::test]
async fn a_chain_longer_than_a_page_is_drawn_whole_in_short_lines() {
    let server = Server::start().await;
    server.create(json!({"title": "Link"})).await;
    let link = |n: u32| json!({"ref": n + 1, "title": "Link", "dependsOn": [n]});
    let chain: Vec<Value> = (1..=1000).map(link).collect();
    server.post("/api/tasks/batch", json!({"tasks": chain})).await.ok();
    let tree = server.cli().text(&["graph"]).await;
    assert_eq!(tree.matches("] Link\n").count(), 1001);
    assert!(tree.lines().all(|line| line.chars().count() < 80));
}

#[tokio::test]
async fn status_show_and_an_idle_claim_point_at_a_failed_prerequisite() {
    let server = with_plan().await;
    let cli = server.cli();
    cli.ok(&words("task fail 1")).await;
    cli.ok(&words("task cancel 5")).await;
    for command in ["status", "task show 2", "task show 3", "task claim"] {
        let text = cli.text(&words(command)).await;
        assert_shows(&text, &["Waiting", "task_01 (failed)", "profclaw task retry task_01"]);
    }
    assert!(cli.refused(&words("task claim 2"), "not_ready").await.contains("task_02"));
}

#[tokio::test]
async fn a_prerequisite_may_be_completed_or_failed_but_not_deleted_or_circular() {
    let server = Server::start().await;
    let cli = server.cli();
    for ending in ["complete", "fail", "delete"] {
        let id = server.create(json!({"title": ending})).await;
        cli.ok(&["task", ending, &id]).await;
    }
    let ready = cli.text(&words("task create A --depends-on 1")).await;
    assert_eq!(ready, "Created task_04 (queued): A\n");
    let waiting = cli.text(&words("task create B --parent 4 --depends-on 2")).await;
    assert_eq!(waiting, "Created task_05 (pending: deps): B\n");
    let refusal = cli.envelope(&words("task create C --depends-on 3")).await;
    assert!(refusal["error"].as_str().unwrap().contains("task_03"), "{refusal}");
    let cycle = cli.refused(&words("task edit 5 --depends-on 4"), "dependency_cycle").await;
    assert!(cycle.contains("task_04") && cycle.contains("task_05"), "{cycle}");
}

#[tokio::test]
async fn a_chain_finishes_in_order_and_hands_on_outputs_and_notes() {
    let server = Server::start().await;
    let cli = server.cli();
    for line in ["A -p low", "B --depends-on 1", "C -p critical --depends-on 2"] {
        cli.ok(&words(&format!("task create {line}"))).await;
    }
    cli.ok(&["task", "note", "2", "Mind the cache"]).await;
    assert_eq!(cli.ok(&words("task claim")).await["task"]["id"], "task_01");
    let second = cli.text(&words("task complete 1 -o Migrated --created db.sql --next")).await;
    let handed_on = ["Mind the cache", "task_01 (completed): A", "Migrated", "created db.sql"];
    assert_shows(&second, &[&["Completed task_01", "Claimed task_02"], &handed_on[..]].concat());
    assert_eq!(cli.ok(&words("task complete 2 --next")).await["next"]["task"]["id"], "task_03");
    let last = cli.text(&words("task complete 3 --next")).await;
    assert_shows(&last, &["Completed task_03", "no open tasks"]);
}

#[tokio::test]
async fn progress_warns_of_a_file_that_another_running_task_touched() {
    let server = with_plan().await;
    let cli = server.cli();
    cli.ok(&words("task progress 1 --modified ./src/db.rs")).await;
    let absolute = server.sandbox.path("checkout/src/db.rs");
    let text = cli.text(&["task", "progress", "5", "--modified", absolute.to_str().unwrap()]).await;
    assert_shows(&text, &["Conflict: task_01 also touches src/db.rs"]);
}

#[tokio::test]
async fn search_finds_notes_and_takes_any_text() {
    let server = with_plan().await;
    let cli = server.cli();
    cli.ok(&["task", "note", "4", "Check the zeppelin"]).await;
    let found = eventually("the note is indexed", async || {
        Some(cli.ok(&words("task list -q zeppelin")).await).filter(|page| page["count"] == 1)
    });
    assert_eq!(found.await["tasks"][0]["id"], "task_04");
    for query in ["\"unclosed", "-x", "zz AND (", "q&limit=1#", "zz*:"] {
        assert_eq!(cli.ok(&["task", "list", "-q", query]).await["count"], 0, "{query}");
    }
}
