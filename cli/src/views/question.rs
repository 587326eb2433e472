use profclaw_api::operations::people::Question;

use crate::output::{Page, Text, Tone, time};

pub(crate) fn render(page: &mut Page, question: &Question) {
    let Question { id, task_id, task_title, asked_by, asked_at, .. } = question;
    page.gap();
    let asked = Tone::Faint.paint(format!(" from {asked_by}, {}", time::relative(*asked_at)));
    let heading = Tone::Strong.paint(format!("Question {id}")).then(asked);
    page.short_line(heading.then(format!(", on {task_id}: {task_title}")));
    page.block(2, &question.question);
    for option in &question.options {
        page.line(Text::from("    - ").then(option));
    }
    match (&question.answer, question.closed_at) {
        (Some(answer), _) => {
            let author = question.answered_by.as_deref().unwrap_or("someone");
            page.line(Tone::Good.paint(format!("  Answered by {author}:")));
            page.block(4, answer);
        }
        (None, Some(_)) => page.line(Tone::Faint.paint("  Withdrawn, since its task finished.")),
        (None, None) => {}
    }
}
