//! What became of each task, and what a person does next.

use std::{fmt, path::PathBuf};

use profclaw_api::{
    ApiError, ErrorCode, TaskId,
    task::Task,
    text::{excerpt, wire_name},
};
use serde::Serialize;

use super::repository::INTEGRATION;
use crate::output::{Page, Table, Tone, counted};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Landed,
    InReview,
    Retrying,
    Failed,
    /// On an answer, or on subtasks.
    Waiting,
    Released,
    /// Cancelled, or no longer this runner's.
    Lost,
}

/// How a task's latest attempt ended.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Outcome {
    pub(super) task_id: TaskId,
    pub(super) title: String,
    pub(super) state: State,
    pub(super) commit: Option<String>,
    pub(super) branch: Option<String>,
    pub(super) log: Option<PathBuf>,
    pub(super) error: Option<String>,
}

impl Outcome {
    pub(super) fn new(task: &Task, state: State) -> Self {
        let (commit, branch, log, error) = Default::default();
        Self { task_id: task.id, title: task.title.clone(), state, commit, branch, log, error }
    }

    fn state_in_words(&self) -> String {
        wire_name(&self.state).replace('_', " ")
    }

    /// The branch that holds the work, or the commit that it landed as.
    fn place(&self) -> &str {
        let short_commit = self.commit.as_deref().and_then(|commit| commit.get(..10));
        self.branch.as_deref().or(short_commit).unwrap_or_default()
    }

    fn cause(&self) -> Option<String> {
        Some(excerpt(self.error.as_deref()?.lines().next()?, 300).into_owned())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.task_id, self.state_in_words())?;
        if !self.place().is_empty() {
            write!(f, " ({})", self.place())?;
        }
        self.cause().map_or(Ok(()), |cause| write!(f, ": {cause}"))
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Summary {
    /// Why the runner ended.
    pub(super) reason: String,
    pub(super) cost_usd: f64,
    pub(super) tasks: Vec<Outcome>,
}

impl Summary {
    pub(super) fn add(&mut self, outcome: Outcome) {
        match self.tasks.binary_search_by_key(&outcome.task_id, |known| known.task_id) {
            Ok(index) => self.tasks[index] = outcome,
            Err(index) => self.tasks.insert(index, outcome),
        }
    }

    fn in_state(&self, state: State) -> impl Iterator<Item = &Outcome> {
        self.tasks.iter().filter(move |outcome| outcome.state == state)
    }

    pub(super) fn failure(&self) -> Option<ApiError> {
        let ids: Vec<_> = self.in_state(State::Failed).map(|o| o.task_id.to_string()).collect();
        let message = format!(
            "{} failed: {}. See why with `profclaw task show ID`, and try again with \
             `profclaw task retry ID`.",
            counted(ids.len(), "task"),
            ids.join(", ")
        );
        (!ids.is_empty()).then(|| ApiError::new(ErrorCode::Conflict, message))
    }

    pub(super) fn render(&self, page: &mut Page) {
        let landed = self.in_state(State::Landed).count();
        let cost = (self.cost_usd > 0.0).then(|| format!(", for ${:.2}", self.cost_usd));
        let total = counted(self.tasks.len(), "task");
        page.heading(format_args!("{landed} of {total} landed{}", cost.unwrap_or_default()));
        page.block(0, &self.reason);
        if !self.tasks.is_empty() {
            page.gap();
            self.table().render(page);
        }
        for outcome in self.in_state(State::Failed) {
            page.heading(format_args!("{} failed", outcome.task_id));
            page.block(2, &outcome.cause().unwrap_or_default());
            outcome.log.iter().for_each(|log| page.line(format!("  Log: {}", log.display())));
        }
        for outcome in self.in_state(State::InReview) {
            page.heading(format_args!("{} awaits review", outcome.task_id));
            page.line(format!("  git show {}", outcome.place()));
            page.line(format!("  profclaw task approve {}", outcome.task_id));
            page.line("  It lands when a runner next runs here.");
        }
        if landed > 0 {
            page.heading("Review and merge");
            page.line(format!("  git log --patch HEAD..{INTEGRATION}"));
            page.line(format!("  git merge {INTEGRATION}"));
        }
    }

    fn table(&self) -> Table<4> {
        let mut table = Table::new([""; 4]);
        for outcome in &self.tasks {
            let tone = match outcome.state {
                State::Landed => Tone::Good,
                State::Failed | State::Lost => Tone::Bad,
                _ => Tone::Warning,
            };
            table.row([
                outcome.task_id.into(),
                tone.paint(outcome.state_in_words()),
                outcome.place().into(),
                (&outcome.title).into(),
            ]);
        }
        table
    }
}
