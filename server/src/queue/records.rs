//! Records to rows and back.

use std::{
    fmt::Write,
    sync::{Arc, OnceLock},
};

use profclaw_api::{
    TaskId,
    task::{Failure, Metadata, TaskResult},
    text::{from_wire_name, wire_name},
};

use super::indexes;
use crate::{
    error::{Error, Result},
    lifecycle::{Attempt, Brief, Facts, Holder, Phase, Record, RemarkKind},
    store::{FromRow, Json, Named, Row, RowLock, ToValue, Tx, Value, json, name},
};

impl Named for Phase {}
impl Named for RemarkKind {}

const SUCCESS: &str = "success";

/// In the order that `from_row` reads them, up to the columns that a summary does not need.
const SUMMARY_COLUMNS: &str = "
    t.id, t.project, t.status, t.waiting_on, t.priority, t.assigned_agent, t.parent_id, t.run_at,
    t.hold, t.max_attempts, t.timeout_seconds, t.requires_review, t.approved, t.progress,
    t.attempts, t.retry_at, t.open_questions, t.has_remarks, t.created_at, t.updated_at,
    t.started_at, t.completed_at, t.token_usage, t.blocked, t.stuck, t.has_subtasks,
    t.has_open_subtasks, t.attempt_phase, t.attempt_agent, t.attempt_session, t.attempt_folder,
    t.attempt_credential, t.lease_token, t.lease_seconds, t.lease_expires_at, t.deadline,
    t.next_claim, t.message, b.title, b.labels, b.depends_on";
const DETAIL_COLUMNS: &str = "
    t.outcome, t.outcome_commit, t.outcome_text, t.files_modified, t.files_created, b.paths,
    b.source, b.source_id, b.source_url, b.repository, b.branch, b.metadata, b.description,
    b.prompt";
const BY_ID: &str = "FROM tasks t JOIN task_briefs b ON b.task_id = t.id WHERE t.id = ?1";

pub(super) async fn load(tx: &mut Tx, id: TaskId, lock: RowLock) -> Result<Option<Record>> {
    let sql = ["SELECT", SUMMARY_COLUMNS, ",", DETAIL_COLUMNS, BY_ID, tx.locking(lock)].join(" ");
    Ok(tx.optional(&sql, &[&id]).await?.map(|Whole(task)| task))
}

/// A record whose detail is left empty. It is for showing, and must never be saved.
pub(crate) async fn load_summary(tx: &mut Tx, id: TaskId) -> Result<Option<Record>> {
    let sql = ["SELECT", SUMMARY_COLUMNS, BY_ID].join(" ");
    Ok(tx.optional(&sql, &[&id]).await?.map(|Summary(task)| task))
}

/// Stores a new task, and gives it its id.
pub(super) async fn insert(tx: &mut Tx, task: &mut Record) -> Result<()> {
    static SQL: OnceLock<String> = OnceLock::new();
    let columns = task_columns(task);
    let sql = SQL.get_or_init(|| insert_sql("tasks", &columns));
    task.id = TaskId(tx.insert(sql, &values(&columns)).await?);
    insert_brief(tx, task).await
}

/// Stores a new task under the id that it has.
pub(super) async fn insert_with_id(tx: &mut Tx, task: &Record) -> Result<()> {
    let mut columns = task_columns(task);
    columns.push(("id", task.id.to_value()));
    tx.send(&insert_sql("tasks", &columns), &values(&columns)).await?;
    insert_brief(tx, task).await
}

async fn insert_brief(tx: &mut Tx, task: &Record) -> Result<()> {
    static SQL: OnceLock<String> = OnceLock::new();
    let columns = brief_columns(task);
    tx.send(SQL.get_or_init(|| insert_sql("task_briefs", &columns)), &values(&columns)).await?;
    indexes::sync(tx, task.id, None, Some(task)).await
}

/// Writes only the columns that differ, which spares the indexes of the others.
pub(super) async fn update(tx: &mut Tx, before: &Record, after: &Record) -> Result<()> {
    let (old, new) = (task_columns(before), task_columns(after));
    update_row(tx, "tasks", "id", after.id, &old, &new).await?;
    if !Arc::ptr_eq(&before.brief, &after.brief) {
        let (old, new) = (brief_columns(before), brief_columns(after));
        update_row(tx, "task_briefs", "task_id", after.id, &old, &new).await?;
    }
    indexes::sync(tx, after.id, Some(before), Some(after)).await
}

