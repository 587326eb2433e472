//! Reading the event log.

use std::{collections::VecDeque, sync::Arc};

use profclaw_api::{
    ApiError, ErrorCode,
    event::Event,
    operations::events::{EventPage, ListTaskEvents},
};
use tokio::sync::Mutex;

use super::visibility;
use crate::{
    app::App,
    call::Call,
    error::Result,
    store::{FromRow, Row, RowLock, Tx},
};

const DEFAULT_LIMIT: u32 = 100;
const FEED_PAGE: usize = 256;
const RECENT: usize = 1024;
pub(super) const SELECT: &str =
    "SELECT seq, type, task_id, project, at, actor, source, data FROM events";

impl FromRow for Event {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            seq: row.take()?,
            kind: row.take()?,
            task_id: row.take()?,
            project: row.take()?,
            at: row.take()?,
            actor: row.take()?,
            source: row.take()?,
            data: row.take_json()?,
        })
    }
}

pub(crate) async fn of_task(tx: &mut Tx, call: &Call<ListTaskEvents>) -> Result<EventPage> {
    let Call { caller, target: id, input, .. } = call;
    visibility::find(tx, caller, *id, RowLock::None).await?;
    let limit = input.limit.unwrap_or(DEFAULT_LIMIT) as usize;
    let sql = format!(
        "{SELECT} WHERE task_id = ?1 AND seq > ?2 AND project = coalesce(?3, project)
         ORDER BY seq LIMIT {}",
        limit + 1
    );
    let mut events: Vec<Event> =
        tx.all(&sql, &[id, &input.cursor.unwrap_or(0), &caller.project]).await?;
    let next_cursor = (events.len() > limit).then(|| events[limit - 1].seq);
    events.truncate(limit);
    Ok(EventPage { events, next_cursor })
}

pub(crate) async fn last_seq(tx: &mut Tx) -> Result<i64> {
    tx.value("SELECT coalesce(max(seq), 0) FROM events", &[]).await
}

pub(crate) async fn cursor(tx: &mut Tx, name: &str) -> Result<i64> {
    tx.value("SELECT seq FROM cursors WHERE name = ?1", &[&name]).await
}

/// The cursor to follow the log from: `after` if the log can go on from there, or else its end.
pub(crate) async fn starting_point(tx: &mut Tx, after: &Option<i64>) -> Result<i64> {
    let last = last_seq(tx).await?;
    let after = after.unwrap_or(last);
    if after > last {
        return Err(expired(format!("The event log ends at {last}, before event {after}")).into());
    }
    refuse_if_pruned(tx, after).await.map(|()| after)
}

async fn refuse_if_pruned(tx: &mut Tx, after: i64) -> Result<()> {
    let pruned = cursor(tx, "pruned").await?;
    if after < pruned {
        return Err(expired(format!("Events up to {pruned} have been pruned")).into());
    }
    Ok(())
}

fn expired(cause: String) -> ApiError {
    let message = format!("{cause}. Read the current state, and follow the log from there.");
    ApiError::new(ErrorCode::CursorExpired, message).at_field("after")
}

async fn page_after(tx: &mut Tx, after: &i64) -> Result<Vec<Arc<Event>>> {
    refuse_if_pruned(tx, *after).await?;
    let sql = format!("{SELECT} WHERE seq > ?1 ORDER BY seq LIMIT {FEED_PAGE}");
    Ok(tx.all(&sql, &[after]).await?.into_iter().map(Arc::new).collect())
}

/// The end of the log, shared so that a commit costs one read however many follow it.
#[derive(Default)]
pub(crate) struct Feed(Mutex<Recent>);

#[derive(Default)]
struct Recent {
    /// `events` holds all that come after this `seq`, up to its own last.
    after: i64,
    events: VecDeque<Arc<Event>>,
    /// The count of commits at which `events` was seen to reach the end of the log.
    complete_at: Option<u64>,
}

/// Waits until there are events after `after`, and gives some of them in order.
pub(crate) async fn follow(app: &App, after: i64) -> Result<Vec<Arc<Event>>> {
    let mut commits = app.wakeups.events.subscribe();
    loop {
        let mut recent = app.feed.0.lock().await;
        if after < recent.after {
            drop(recent);
            return app.store.read(Arc::new(after), page_after).await;
        }
        let end = recent.events.back().map_or(recent.after, |event| event.seq);
        if after > end {
            *recent = Recent { after, ..Recent::default() };
        }
        let commit_count = Some(*commits.borrow_and_update());
        if after >= end && recent.complete_at != commit_count {
            let page = app.store.read(Arc::new(after), page_after).await?;
            recent.complete_at = commit_count.filter(|_| page.len() < FEED_PAGE);
            recent.events.extend(page);
            while recent.events.len() > RECENT {
                recent.after = recent.events.pop_front().map_or(after, |oldest| oldest.seq);
            }
        }
        let start = recent.events.partition_point(|event| event.seq <= after);
        if start < recent.events.len() {
            return Ok(recent.events.range(start..).take(FEED_PAGE).cloned().collect());
        }
        drop(recent);
        _ = commits.changed().await;
    }
}
