//! The lease tokens that this bridge was given, and where each stands. No I/O.

use std::collections::{BTreeSet, HashMap};

use profclaw_api::{ApiError, TaskId, Timestamp};
use serde::Serialize;

use super::timeline::{Mark, Timeline};

#[derive(Default)]
pub(crate) struct Book {
    grants: HashMap<TaskId, Grant>,
    /// The task last claimed or reported on comes last.
    held: Vec<HeldTask>,
    /// Lost while the model still believes that it holds them.
    lost_unawares: BTreeSet<TaskId>,
    pub(crate) timeline: Timeline,
}

#[derive(Clone)]
pub(crate) struct Grant {
    pub(crate) token: String,
    pub(super) standing: Standing,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Held,
    /// The server has fenced this token off.
    Lost,
    /// Given up by the report with this fingerprint. The token is kept for a repeat.
    Ended(u64),
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HeldTask {
    pub(crate) id: TaskId,
    pub(crate) title: String,
    pub(crate) started_at: Timestamp,
}

impl Book {
    pub(crate) fn grant(&self, id: TaskId) -> Option<Grant> {
        self.grants.get(&id).cloned()
    }

    pub(crate) fn held(&self) -> &[HeldTask] {
        &self.held
    }

    pub(super) fn token_if_held(&self, id: TaskId) -> Option<String> {
        self.grant(id).filter(|grant| grant.standing == Standing::Held).map(|grant| grant.token)
    }

    /// The tasks that a call with no `taskId` could mean. One that was lost unawares counts, or
    /// its report would land on another.
    pub(crate) fn candidates(&self) -> Vec<TaskId> {
        self.held.iter().map(|task| task.id).chain(self.lost_unawares.iter().copied()).collect()
    }

    pub(crate) fn resolve(&self, named: Option<TaskId>) -> Result<TaskId, ApiError> {
        match (named, &self.candidates()[..]) {
            (Some(id), _) | (None, &[id]) => Ok(id),
            (None, []) => Err(ApiError::invalid("taskId", "is required, since you hold no task")),
            (None, several) => {
                let ids: Vec<_> = several.iter().map(TaskId::to_string).collect();
                let problem = format!("is required, since it could be {}", ids.join(" or "));
                Err(ApiError::invalid("taskId", problem))
            }
        }
    }

    pub(super) fn take(&mut self, task: HeldTask, token: String) {
        // A repeated complete brings back its first `next`, which may have ended since.
        if self.grants.get(&task.id).is_some_and(|grant| grant.token == token) {
            return;
        }
        self.grants.insert(task.id, Grant { token, standing: Standing::Held });
        self.lost_unawares.remove(&task.id);
        self.rearrange(task.id, Some(task));
    }

    pub(super) fn bring_forward(&mut self, id: TaskId) {
        self.rearrange(id, self.held.iter().find(|task| task.id == id).cloned());
    }

    /// Stops holding a task, with the model's knowledge.
    pub(super) fn let_go(&mut self, id: TaskId, standing: Standing) {
        if let Some(grant) = self.grants.get_mut(&id) {
            grant.standing = standing;
        }
        self.lost_unawares.remove(&id);
        self.rearrange(id, None);
    }

    /// A heartbeat was refused. The task may have been ended or claimed again while it was sent.
    pub(super) fn lose_unawares(&mut self, id: TaskId, token: &str) {
        if self.token_if_held(id).as_deref() == Some(token) {
            self.let_go(id, Standing::Lost);
            self.lost_unawares.insert(id);
        }
    }

    fn rearrange(&mut self, remove: TaskId, append: Option<HeldTask>) {
        let current = |held: &[HeldTask]| held.last().map(|task| task.id);
        let before = current(&self.held);
        self.held.retain(|task| task.id != remove);
        self.held.extend(append);
        if current(&self.held) != before {
            self.timeline.mark(current(&self.held).map_or(Mark::Idle, Mark::Working));
        }
    }
}