/// Removes all of a task but its events, which followers of the log may still need.
pub(super) async fn delete(tx: &mut Tx, task: &Record) -> Result<()> {
    indexes::sync(tx, task.id, Some(task), None).await?;
    for table in ["remarks", "questions", "task_briefs"] {
        tx.send(&format!("DELETE FROM {table} WHERE task_id = ?1"), &[&task.id]).await?;
    }
    tx.send("DELETE FROM tasks WHERE id = ?1", &[&task.id]).await
}

type Column<'a> = (&'static str, Value<'a>);

fn values<'a>(columns: &'a [Column<'a>]) -> Vec<&'a dyn ToValue> {
    columns.iter().map(|(_, value)| value as &dyn ToValue).collect()
}

fn insert_sql(table: &str, columns: &[Column<'_>]) -> String {
    let (mut names, mut places) = (String::new(), String::new());
    for (index, (name, _)) in columns.iter().enumerate() {
        let comma = if index == 0 { "" } else { ", " };
        names.extend([comma, name]);
        _ = write!(places, "{comma}?{}", index + 1);
    }
    format!("INSERT INTO {table} ({names}) VALUES ({places})")
}

async fn update_row(
    tx: &mut Tx,
    table: &str,
    key: &str,
    id: TaskId,
    old: &[Column<'_>],
    new: &[Column<'_>],
) -> Result<()> {
    let mut params: Vec<&dyn ToValue> = vec![&id];
    let mut assignments = String::new();
    for (_, (name, value)) in old.iter().zip(new).filter(|(old, new)| old.1 != new.1) {
        params.push(value);
        _ = write!(assignments, ", {name} = ?{}", params.len());
    }
    if let Some(assignments) = assignments.strip_prefix(", ") {
        tx.send(&format!("UPDATE {table} SET {assignments} WHERE {key} = ?1"), &params).await?;
    }
    Ok(())
}

fn task_columns(task: &Record) -> Vec<Column<'_>> {
    let of_attempt =
        |part: fn(&Attempt) -> Value<'_>| task.attempt.as_ref().map_or(Value::Null, part);
    let of_result =
        |part: fn(&TaskResult) -> Value<'_>| task.result.as_ref().map_or(Value::Null, part);
    vec![
        ("project", task.project.to_value()),
        ("status", name(&task.status)),
        ("waiting_on", task.waiting_on.as_ref().map_or(Value::Null, name)),
        ("priority", task.priority.to_value()),
        ("assigned_agent", task.assigned_agent.to_value()),
        ("parent_id", task.parent_id.to_value()),
        ("run_at", task.run_at.to_value()),
        ("hold", task.hold.to_value()),
        ("max_attempts", task.max_attempts.to_value()),
        ("timeout_seconds", task.timeout_seconds.to_value()),
        ("requires_review", task.requires_review.to_value()),
        ("approved", task.approved.to_value()),
        ("progress", task.progress.to_value()),
        ("attempts", task.attempts.to_value()),
        ("retry_at", task.retry_at.to_value()),
        ("open_questions", task.open_questions.to_value()),
        ("has_remarks", task.has_remarks.to_value()),
        ("created_at", task.created_at.to_value()),
        ("updated_at", task.updated_at.to_value()),
        ("started_at", task.started_at.to_value()),
        ("completed_at", task.completed_at.to_value()),
        ("token_usage", json(&task.token_usage)),
        ("blocked", task.facts.blocked.to_value()),
        ("stuck", task.facts.stuck.to_value()),
        ("has_subtasks", task.facts.has_subtasks.to_value()),
        ("has_open_subtasks", task.facts.has_open_subtasks.to_value()),
        ("attempt_phase", of_attempt(|attempt| name(&attempt.phase))),
        ("attempt_agent", of_attempt(|attempt| attempt.holder.agent.to_value())),
        ("attempt_session", of_attempt(|attempt| attempt.holder.session_id.to_value())),
        ("attempt_folder", of_attempt(|attempt| attempt.holder.folder.to_value())),
        ("attempt_credential", of_attempt(|attempt| attempt.holder.credential.to_value())),
        ("lease_token", of_attempt(|attempt| attempt.token.to_value())),
        ("lease_seconds", of_attempt(|attempt| attempt.lease_seconds.to_value())),
        ("lease_expires_at", of_attempt(|attempt| attempt.expires_at.to_value())),
        ("deadline", of_attempt(|attempt| attempt.deadline.to_value())),
        ("next_claim", of_attempt(|attempt| attempt.next_claim.as_ref().map_or(Value::Null, json))),
        ("lane", task.lane().to_value()),
        ("due_at", task.due_at().map_or(Value::Null, |time| Value::Integer(time.millis()))),
        ("outcome", of_result(outcome)),
        ("outcome_commit", of_result(|result| result.commit.to_value())),
        ("outcome_text", of_result(outcome_text)),
        ("message", task.message.to_value()),
        ("files_modified", json(&task.files_modified)),
        ("files_created", json(&task.files_created)),
    ]
}

fn outcome(result: &TaskResult) -> Value<'_> {
    let code = result.error.as_ref().map(|error| wire_name(&error.code).into());
    Value::Text(code.unwrap_or(SUCCESS.into()))
}

fn outcome_text(result: &TaskResult) -> Value<'_> {
    result.error.as_ref().map_or(result.output.to_value(), |error| error.message.to_value())
}

fn brief_columns(task: &Record) -> Vec<Column<'_>> {
    let brief = &*task.brief;
    vec![
        ("task_id", task.id.to_value()),
        ("title", brief.title.to_value()),
        ("labels", json(&brief.labels)),
        ("depends_on", json(&brief.depends_on)),
        ("paths", json(&brief.paths)),
        ("source", brief.source.to_value()),
        ("source_id", brief.source_id.to_value()),
        ("source_url", brief.source_url.to_value()),
        ("repository", brief.repository.to_value()),
        ("branch", brief.branch.to_value()),
        ("metadata", Value::Text(brief.metadata.as_json().into())),
        ("description", brief.description.to_value()),
        ("prompt", brief.prompt.to_value()),
    ]
}

