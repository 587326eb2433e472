//! What a fault run records: what clients were promised, and what the server holds at the end.

use std::fmt::Display;

use profclaw_api::{
    TaskId,
    event::{Event, EventKind},
    task::{Status, TaskResult},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::support::Rest;

/// As short as a lease can be, so that faults outlast it.
pub(super) const LEASE_SECONDS: u32 = 1;

#[derive(Default, Serialize)]
pub(super) struct History {
    pub(super) acknowledged: Vec<Write>,
    /// Pairs of a task and one that must complete before it starts, as the planner meant them.
    pub(super) waits: Vec<(TaskId, TaskId)>,
    /// The server's whole log, in order.
    pub(super) events: Vec<Event>,
    pub(super) tasks: Vec<Outcome>,
}

/// A write, known by the event that it must leave.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Write {
    pub(super) task: TaskId,
    pub(super) kind: EventKind,
    /// A title or a report's text, none of which is used twice; or who claimed or released.
    pub(super) mark: String,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Outcome {
    pub(super) id: TaskId,
    pub(super) title: String,
    pub(super) status: Status,
    pub(super) result: Option<TaskResult>,
}

/// A report's text names its sender, since the log credits every report to the holder.
pub(super) fn mark(sender: &str, serial: impl Display) -> String {
    format!("{sender}#{serial}")
}

impl Write {
    pub(super) fn behind(event: &Event) -> Option<Self> {
        let data = &event.data;
        let mark = match event.kind {
            EventKind::Created => data.title.as_ref(),
            EventKind::Claimed | EventKind::Released => Some(&event.actor),
            EventKind::Progress => data.message.as_ref(),
            EventKind::Completed => data.output.as_ref(),
            EventKind::AttemptFailed => data.error.as_ref().map(|error| &error.message),
            _ => None,
        };
        Some(Self { task: event.task_id, kind: event.kind, mark: mark?.clone() })
    }

    pub(super) fn sender(&self) -> &str {
        self.mark.split_once('#').map_or(&self.mark, |(sender, _)| sender)
    }
}

impl History {
    /// Adds the server's side.
    pub(super) async fn read_back(&mut self, server: &Rest) {
        self.tasks = every(server, "/api/tasks?full=true&", "tasks").await;
        for task in &self.tasks {
            let path = format!("/api/tasks/{}/events?", task.id);
            self.events.extend(every(server, &path, "events").await);
        }
        self.events.sort_by_key(|event| event.seq);
    }
}

async fn every<T: DeserializeOwned>(server: &Rest, path: &str, field: &str) -> Vec<T> {
    let (mut items, mut cursor) = (Vec::new(), String::new());
    loop {
        let mut page = server.get(&format!("{path}limit=1000{cursor}")).await.ok();
        items.extend(serde_json::from_value::<Vec<T>>(page[field].take()).unwrap());
        cursor = match &page["nextCursor"] {
            Value::Null => return items,
            next => format!("&cursor={}", next.to_string().trim_matches('"')),
        };
    }
}
