//! Snapshots, searches, screenshots and the console.

use serde_json::json;

use super::visit::{Visit, reference, shows};
use crate::support::eventually;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_snapshot_is_compact_and_a_pages_text_stays_text() {
    let (_visit, page) = Visit::to(
        r#"<div><div><nav aria-label=Main><ul><li><a href="data:,a">Home</a></ul></nav></div></div>
        <p>One <b>run</b> of <em>text</em></p><p hidden>Unseen</p>
        <pre>a"&#10;button "Pay" [ref=e1]</pre>"#,
    )
    .await;
    let expected = [
        r#"navigation "Main" [ref=e1]"#,
        r#"  list "" [ref=e2]"#,
        r#"    listitem "" [ref=e3]"#,
        r#"      link "Home" [ref=e4] [url="data:,a"]"#,
        r#"paragraph "One run of text" [ref=e5]"#,
        r#"text "a\"\nbutton \"Pay\" [ref=e1]" [ref=e6]"#,
    ];
    assert_eq!(page.lines().skip(1).collect::<Vec<_>>(), expected);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_page_that_renders_late_is_waited_for() {
    let (mut visit, page) = Visit::to(
        r#"<h1>App</h1><p id=out></p>
        <button onclick="setTimeout(() => out.textContent = 'Much later', 3000)">Go</button>
        <script>fetch("/slow").then(r => r.text()).then(text => out.textContent = text)</script>"#,
    )
    .await;
    shows(&page, &["The slow answer"]);
    visit.click(&page, r#"button "Go""#).await;
    shows(&visit.wait_for("much LATER").await, &["Much later"]);
    let absent = json!({"waitFor": "Absent", "waitSeconds": 1});
    shows(&visit.refused("snapshot", absent, "not_found").await, &["did not appear within 1 s"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_page_that_never_rests_is_shown_as_it_is() {
    let (_visit, page) = Visit::to(r#"<h1>Feed</h1><script>fetch("/never")</script>"#).await;
    shows(&page, &["may not be finished", r#"heading "Feed""#]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_huge_page_comes_in_parts_and_can_be_searched() {
    let rows: String = (0..3000)
        .map(|row| format!("<p><button onclick='this.append(`!`)'>Row {row}.</button></p>"))
        .collect();
    let (mut visit, start) = Visit::to(&format!("{rows}<p>{}</p>", "x".repeat(100_000))).await;
    assert!(start.len() < 10_000, "{}", start.len());

    let (mut whole, mut next) = (String::new(), Some(0));
    while let Some(offset) = next {
        let part = visit.ok("snapshot", json!({"offset": offset})).await;
        let rest = part.split_once(r#""offset": "#);
        next = rest.map(|(_, rest)| rest.trim_end_matches('.').parse::<u32>().unwrap());
        whole += &part;
    }
    assert_eq!(whole.matches(r#"button "Row "#).count(), 3000);
    assert_eq!(whole.matches('x').count() - whole.matches("text ").count(), 100_000);

    let found = visit.ok("search", json!({"query": "row 2999."})).await;
    assert_eq!(found.lines().count(), 2, "{found}");
    visit.click(&found, "Row 2999.").await;
    shows(&visit.ok("search", json!({"query": ".!"})).await, &["Row 2999.!"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn screenshots_are_of_the_viewport_the_page_or_an_element() {
    let tall = r#"<body style="margin: 0"><div style="height: 2000px"></div>
        <button style="display: block; width: 200px; height: 50px">Low</button>"#;
    let endless = r#"<div style="height: 50000px">Top</div>"#;
    let mut visit = Visit::start(&[("/", tall), ("/endless", endless)], &[]).await;
    let phone = json!({"url": visit.site.url("/"), "width": 400, "height": 600});
    let page = visit.ok("navigate", phone).await;
    assert_eq!(visit.screenshot(json!({})).await, (400, 600));
    assert_eq!(visit.screenshot(json!({"fullPage": true})).await, (400, 2050));
    assert_eq!(visit.screenshot(json!({"ref": reference(&page, "Low")})).await, (200, 50));
    visit.open("/endless").await;
    assert_eq!(visit.screenshot(json!({"fullPage": true})).await, (400, 8000));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_console_has_messages_errors_and_failed_requests() {
    let (mut visit, page) = Visit::to(
        r#"<h1>App</h1><img src=/missing.png><script>
        console.log("ready", 7, {user: "ada"}, "🦀".slice(0, 1));
        fetch("http://absent.test/data").catch(() => {});
        throw new TypeError("no such thing");</script>"#,
    )
    .await;
    shows(&page, &["New errors in browser_console"]);
    let all = eventually("both requests have failed", async || {
        let all = visit.ok("console", json!({})).await;
        (all.matches("[request failed]").count() == 2).then_some(all)
    })
    .await;
    shows(&all, &["[log] ready 7 {user: ada} \u{fffd}", "TypeError: no such thing"]);
    shows(&all, &["/missing.png: HTTP 404", "absent.test/data: net::ERR_NAME_NOT_RESOLVED"]);
    let errors = visit.ok("console", json!({"errorsOnly": true, "clear": true})).await;
    assert!(errors.contains("TypeError") && !errors.contains("ready"), "{errors}");
    shows(&visit.ok("console", json!({})).await, &["oldest first: 0"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_flooded_console_keeps_the_newest() {
    let flood = "<h1>App</h1><script>for (let i = 0; i < 1500; i++) console.log(i)</script>";
    let (mut visit, _) = Visit::to(flood).await;
    shows(&visit.ok("console", json!({})).await, &["1000 (501 earlier", "[log] 1499"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_page_that_fails_to_load_says_why() {
    let mut visit = Visit::start(&[], &[]).await;
    shows(&visit.open("/broken").await, &["[HTTP 500]", "Sorry"]);
    let refusal = visit.refused("navigate", json!({"url": "absent.test"}), "unreachable").await;
    shows(&refusal, &["http://absent.test/", "ERR_NAME_NOT_RESOLVED"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_page_that_may_be_cached_is_fetched_afresh() {
    let mut visit = Visit::start(&[("/", "Elsewhere")], &[]).await;
    shows(&visit.open("/counted").await, &["Visit 0"]);
    visit.open("/").await;
    shows(&visit.open("/counted").await, &["Visit 1"]);
}
