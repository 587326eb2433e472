//! Counts, and what waits on what.

use std::collections::BTreeMap;

use profclaw_api::{
    TaskId,
    operations::status::{GetQueueStatus, Idle, ProjectStatus, QueueStatus, WaitingTask},
    task::{Status, WaitingOn},
};

use super::{context, events, records};
use crate::{access::Caller, call::Call, error::Result, store::Tx};

const WAITING_SHOWN: usize = 10;

pub(crate) async fn queue(tx: &mut Tx, call: &Call<GetQueueStatus>) -> Result<QueueStatus> {
    let project = call.caller.project_filter(call.input.project.as_deref());
    let projects = count(tx, project).await?;
    let total = |status| (status, projects.iter().map(|project| project.counts[&status]).sum());
    let sql = "SELECT count(*) FROM questions q JOIN tasks t ON t.id = q.task_id
               WHERE q.closed_at IS NULL AND t.project = coalesce(?1, t.project)";
    Ok(QueueStatus {
        counts: Status::ALL.map(total).into(),
        waiting: waiting(tx, &call.caller, &projects).await?,
        open_questions: tx.value(sql, &[&project]).await?,
        last_event_seq: events::last_seq(tx).await?,
        projects,
    })
}

/// The counts of one project or of all, by name. A project with no tasks is left out.
pub(crate) async fn count(tx: &mut Tx, project: Option<&str>) -> Result<Vec<ProjectStatus>> {
    tx.settle_counts().await?;
    let sql = format!(
        "SELECT project, status, nullif(waiting_on, ''), CAST(sum(tasks) AS BIGINT)
         FROM task_counts WHERE {} GROUP BY project, status, waiting_on HAVING sum(tasks) > 0",
        if project.is_some() { "project = ?1" } else { "project >= ?1" }
    );
    let rows: Vec<(String, Status, Option<WaitingOn>, u64)> =
        tx.all(&sql, &[&project.unwrap_or_default()]).await?;
    let mut projects = BTreeMap::new();
    for (name, status, waiting_on, tasks) in rows {
        let project = projects.entry(name).or_insert_with_key(|name| empty(name));
        *project.counts.entry(status).or_default() += tasks;
        project.waiting_on.extend(waiting_on.map(|cause| (cause, tasks)));
    }
    Ok(projects.into_values().collect())
}

fn empty(project: &str) -> ProjectStatus {
    let counts = Status::ALL.map(|status| (status, 0)).into();
    ProjectStatus { project: project.to_owned(), counts, waiting_on: BTreeMap::new() }
}

/// The oldest pending tasks, those behind a failed or cancelled one first.
async fn waiting(
    tx: &mut Tx,
    caller: &Caller,
    projects: &[ProjectStatus],
) -> Result<Vec<WaitingTask>> {
    let mut ids: Vec<TaskId> = Vec::new();
    for condition in ["AND stuck = 1", ""] {
        let sql = format!(
            "SELECT id FROM tasks WHERE project = ?1 AND status = 'pending' {condition}
             ORDER BY id LIMIT {WAITING_SHOWN}"
        );
        for project in projects {
            if ids.len() < WAITING_SHOWN && !project.waiting_on.is_empty() {
                let mut found = tx.column(&sql, &[&project.project]).await?;
                found.retain(|id| !ids.contains(id));
                ids.append(&mut found);
            }
        }
    }
    ids.truncate(WAITING_SHOWN);
    let mut waiting = Vec::new();
    for id in ids {
        let Some(task) = records::load_summary(tx, id).await? else { continue };
        let Some(waiting_on) = task.waiting_on else { continue };
        let blocked_by = context::blockers(tx, caller, &task).await?;
        waiting.push(WaitingTask { id, title: task.brief.title.clone(), waiting_on, blocked_by });
    }
    Ok(waiting)
}

pub(super) async fn idle(tx: &mut Tx, caller: &Caller, project: &str) -> Result<Idle> {
    let mut others = count(tx, caller.project_filter(None)).await?;
    let own = others.extract_if(.., |other| other.project == project).next();
    let status = own.unwrap_or_else(|| empty(project));
    let queued = others.into_iter().map(|other| (other.project, other.counts[&Status::Queued]));
    let mut idle = Idle {
        reason: String::new(),
        waiting: waiting(tx, caller, std::slice::from_ref(&status)).await?,
        queued_elsewhere: queued.filter(|(_, tasks)| *tasks > 0).collect(),
        status,
    };
    idle.reason = describe(&idle);
    Ok(idle)
}

fn describe(idle: &Idle) -> String {
    let status = &idle.status;
    let mut parts = Vec::new();
    for (which, phrase) in [
        (Status::Queued, "queued, but for another agent, other labels or paths in use"),
        (Status::InProgress, "in progress"),
        (Status::InReview, "in review"),
    ] {
        parts.extend(
            Some(status.counts[&which]).filter(|n| *n > 0).map(|n| format!("{n} {phrase}")),
        );
    }
    parts.extend(status.waiting_on.iter().map(|(cause, n)| format!("{n} waiting on {cause}")));
    let mut sentences = vec![if parts.is_empty() {
        format!("Project {} has no open tasks.", status.project)
    } else {
        format!("Nothing to claim in project {}: {}.", status.project, parts.join("; "))
    }];
    for task in &idle.waiting {
        if let Some(blocker) = task.blocked_by.first().filter(|b| b.status.is_finished()) {
            sentences.push(format!(
                "{} waits for {}, which is {}: retry it, or remove the dependency.",
                task.id, blocker.id, blocker.status
            ));
            break;
        }
    }
    if !idle.queued_elsewhere.is_empty() {
        let others = idle.queued_elsewhere.iter().take(5).map(|(name, n)| format!("{n} in {name}"));
        sentences.push(format!("Queued in other projects: {}.", Vec::from_iter(others).join(", ")));
    }
    sentences.join(" ")
}
