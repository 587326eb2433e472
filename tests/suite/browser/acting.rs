//! Clicking and typing.

use serde_json::json;

use super::visit::{Visit, reference, shows};

const FORM: &str = r#"<title>Order</title><h1>Order</h1>
    <form method=post action=/echo>
    <label>Name <input name=name value=old></label>
    <label>Note <textarea name=note></textarea></label>
    <label>Size <select name=size><option value=s>Small<option value=l>Large</select></label>
    <label>Day <input type=date name=day></label>
    <label><input type=checkbox name=gift> Gift</label>
    <button>Send</button></form>"#;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_form_is_filled_in_submitted_read_and_pictured() {
    let (mut visit, form) = Visit::to(FORM).await;
    shows(&form, &[r#"Page 1: "Order""#, r#"heading "Order" [ref=e"#, r#"[value="old"]"#]);
    visit.fill(&form, r#"textbox "Name"#, "O'Neil (2nd), 50%!").await;
    visit.fill(&form, r#"textbox "Note"#, "Zoë 日本語 مرحبا 🦀").await;
    visit.fill(&form, r#"combobox "Size"#, "Large").await;
    visit.fill(&form, r#"textbox "Day"#, "2031-02-03").await;
    shows(&visit.click(&form, r#"checkbox ""#).await, &["[checked]"]);
    let result = visit.click(&form, r#"button "Send""#).await;
    shows(&result, &["name=O'Neil (2nd), 50%!", "note=Zoë 日本語 مرحبا 🦀", "size=l"]);
    shows(&result, &["day=2031-02-03", "gift=on"]);
    assert_eq!(visit.screenshot(json!({})).await, (1280, 720));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_option_is_chosen_by_click_and_enter_submits() {
    let (mut visit, form) = Visit::to(FORM).await;
    let size = json!({"ref": reference(&form, "combobox"), "text": "Huge"});
    shows(&visit.refused("type", size, "invalid_state").await, &[r#"["Small","Large"]"#]);
    visit.click(&form, r#"option "Large""#).await;
    let name = json!({"ref": reference(&form, r#"textbox "Name"#), "text": "", "submit": "true"});
    shows(&visit.ok("type", name).await, &["size=l", r#""Got name=""#]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn typing_sends_real_keys_and_reaches_rich_editors() {
    let (mut visit, page) = Visit::to(
        r#"<input aria-label=Keys onkeydown="seen.append(event.key + event.isTrusted + ' ')">
        <p id=seen></p><div contenteditable aria-label=Editor>Draft</div>
        <input type=password aria-label=Secret>"#,
    )
    .await;
    let keys = json!({"ref": reference(&page, "Keys"), "text": "aB", "press": "escape"});
    shows(&visit.ok("type", keys).await, &["atrue Btrue Escapetrue"]);
    let edited = visit.fill(&page, "Editor", "Привет").await;
    assert!(edited.contains("Привет") && !edited.contains("Draft"), "{edited}");
    assert!(!visit.fill(&page, "Secret", "hunter2").await.contains("hunter2"));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn dialogs_are_answered_and_reported() {
    let (mut visit, page) = Visit::to(
        r#"<script>alert("Welcome")</script><p id=out></p>
        <button onclick="out.textContent = 'Sure: ' + confirm('Delete it?')">Delete</button>
        <button onclick="out.textContent = 'Named ' + prompt('Name?')">Rename</button>"#,
    )
    .await;
    shows(&page, &[r#"alert dialog "Welcome" was accepted"#]);
    let [delete, rename] = ["Delete", "Rename"].map(|name| reference(&page, name));
    shows(&visit.ok("click", json!({"ref": delete, "dialog": "accept"})).await, &["Sure: true"]);
    let unasked = visit.ok("click", json!({"ref": delete})).await;
    shows(&unasked, &[r#""Delete it?" was dismissed"#, "Sure: false"]);
    shows(&visit.ok("click", json!({"ref": rename, "promptText": "Ada"})).await, &["Named Ada"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn frames_of_any_origin_and_shadow_roots_are_read_and_driven() {
    let outer = r#"<iframe src="/inner?near"></iframe><div style="height: 1500px"></div>
        <iframe src="OTHER/inner?far" style="margin-left: 200px"></iframe>
        <div><template shadowrootmode=closed>
        <button onclick="this.textContent = 'Shadow pressed'">In shadow</button></template></div>"#;
    let inner = r#"<input id=field>
        <button id=go style="width: 120px; height: 40px"
            onclick="this.textContent = 'Sent ' + field.value"></button>
        <script>field.ariaLabel = go.textContent = location.search.slice(1)</script>"#;
    let mut visit = Visit::start(&[("/", outer), ("/inner", inner)], &[]).await;
    visit.open("/").await;
    visit.wait_for(r#"button "near""#).await;
    let page = visit.wait_for(r#"button "far""#).await;
    for frame in ["near", "far"] {
        visit.fill(&page, &format!(r#"textbox "{frame}""#), &format!("from {frame}")).await;
        visit.click(&page, &format!(r#"button "{frame}""#)).await;
        visit.wait_for(&format!("Sent from {frame}")).await;
    }
    let far = reference(&page, r#"button "far""#);
    assert_eq!(visit.screenshot(json!({"ref": far})).await, (120, 40));
    shows(&visit.click(&page, "In shadow").await, &["Shadow pressed"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_stale_ref_is_explained_and_never_means_another_element() {
    let (mut visit, page) = Visit::to(
        r#"<button onclick="this.outerHTML = '<button>New</button>'">Old</button><a href=/>Again</a>"#,
    )
    .await;
    let [old, link] = ["Old", "Again"].map(|name| reference(&page, name));
    let changed = visit.click(&page, "Old").await;
    assert_eq!(reference(&changed, "Again"), link);
    let refusal = visit.refused("click", json!({"ref": old}), "not_found").await;
    shows(&refusal, &["is stale", "browser_snapshot"]);
    visit.click(&page, "Again").await;
    shows(&visit.refused("click", json!({"ref": link}), "not_found").await, &["navigated"]);
    visit.refused("click", json!({"ref": "e9999"}), "invalid_input").await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_action_that_cannot_land_is_refused_with_the_cause() {
    let (mut visit, page) = Visit::to(
        r#"<button disabled>Off</button><button>Under</button><input readonly aria-label=Fixed>
        <div id=banner style="position: fixed; inset: 0">Cookies</div>"#,
    )
    .await;
    for (tool, name, cause) in [
        ("click", "Off", "is disabled"),
        ("click", "Under", "covered by <div#banner>"),
        ("type", "Fixed", "read-only"),
        ("type", "Under", "does not take text"),
    ] {
        let arguments = match tool {
            "type" => json!({"ref": reference(&page, name), "text": "a"}),
            _ => json!({"ref": reference(&page, name)}),
        };
        shows(&visit.refused(tool, arguments, "invalid_state").await, &[cause]);
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn several_pages_are_opened_listed_chosen_and_closed() {
    let first = "<title>First</title><a href=/second target=_blank>Pop up</a>";
    let pages = [("/", first), ("/second", "<title>Second</title><p>Two</p>")];
    let mut visit = Visit::start(&pages, &[]).await;
    let page = visit.open("/").await;
    visit.click(&page, "Pop up").await;
    shows(&visit.wait_for("Two").await, &[r#"Page 2: "Second""#]);
    let third = json!({"url": visit.site.url("/"), "newPage": true});
    shows(&visit.ok("navigate", third).await, &[r#"Page 3: "First""#]);
    visit.open("/second").await;
    shows(&visit.ok("navigate", json!({"url": "back"})).await, &[r#"Page 3: "First""#]);
    let listed = visit.ok("pages", json!({"select": 2})).await;
    shows(&listed, &["Open pages: 3", "/second [current]"]);
    shows(&visit.ok("close", json!({"page": 2})).await, &["Open pages: 2"]);
    visit.refused("pages", json!({"select": 2}), "not_found").await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn shared_labels_styled_toggles_and_fixed_bars_do_not_misdirect_input() {
    let (mut visit, page) = Visit::to(
        r#"<form method=post action=/echo><p>$19<sup>99</sup></p>
        <label>Range <input name=from aria-label=From> <input name=to aria-label=To></label>
        <input id=b name=plan type=radio style="position:absolute;opacity:0;width:0;height:0">
        <label for=b>Plan B</label>
        <label><input name=gift type=checkbox style="position:absolute;left:-9999px">Gift</label>
        <button style="position:absolute;top:680px;height:2em;margin-bottom:2000px">Send</button>
        </form><div style="height:3000px"></div>
        <div style="position:fixed;bottom:0;width:100%;height:60px">Bar</div>"#,
    )
    .await;
    assert!(!page.contains("1999"), "{page}");
    visit.fill(&page, r#"textbox "To"#, "9").await;
    visit.click(&page, "radio").await;
    visit.click(&page, "checkbox").await;
    let sent = visit.click(&page, r#"button "Send""#).await;
    shows(&sent, &[r#""Got from=""#, "to=9", "plan=on", "gift=on"]);
}
