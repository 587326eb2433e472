//! A plan as a tree: each task once, under its parent or else under its newest prerequisite.

use std::collections::{HashMap, HashSet, VecDeque};

use profclaw_api::{
    TaskId,
    task::{Status, TaskSummary},
};

use super::Plan;
use crate::{
    output::{Page, Text, Tone},
    views::summary,
};

/// A deeper branch starts again at the margin, so that a chain's output grows with its length and
/// not with the square of it.
const DEEPEST: usize = 8;

/// A task that is yet to be printed.
struct Branch<'a> {
    task: &'a TaskSummary,
    /// The task that it is drawn under.
    under: Option<TaskId>,
    /// For each level above it, whether it or its ancestor there is the last of its siblings.
    is_last: Vec<bool>,
}

pub(super) fn render(page: &mut Page, plan: &Plan) {
    let mut children: HashMap<Option<TaskId>, Vec<&TaskSummary>> = HashMap::new();
    for task in plan.values() {
        let parent = task.parent_id.filter(|id| plan.contains_key(id));
        let prerequisite = task.depends_on.iter().copied().filter(|id| plan.contains_key(id)).max();
        children.entry(parent.or(prerequisite)).or_default().push(task);
    }
    // Every task is listed again after the true roots. Pages read during an edit can show a cycle,
    // which has no root.
    let mut roots: VecDeque<_> = children.remove(&None).unwrap_or_default().into();
    roots.extend(plan.values());
    let mut printed = HashSet::new();
    while let Some(task) = roots.pop_front() {
        let mut stack = vec![Branch { task, under: None, is_last: Vec::new() }];
        let mut too_deep = Vec::new();
        while let Some(branch) = stack.pop() {
            let id = branch.task.id;
            if !printed.insert(id) {
                continue;
            }
            page.short_line(line(&branch, plan));
            let mut below = children.remove(&Some(id)).unwrap_or_default();
            if branch.is_last.len() == DEEPEST {
                too_deep.append(&mut below);
            }
            // Subtasks first, since they are done before the tasks that wait for their parent.
            below.sort_by_key(|task| task.parent_id != Some(id));
            stack.extend(below.into_iter().rev().enumerate().map(|(index, task)| Branch {
                task,
                under: Some(id),
                is_last: [branch.is_last.as_slice(), &[index == 0]].concat(),
            }));
        }
        too_deep.into_iter().rev().for_each(|task| roots.push_front(task));
    }
    if plan.values().any(|task| task.parent_id.is_some() || !task.depends_on.is_empty()) {
        page.gap();
        page.line(
            Tone::Faint.paint("─▶ waits for the task that it hangs from; ── is a subtask of it."),
        );
    }
}

fn line(Branch { task, under, is_last }: &Branch, plan: &Plan) -> Text {
    let mut drawing = String::new();
    if let Some((&last, above)) = is_last.split_last() {
        drawing.extend(above.iter().map(|&last| if last { "    " } else { "│   " }));
        drawing += if last { "└─" } else { "├─" };
        drawing += if task.parent_id == *under { "─ " } else { "▶ " };
    }
    // The edges that the drawing does not show.
    let mut asides = Vec::new();
    if let Some(parent) = task.parent_id.filter(|&parent| Some(parent) != *under) {
        asides.push(Tone::Faint.paint(format!("part of {parent}")));
    }
    let (stuck, others): (Vec<_>, Vec<_>) =
        task.depends_on.iter().filter(|&&id| Some(id) != *under).partition(|id| {
            plan.get(id).is_some_and(|it| matches!(it.status, Status::Failed | Status::Cancelled))
        });
    for (tone, ids) in [(Tone::Bad, stuck), (Tone::Faint, others)] {
        if !ids.is_empty() {
            asides.push(tone.paint(format!("after {}", summary::few_ids(&ids))));
        }
    }
    let state = Text::join([summary::state(task)].into_iter().chain(asides), ", ");
    let subject = Tone::Faint.paint(drawing).then(Tone::Strong.paint(task.id));
    subject.then(" [").then(state).then("] ").then(&task.title)
}
