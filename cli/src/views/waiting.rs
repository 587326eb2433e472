//! What waits on what.

use std::collections::BTreeSet;

use profclaw_api::{
    operations::{context::Blocker, status::WaitingTask},
    task::Status,
};

use super::summary;
use crate::output::{Page, Table, Text, Tone};

/// `waiting` is the server's choice among `pending` tasks in all.
pub(crate) fn tasks(page: &mut Page, waiting: &[WaitingTask], pending: u64) {
    if waiting.is_empty() {
        return;
    }
    page.heading("Waiting");
    let mut table = Table::new([""; 3]);
    for task in waiting {
        let blockers = task.blocked_by.iter().map(|&Blocker { id, status, .. }| match status {
            Status::Failed | Status::Cancelled => Tone::Bad.paint(format!("{id} ({status})")),
            _ => id.into(),
        });
        let cause = if task.blocked_by.is_empty() {
            summary::wait(task.waiting_on).into()
        } else {
            Text::from("for ").then(Text::join(blockers, ", "))
        };
        table.row([format!("  {}", task.id).into(), Text::from(&task.title), cause]);
    }
    table.render(page);
    summary::more(page, pending, waiting.len());
    dead_ends(page, waiting.iter().flat_map(|task| &task.blocked_by));
}

/// Points at the blockers that will never complete by themselves.
pub(crate) fn dead_ends<'a>(page: &mut Page, blockers: impl IntoIterator<Item = &'a Blocker>) {
    let mut named = BTreeSet::new();
    for Blocker { id, status, .. } in blockers {
        let fate = match status {
            Status::Failed => "failed",
            Status::Cancelled => "was cancelled",
            _ => continue,
        };
        if named.insert(id) {
            let cause = Tone::Bad.paint(format!("  {id} {fate} and holds up other work"));
            page.line(cause.then(format!(": profclaw task retry {id}")));
        }
    }
}
