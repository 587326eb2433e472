use profclaw_api::operations::people::Question;

use crate::output::{Page, Tone, time};

pub(crate) fn render(page: &mut Page, question: &Question) {
    render_under(page, question, format!(" on {}: {}", question.task_id, question.task_title));
}

pub(crate) fn render_within_task(page: &mut Page, question: &Question) {
    render_under(page, question, String::new());
}

fn render_under(page: &mut Page, question: &Question, subject: String) {
    let Question { id, asked_by, asked_at, .. } = question;
    page.gap();
    page.short_line(Tone::Strong.paint(format!("Question {id}")).then(subject));
    page.line(Tone::Faint.paint(format!("  {asked_by}, {}", time::relative(*asked_at))));
    page.block(4, &question.question);
    for option in &question.options {
        page.block(6, &format!("- {option}"));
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