struct Summary(Record);

impl FromRow for Summary {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self(Record {
            id: row.take()?,
            project: row.take()?,
            status: row.take()?,
            waiting_on: row.take()?,
            priority: row.take()?,
            assigned_agent: row.take()?,
            parent_id: row.take()?,
            run_at: row.take()?,
            hold: row.take()?,
            max_attempts: row.take()?,
            timeout_seconds: row.take()?,
            requires_review: row.take()?,
            approved: row.take()?,
            progress: row.take()?,
            attempts: row.take()?,
            retry_at: row.take()?,
            open_questions: row.take()?,
            has_remarks: row.take()?,
            created_at: row.take()?,
            updated_at: row.take()?,
            started_at: row.take()?,
            completed_at: row.take()?,
            token_usage: row.take_json()?,
            facts: Facts {
                blocked: row.take()?,
                stuck: row.take()?,
                has_subtasks: row.take()?,
                has_open_subtasks: row.take()?,
            },
            attempt: take_attempt(row)?,
            message: row.take()?,
            brief: Arc::new(Brief {
                title: row.take()?,
                labels: row.take_json()?,
                depends_on: row.take_json()?,
                ..Brief::default()
            }),
            result: None,
            files_modified: Vec::new(),
            files_created: Vec::new(),
        }))
    }
}

struct Whole(Record);

impl FromRow for Whole {
    fn from_row(row: &mut Row) -> Result<Self> {
        let Summary(mut task) = Summary::from_row(row)?;
        task.result = take_result(row)?;
        task.files_modified = row.take_json()?;
        task.files_created = row.take_json()?;
        let brief = Arc::make_mut(&mut task.brief);
        brief.paths = row.take_json()?;
        brief.source = row.take()?;
        brief.source_id = row.take()?;
        brief.source_url = row.take()?;
        brief.repository = row.take()?;
        brief.branch = row.take()?;
        brief.metadata = Metadata::from_json(row.take()?).map_err(Error::internal)?;
        brief.description = row.take()?;
        brief.prompt = row.take()?;
        Ok(Self(task))
    }
}

fn take_attempt(row: &mut Row) -> Result<Option<Attempt>> {
    const COLUMNS_AFTER_PHASE: usize = 9;
    let Some(phase) = row.take()? else {
        row.skip(COLUMNS_AFTER_PHASE);
        return Ok(None);
    };
    Ok(Some(Attempt {
        phase,
        holder: Holder {
            agent: row.take()?,
            session_id: row.take()?,
            folder: row.take()?,
            credential: row.take()?,
        },
        token: row.take()?,
        lease_seconds: row.take()?,
        expires_at: row.take()?,
        deadline: row.take()?,
        next_claim: row.take::<Option<_>>()?.map(|Json(next)| next),
    }))
}

fn take_result(row: &mut Row) -> Result<Option<TaskResult>> {
    let (outcome, commit, text) = <(Option<String>, _, Option<String>)>::from_row(row)?;
    Ok(match outcome.as_deref() {
        None => None,
        Some(SUCCESS) => Some(TaskResult { success: true, output: text, commit, error: None }),
        Some(code) => {
            let code = from_wire_name(code).map_err(Error::internal)?;
            let error = Some(Failure { code, message: text.unwrap_or_default() });
            Some(TaskResult { success: false, output: None, commit, error })
        }
    })
}
