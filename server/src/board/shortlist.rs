//! The first few tasks in a status, read from the ends of indexes so that the size of the queue
//! does not matter.

use profclaw_api::{
    TaskId, Timestamp,
    operations::status::ProjectStatus,
    task::{Status, Task},
};

use crate::{
    access::Caller,
    error::Result,
    queue::{records, visibility},
    store::Tx,
};

/// How many assigned agents' queues are looked into, in each project.
const LANES: usize = 50;

/// A task's id, after the number that it is sorted by.
type Ranked = (i64, TaskId);

/// Queued tasks in the order of claims, finished ones latest first, and others oldest first.
pub(super) async fn first(
    tx: &mut Tx,
    projects: &[ProjectStatus],
    statuses: &[Status],
    limit: usize,
) -> Result<Vec<TaskId>> {
    let mut found: Vec<Ranked> = Vec::new();
    for project in projects {
        for status in statuses {
            if project.counts[status] > 0 {
                found.extend(first_in(tx, &project.project, *status, limit).await?);
                found.sort();
                found.truncate(limit);
            }
        }
    }
    Ok(found.into_iter().map(|(_, id)| id).collect())
}

async fn first_in(tx: &mut Tx, project: &str, status: Status, limit: usize) -> Result<Vec<Ranked>> {
    let from = format!("FROM tasks WHERE project = ?1 AND status = '{status}'");
    let sql = match status {
        Status::Queued => return next_up(tx, project, limit).await,
        _ if status.is_finished() => format!(
            "SELECT -completed_at, id {from} AND completed_at IS NOT NULL
             ORDER BY completed_at DESC LIMIT {limit}"
        ),
        _ => format!("SELECT id, id {from} ORDER BY id LIMIT {limit}"),
    };
    tx.all(&sql, &[&project]).await
}

/// The index of claimable tasks is split by lane, so this steps from each lane to the next.
async fn next_up(tx: &mut Tx, project: &str, limit: usize) -> Result<Vec<Ranked>> {
    let from = "FROM tasks WHERE project = ?1 AND status = 'queued'";
    let best =
        format!("SELECT priority, id {from} AND lane = ?2 ORDER BY priority, id LIMIT {limit}");
    let next = format!("SELECT lane {from} AND lane > ?2 ORDER BY lane LIMIT 1");
    let (mut found, mut lane) = (Vec::new(), String::new());
    for _ in 0..=LANES {
        found.extend(tx.all::<Ranked>(&best, &[&project, &lane]).await?);
        let Some(following) = tx.column(&next, &[&project, &lane]).await?.pop() else { break };
        lane = following;
    }
    Ok(found)
}

/// Running tasks with no news since `since`, other than those that wait for an answer.
pub(super) async fn silent(
    tx: &mut Tx,
    projects: &[ProjectStatus],
    since: Timestamp,
    limit: usize,
) -> Result<Vec<TaskId>> {
    let sql = format!(
        "SELECT id FROM tasks WHERE project = ?1 AND status = 'in_progress'
             AND updated_at < ?2 AND open_questions = 0 ORDER BY id LIMIT {limit}"
    );
    let mut ids = Vec::new();
    for project in projects {
        if ids.len() < limit && project.counts[&Status::InProgress] > 0 {
            ids.extend(tx.column::<TaskId>(&sql, &[&project.project, &since]).await?);
        }
    }
    ids.truncate(limit);
    Ok(ids)
}

/// The tasks that the caller may see, with their details left empty.
pub(super) async fn summaries(tx: &mut Tx, caller: &Caller, ids: &[TaskId]) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for id in ids {
        if let Some(task) = records::load_summary(tx, *id).await?
            && caller.sees(&task.project)
        {
            tasks.push(visibility::present(tx, caller, task).await?);
        }
    }
    Ok(tasks)
}

pub(super) fn total(projects: &[ProjectStatus], status: Status) -> u64 {
    projects.iter().map(|project| project.counts[&status]).sum()
}
