//! Questions and review.

use serde_json::json;

use super::{assert_shows, words};
use crate::support::{Bridge, Server, eventually};

#[tokio::test]
async fn an_answer_reaches_the_agent_that_waits_for_it() {
    let server = Server::start().await;
    let (cli, mut bridge) = (server.cli(), Bridge::start(&server.sandbox).await);
    assert_eq!(cli.text(&words("question list")).await, "No open questions.\n");
    server.create(json!({"title": "Add a cache"})).await;
    let question = json!({"taskId": 1, "question": "Which store?", "options": ["Redis", "Memory"]});
    let asking = bridge.begin_call("ask_human", question).await;

    let listed = eventually("the question is listed", async || {
        Some(cli.text(&words("question list")).await).filter(|text| text.contains("Question 1"))
    });
    let pieces = ["task_01: Add a cache", "test-client", "Which store?", "- Redis", "answer 1"];
    assert_shows(&listed.await, &pieces);
    assert_shows(&cli.text(&["status"]).await, &["Needs you", "1 open question"]);

    cli.ok(&["question", "answer", "1", "Memory, for now"]).await;
    assert_eq!(bridge.finish_call(asking).await.ok()["question"]["answer"], "Memory, for now");
    assert_shows(
        &cli.text(&words("question show 1")).await,
        &["Answered by tester", "Memory, for"],
    );
}

#[tokio::test]
async fn an_answer_queues_a_parked_task_and_travels_with_it() {
    let server = Server::start().await;
    let cli = server.cli();
    server.create(json!({"title": "Pick"})).await;
    cli.ok(&words("task claim")).await;
    cli.ok(&words("task ask 1 Which? --option Left --option Right")).await;
    let parked = cli.text(&words("task release 1")).await;
    assert_eq!(parked, "Released task_01 (pending: answer): Pick\n");

    let (wait, answer) = (words("question show 1 --wait 50s"), words("question answer 1 Sideways"));
    let (awaited, _) = tokio::join!(cli.ok(&wait), cli.ok(&answer));
    assert_eq!(awaited["question"]["answer"], "Sideways");
    assert_shows(&cli.text(&words("task claim")).await, &["Claimed task_01", "Which?", "Sideways"]);
}

#[tokio::test]
async fn a_rejection_reaches_the_next_attempt_and_approval_completes() {
    let server = Server::start().await;
    let cli = server.cli();
    cli.ok(&words("task create Pay --review")).await;
    let handed_in = cli.text(&words("task complete 1 -o Draft")).await;
    assert_eq!(handed_in, "Handed in task_01 (in_review): Pay\n");
    assert_shows(&cli.text(&["status"]).await, &["Needs you", "1 review", "--status in_review"]);
    assert_shows(&cli.text(&words("task show 1")).await, &["task approve task_01", "Draft"]);

    let rejected = cli.text(&["task", "reject", "1", "Handle refunds"]).await;
    assert_eq!(rejected, "Rejected task_01 (queued): Pay\n");
    assert_shows(&cli.text(&words("task claim")).await, &["Review feedback", "Handle refunds"]);
    cli.ok(&words("task complete 1")).await;
    assert_eq!(cli.text(&words("task approve 1")).await, "Approved task_01 (completed): Pay\n");
}
