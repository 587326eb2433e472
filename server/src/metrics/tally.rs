use profclaw_api::{
    event::{EventData, EventKind},
    task::{FailureCode, Status},
};

use crate::lifecycle::Change;

/// What an event adds to the metrics. It is counted only once its transaction has committed.
pub(crate) struct Tally {
    pub(super) kind: EventKind,
    pub(super) failure: Option<FailureCode>,
    /// For a claim, how long its task had been queued.
    pub(super) queued_millis: Option<i64>,
}

impl Tally {
    pub(crate) fn of(change: &Change, kind: EventKind, data: &EventData) -> Self {
        let before = &change.before;
        let queued_at =
            if before.status == Status::Queued { before.updated_at } else { change.now };
        Self {
            kind,
            failure: data.error.as_ref().map(|error| error.code),
            queued_millis: (kind == EventKind::Claimed)
                .then(|| change.now.millis() - queued_at.millis()),
        }
    }
}
