//! Reading the event log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ApiError, Input, Method, Operation, Route, TaskId, event::Event, limits};

pub struct ListTaskEvents;

impl Operation for ListTaskEvents {
    const ROUTE: Route = Route::new(
        "listTaskEvents",
        Method::Get,
        "/api/tasks/{id}/events",
        "List a task's events, oldest first",
    );
    type Target = TaskId;
    type Input = EventPaging;
    type Output = EventPage;
}

/// Answers with server-sent events, each holding one `Output`. See `Client::events`.
pub struct StreamEvents;

impl Operation for StreamEvents {
    const ROUTE: Route = Route::new(
        "streamEvents",
        Method::Get,
        "/api/events",
        "Follow the event log as server-sent events",
    );
    type Target = ();
    type Input = EventFilter;
    type Output = Event;
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EventPaging {
    /// The `nextCursor` of the page before.
    #[serde(alias = "after")]
    pub cursor: Option<i64>,
    /// 100 if absent.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
}

impl Input for EventPaging {
    fn check(&self) -> Result<(), ApiError> {
        limits::range("limit", self.limit, 1..=limits::PAGE)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventPage {
    pub events: Vec<Event>,
    pub next_cursor: Option<i64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EventFilter {
    /// Start after this `seq`; 0 replays the log. If absent, only new events come.
    /// A `Last-Event-ID` header overrides it.
    #[schemars(range(min = 0))]
    pub after: Option<i64>,
    pub project: Option<String>,
    pub task_id: Option<TaskId>,
}

impl Input for EventFilter {
    fn check(&self) -> Result<(), ApiError> {
        limits::range("after", self.after, 0..=i64::MAX)?;
        limits::optional_name("project", &self.project)
    }
}
