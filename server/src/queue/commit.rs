//! Saving a change: the task, its events, and whatever follows for its neighbours.

use std::collections::VecDeque;

use profclaw_api::{TaskId, event::Source};

use super::{graph, indexes::place, records};
use crate::{
    error::Result,
    lifecycle::{Change, Record, readiness},
    metrics::Tally,
    store::{RowLock, Tx, json, name},
    wakeups::{Offer, Signal},
};

/// Whom events name.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Actor<'a> {
    pub(crate) name: &'a str,
    pub(crate) source: Source,
}

impl Actor<'_> {
    pub(crate) const SYSTEM: Self = Self { name: "system", source: Source::System };
}

/// Saves a change, and then every change to other tasks that follows from it.
pub(super) async fn save(tx: &mut Tx, actor: Actor<'_>, change: Change) -> Result<Record> {
    let outdated = save_alone(tx, actor, &change).await?;
    settle(tx, actor, outdated).await?;
    Ok(change.task)
}

/// Tells these tasks their facts afresh, and goes on to whichever tasks that affects in turn.
pub(super) async fn settle(tx: &mut Tx, actor: Actor<'_>, outdated: Vec<TaskId>) -> Result<()> {
    let mut outdated = VecDeque::from(outdated);
    while let Some(id) = outdated.pop_front() {
        // Locked before its facts are read: of two neighbours that change at once, the later
        // one then sees the earlier.
        let Some(task) = records::load(tx, id, RowLock::Wait).await? else { continue };
        let facts = graph::facts(tx, &task).await?;
        if facts != task.facts {
            let mut change = Change::new(task, tx.now());
            readiness::learn(&mut change, facts);
            outdated.extend(save_alone(tx, actor, &change).await?);
        }
    }
    Ok(())
}

/// Gives the tasks whose facts may now be out of date.
async fn save_alone(tx: &mut Tx, actor: Actor<'_>, change: &Change) -> Result<Vec<TaskId>> {
    let (before, task) = (&change.before, &change.task);
    records::update(tx, before, task).await?;
    publish(tx, actor, change).await?;
    // New paths may free it for a claim that has passed over it.
    if place(before) != place(task) || before.brief.paths != task.brief.paths {
        offer(tx, task);
    }
    if before.open_questions > 0 && task.open_questions == 0 {
        let sql = "UPDATE questions SET closed_at = ?2 WHERE task_id = ?1 AND closed_at IS NULL";
        tx.send(sql, &[&task.id, &change.now]).await?;
        tx.signal(Signal::Questions);
    }

    let revisit = change.revisit();
    let mut outdated = revisit.parents;
    if revisit.dependents {
        outdated.extend(graph::dependents(tx, task.id).await?);
    }
    if revisit.subtasks {
        outdated.extend(graph::subtasks(tx, task.id).await?);
    }
    Ok(outdated)
}

/// Writes a change's events and remarks.
pub(super) async fn publish(tx: &mut Tx, actor: Actor<'_>, change: &Change) -> Result<()> {
    let (task, source) = (&change.task, name(&actor.source));
    for (kind, data) in &change.events {
        tx.tallies.push(Tally::of(change, *kind, data));
        let (kind, data) = (name(kind), json(data));
        tx.log_event(&[&kind, &task.id, &task.project, &change.now, &actor.name, &source, &data])?;
    }
    for (kind, text) in &change.remarks {
        tx.send(
            "INSERT INTO remarks (task_id, kind, author, at, text) VALUES (?1, ?2, ?3, ?4, ?5)",
            &[&task.id, &name(kind), &actor.name, &change.now, text],
        )
        .await?;
    }
    Ok(())
}

/// Wakes a waiting claim for the task, if it is queued.
pub(super) fn offer(tx: &mut Tx, task: &Record) {
    if let Some((project, lane, _, labels)) = place(task) {
        let (project, lane, labels) = (project.to_owned(), lane.to_owned(), labels.to_vec());
        tx.signal(Signal::Queued(Offer { task_id: task.id, project, lane, labels }));
    }
}
