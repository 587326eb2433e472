//! Questions from agents, and people's answers.

use std::{sync::Arc, time::Duration};

use profclaw_api::{
    ApiError, ErrorCode, Input, TaskId,
    operations::people::{
        AnswerQuestion, AskQuestion, GetQuestion, ListQuestions, Question, QuestionList,
        QuestionReply,
    },
};
use tokio::time::{Instant, timeout_at};

use super::{commit, report::Report, visibility::begin_change};
use crate::{
    access::{Caller, tokens},
    app::App,
    call::Call,
    error::Result,
    lifecycle::{Change, control, report},
    store::{FromRow, Row, Tx, json},
    wakeups::Signal,
};

const PAGE: usize = 100;
const SELECT: &str = "
    SELECT q.id, q.task_id, b.title, t.project, q.question, q.options, q.asked_by, q.asked_at,
        q.answer, q.answered_by, q.closed_at
    FROM questions q JOIN tasks t ON t.id = q.task_id JOIN task_briefs b ON b.task_id = t.id";

impl FromRow for Question {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.take()?,
            task_id: row.take()?,
            task_title: row.take()?,
            project: row.take()?,
            question: row.take()?,
            options: row.take_json()?,
            asked_by: row.take()?,
            asked_at: row.take()?,
            answer: row.take()?,
            answered_by: row.take()?,
            closed_at: row.take()?,
        })
    }
}

pub(crate) async fn ask(tx: &mut Tx, call: &Call<AskQuestion>) -> Result<QuestionReply> {
    let Call { caller, target, input, .. } = call;
    let mut it =
        Report::begin(tx, caller, *target, input.lease_token.as_deref(), input.force).await?;
    // A refusal must come before the insert, which on PostgreSQL uses an id up for good.
    let mut trial = Change::new(it.change.task.clone(), it.change.now);
    report::ask(&mut trial, &it.reporter, 0, &input.question)?;
    let id = tx
        .value(
            "INSERT INTO questions (task_id, asked_by, asked_at, question, options)
             VALUES (?1, ?2, ?3, ?4, ?5) RETURNING id",
            &[target, &it.author, &it.change.now, &input.question, &json(&input.options)],
        )
        .await?;
    report::ask(&mut it.change, &it.reporter, id, &input.question)?;
    it.save(tx).await?;
    find(tx, caller, id).await
}

pub(crate) async fn answer(tx: &mut Tx, call: &Call<AnswerQuestion>) -> Result<QuestionReply> {
    let Call { caller, target: id, input, .. } = call;
    let task_id = find(tx, caller, *id).await?.question.task_id;
    let mut change = begin_change(tx, caller, task_id).await?;
    let sql = "UPDATE questions SET answer = ?2, answered_by = ?3, closed_at = ?4
               WHERE id = ?1 AND closed_at IS NULL";
    if tx.execute(sql, &[id, &input.answer, &caller.actor().name, &change.now]).await? == 0 {
        let message = format!(
            "Question {id} was already answered, or its task has finished. Leave a note on \
             {task_id} instead."
        );
        return Err(ApiError::new(ErrorCode::InvalidState, message).into());
    }
    control::answer(&mut change, *id, &input.answer);
    commit::save(tx, caller.actor(), change).await?;
    tx.signal(Signal::Questions);
    find(tx, caller, *id).await
}

pub(crate) async fn list_open(tx: &mut Tx, call: &Call<ListQuestions>) -> Result<QuestionList> {
    let project = call.caller.project_filter(call.input.project.as_deref());
    let sql = format!(
        "{SELECT} WHERE q.closed_at IS NULL AND q.id > ?1 AND t.project = coalesce(?2, t.project)
         ORDER BY q.id LIMIT {PAGE}"
    );
    let questions: Vec<Question> =
        tx.all(&sql, &[&call.input.after.unwrap_or(0), &project]).await?;
    let next_cursor = questions.get(PAGE - 1).map(|last| last.id);
    Ok(QuestionList { questions, next_cursor })
}

/// A task's newest questions that are open or were answered, newest first.
pub(crate) async fn latest_on(tx: &mut Tx, task_id: TaskId, limit: usize) -> Result<Vec<Question>> {
    let sql = format!(
        "{SELECT} WHERE q.task_id = ?1 AND (q.closed_at IS NULL OR q.answer IS NOT NULL)
         ORDER BY q.id DESC LIMIT {limit}"
    );
    tx.all(&sql, &[&task_id]).await
}

pub(crate) async fn wait(app: Arc<App>, call: Arc<Call<GetQuestion>>) -> Result<QuestionReply> {
    let deadline = Instant::now() + Duration::from_secs(call.input.wait_seconds().into());
    let mut closings = app.wakeups.questions.subscribe();
    loop {
        let reply = app.store.read(call.clone(), get).await?;
        if reply.question.closed_at.is_some()
            || app.unless_stopping(timeout_at(deadline, closings.changed())).await?.is_err()
        {
            return Ok(reply);
        }
        tokens::confirm(&app, &call.caller).await?;
    }
}

async fn get(tx: &mut Tx, call: &Call<GetQuestion>) -> Result<QuestionReply> {
    find(tx, &call.caller, call.target).await
}

async fn find(tx: &mut Tx, caller: &Caller, id: i64) -> Result<QuestionReply> {
    let found: Option<Question> = tx.optional(&format!("{SELECT} WHERE q.id = ?1"), &[&id]).await?;
    let question = found.filter(|question| caller.sees(&question.project)).ok_or_else(|| {
        let message =
            format!("There is no question {id}. List the questions to see the open ones.");
        ApiError::new(ErrorCode::NotFound, message)
    })?;
    Ok(QuestionReply { question })
}
