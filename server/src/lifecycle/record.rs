//! A task, as the server knows it.

use std::sync::Arc;

use profclaw_api::{
    TaskId, Timestamp,
    task::{
        Lease, Metadata, Priority, Status, Task, TaskDetail, TaskResult, TaskSummary, TokenUsage,
        WaitingOn,
    },
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Record {
    pub(crate) id: TaskId,
    pub(crate) project: String,
    pub(crate) status: Status,
    pub(crate) waiting_on: Option<WaitingOn>,
    pub(crate) priority: Priority,
    pub(crate) assigned_agent: Option<String>,
    pub(crate) parent_id: Option<TaskId>,
    pub(crate) run_at: Option<Timestamp>,
    pub(crate) hold: bool,
    pub(crate) max_attempts: u32,
    pub(crate) timeout_seconds: Option<u32>,
    pub(crate) requires_review: bool,
    pub(crate) approved: bool,
    pub(crate) progress: u8,
    pub(crate) attempts: u32,
    pub(crate) retry_at: Option<Timestamp>,
    pub(crate) open_questions: u32,
    /// Whether it has any remark or question, which saves a claim from looking for them.
    pub(crate) has_remarks: bool,
    pub(crate) created_at: Timestamp,
    pub(crate) updated_at: Timestamp,
    pub(crate) started_at: Option<Timestamp>,
    pub(crate) completed_at: Option<Timestamp>,
    pub(crate) token_usage: TokenUsage,
    pub(crate) facts: Facts,
    pub(crate) attempt: Option<Attempt>,
    pub(crate) result: Option<TaskResult>,
    pub(crate) message: Option<String>,
    pub(crate) files_modified: Vec<String>,
    pub(crate) files_created: Vec<String>,
    pub(crate) brief: Arc<Brief>,
}

/// The wide part of a task, which only an edit changes.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Brief {
    pub(crate) title: String,
    pub(crate) labels: Vec<String>,
    pub(crate) depends_on: Vec<TaskId>,
    pub(crate) paths: Vec<String>,
    pub(crate) source: Option<String>,
    pub(crate) source_id: Option<String>,
    pub(crate) source_url: Option<String>,
    pub(crate) repository: Option<String>,
    pub(crate) branch: Option<String>,
    pub(crate) metadata: Metadata,
    pub(crate) description: Option<String>,
    pub(crate) prompt: Option<String>,
}

/// What the rules need to know of a task's neighbours.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Facts {
    /// A prerequisite of its own, or of an ancestor, is not completed.
    pub(crate) blocked: bool,
    /// It waits for a task that will not complete unless someone retries it.
    pub(crate) stuck: bool,
    pub(crate) has_subtasks: bool,
    pub(crate) has_open_subtasks: bool,
}

/// The newest attempt. It outlives its lease, to fence, resume or repeat a late report.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Attempt {
    pub(crate) phase: Phase,
    pub(crate) holder: Holder,
    /// `None` under an open lease, and once the token has been revoked.
    pub(crate) token: Option<String>,
    pub(crate) lease_seconds: u32,
    pub(crate) expires_at: Timestamp,
    pub(crate) deadline: Option<Timestamp>,
    /// What the completion's `next` claimed, so that a repeat can answer the same.
    pub(crate) next_claim: Option<NextClaim>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Running,
    /// The lease ran out, and its token can still resume it.
    Lapsed,
    Released,
    Failed,
    Completed,
    /// Completed, and to be merged by the same agent once it is approved.
    AwaitingLanding,
    Revoked,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Holder {
    pub(crate) agent: String,
    pub(crate) session_id: Option<String>,
    pub(crate) folder: Option<String>,
    /// Which API token it called with.
    pub(crate) credential: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NextClaim {
    pub(crate) task_id: TaskId,
    pub(crate) token: String,
}

impl Record {
    pub(crate) fn running(&self) -> Option<&Attempt> {
        self.attempt.as_ref().filter(|attempt| attempt.phase == Phase::Running)
    }

    /// The running attempt, if it began with a claim.
    pub(crate) fn claimed(&self) -> Option<&Attempt> {
        self.running().filter(|attempt| attempt.token.is_some())
    }

    pub(crate) fn lease(&self) -> Option<Lease> {
        self.running().map(|attempt| Lease {
            agent: attempt.holder.agent.clone(),
            session_id: attempt.holder.session_id.clone(),
            folder: attempt.holder.folder.clone(),
            expires_at: attempt.expires_at,
            open: attempt.token.is_none(),
        })
    }

    /// The only agent that may claim it, or empty for any.
    pub(crate) fn lane(&self) -> &str {
        let lander = self.attempt.as_ref().filter(|_| self.approved).map(|a| &a.holder.agent);
        lander.or(self.assigned_agent.as_ref()).map_or("", String::as_str)
    }

    /// The earliest time that its schedule and its backoff allow.
    pub(crate) fn not_before(&self) -> Option<Timestamp> {
        self.run_at.max(self.retry_at)
    }

    /// When time alone will next change it.
    pub(crate) fn due_at(&self) -> Option<Timestamp> {
        match self.running() {
            Some(attempt) => attempt.deadline.into_iter().chain([attempt.expires_at]).min(),
            None => self.not_before().filter(|_| self.waiting_on == Some(WaitingOn::Schedule)),
        }
    }
}

impl From<Record> for Task {
    fn from(task: Record) -> Self {
        let lease = task.lease();
        let brief = Arc::unwrap_or_clone(task.brief);
        Self {
            summary: TaskSummary {
                id: task.id,
                title: brief.title,
                project: task.project,
                status: task.status,
                waiting_on: task.waiting_on,
                priority: task.priority,
                labels: brief.labels,
                assigned_agent: task.assigned_agent,
                progress: task.progress,
                message: task.message,
                attempts: task.attempts,
                max_attempts: task.max_attempts,
                lease,
                depends_on: brief.depends_on,
                parent_id: task.parent_id,
                requires_review: task.requires_review,
                approved: task.approved,
                hold: task.hold,
                run_at: task.run_at,
                retry_at: task.retry_at,
                token_usage: task.token_usage,
                created_at: task.created_at,
                updated_at: task.updated_at,
                started_at: task.started_at,
                completed_at: task.completed_at,
            },
            detail: TaskDetail {
                description: brief.description,
                prompt: brief.prompt,
                source: brief.source,
                source_id: brief.source_id,
                source_url: brief.source_url,
                repository: brief.repository,
                branch: brief.branch,
                metadata: brief.metadata,
                timeout_seconds: task.timeout_seconds,
                paths: brief.paths,
                files_modified: task.files_modified,
                files_created: task.files_created,
                result: task.result,
            },
        }
    }
}
