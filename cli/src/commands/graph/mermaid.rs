//! A plan as a Mermaid flowchart. Arrows point the way that work flows.

use profclaw_api::{task::Status, text::excerpt};

use super::Plan;

const LABEL_CHARS: usize = 80;

pub(super) fn flowchart(plan: &Plan) -> String {
    let mut chart = "flowchart LR\n".to_owned();
    for (id, task) in plan {
        let title = escape(&excerpt(&task.title, LABEL_CHARS));
        chart += &format!("  {id}[\"{id}: {title}\"]:::{}\n", task.status);
    }
    for (id, task) in plan {
        for prerequisite in task.depends_on.iter().filter(|other| plan.contains_key(other)) {
            chart += &format!("  {prerequisite} --> {id}\n");
        }
        if let Some(parent) = task.parent_id.filter(|other| plan.contains_key(other)) {
            chart += &format!("  {id} -.-> {parent}\n");
        }
    }
    for status in Status::ALL {
        let (fill, stroke) = match status {
            Status::Pending | Status::Cancelled => ("#f3f4f6", "#9ca3af"),
            Status::Queued => ("#ffffff", "#374151"),
            Status::InProgress => ("#dbeafe", "#2563eb"),
            Status::InReview => ("#fef3c7", "#d97706"),
            Status::Completed => ("#dcfce7", "#16a34a"),
            Status::Failed => ("#fee2e2", "#dc2626"),
        };
        chart += &format!("  classDef {status} fill:{fill},stroke:{stroke},color:#111827\n");
    }
    chart
}

/// Whatever Mermaid could read as syntax, Markdown or HTML becomes an entity code.
fn escape(title: &str) -> String {
    let mut label = String::new();
    for character in title.chars() {
        match character {
            _ if character.is_control() || character.is_whitespace() => label.push(' '),
            '.' | ',' | '-' | '/' | '\'' | '?' | '!' | '(' | ')' => label.push(character),
            _ if character.is_ascii_punctuation() => {
                label += &format!("#{};", u32::from(character))
            }
            _ => label.push(character),
        }
    }
    // Its lexer takes any line with `direction LR` in it, quoted or not, for that statement.
    label.replace("direction ", "direction#32;")
}
