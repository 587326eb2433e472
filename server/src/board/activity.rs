//! Completions, failures and tokens by the hour. The sums follow the event log, so that writes do
//! not pay for them, and they outlive the events.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use profclaw_api::{
    Timestamp,
    event::{EventData, EventKind},
    task::TokenUsage,
};

use crate::{
    app::App,
    error::Result,
    queue::events,
    store::{Json, Tx, json},
};

const CURSOR: &str = "activity";
const EVENTS_PER_STEP: i64 = 2000;
const TICK: Duration = Duration::from_secs(5);
const HOUR_MILLIS: i64 = 60 * 60 * 1000;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sums {
    pub(super) completed: u64,
    pub(super) failed: u64,
    pub(super) usage: TokenUsage,
}

impl Sums {
    pub(super) fn add(&mut self, more: Self) {
        self.completed += more.completed;
        self.failed += more.failed;
        self.usage.add(more.usage);
    }
}

/// What a stretch of the log adds, by hour and project.
struct Step {
    after: i64,
    through: i64,
    sums: BTreeMap<(i64, String), Sums>,
}

pub(super) fn hour_of(time: Timestamp) -> i64 {
    time.millis().div_euclid(HOUR_MILLIS)
}

pub(crate) async fn follow(app: Arc<App>) {
    let mut commits = app.wakeups.events.subscribe();
    loop {
        tokio::time::sleep(TICK).await;
        commits.mark_unchanged();
        match catch_up(&app).await {
            Ok(()) => _ = commits.changed().await,
            Err(error) => tracing::warn!("cannot update the board's charts: {error}"),
        }
    }
}

/// Counts on a reader, so that the writer only stores the sums.
async fn catch_up(app: &App) -> Result<()> {
    loop {
        let step = app.store.read(Arc::new(()), next_step).await?;
        let length = step.through - step.after;
        if length > 0 {
            app.store.write(Arc::new(step), store).await?;
        }
        if length < EVENTS_PER_STEP {
            return Ok(());
        }
    }
}

async fn next_step(tx: &mut Tx, (): &()) -> Result<Step> {
    let after = events::cursor(tx, CURSOR).await?;
    let through = events::last_seq(tx).await?.min(after + EVENTS_PER_STEP);
    let sql = "SELECT at, project, type, CASE WHEN type = 'task.usage' THEN data END FROM events
               WHERE seq > ?1 AND seq <= ?2
                   AND type IN ('task.completed', 'task.failed', 'task.usage')";
    let rows: Vec<(Timestamp, String, EventKind, Option<Json<EventData>>)> =
        tx.all(sql, &[&after, &through]).await?;
    let mut sums: BTreeMap<_, Sums> = BTreeMap::new();
    for (at, project, kind, data) in rows {
        sums.entry((hour_of(at), project)).or_default().add(Sums {
            completed: u64::from(kind == EventKind::Completed),
            failed: u64::from(kind == EventKind::Failed),
            usage: data.and_then(|Json(data)| data.usage).unwrap_or_default(),
        });
    }
    Ok(Step { after, through, sums })
}

/// Of several servers that counted the same stretch, only the one that moves the cursor stores it.
async fn store(tx: &mut Tx, step: &Step) -> Result<()> {
    let sql = "UPDATE cursors SET seq = ?3 WHERE name = ?1 AND seq = ?2";
    if tx.execute(sql, &[&CURSOR, &step.after, &step.through]).await? == 0 {
        return Ok(());
    }
    for ((hour, project), added) in &step.sums {
        let mut sums = *added;
        for (_, earlier) in stored(tx, Some(project), *hour, *hour).await? {
            sums.add(earlier);
        }
        tx.execute(
            "INSERT INTO activity (hour, project, completed, failed, token_usage)
             VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (hour, project) DO UPDATE SET completed = ?3, failed = ?4, token_usage = ?5",
            &[hour, project, &sums.completed, &sums.failed, &json(&sums.usage)],
        )
        .await?;
    }
    Ok(())
}

async fn stored(
    tx: &mut Tx,
    project: Option<&str>,
    first: i64,
    last: i64,
) -> Result<Vec<(i64, Sums)>> {
    let sql = "SELECT hour, completed, failed, token_usage FROM activity
               WHERE hour >= ?1 AND hour <= ?2 AND project = coalesce(?3, project)";
    let rows = tx.all(sql, &[&first, &last, &project]).await?.into_iter();
    Ok(rows
        .map(|(hour, completed, failed, Json(usage))| (hour, Sums { completed, failed, usage }))
        .collect())
}

/// The sums of these hours, in no order, with what the follower has yet to store.
pub(super) async fn between(
    tx: &mut Tx,
    project: Option<&str>,
    first: i64,
    last: i64,
) -> Result<Vec<(i64, Sums)>> {
    let mut hours = stored(tx, project, first, last).await?;
    for ((hour, name), sums) in next_step(tx, &()).await?.sums {
        if (first..=last).contains(&hour) && project.is_none_or(|project| project == name) {
            hours.push((hour, sums));
        }
    }
    Ok(hours)
}
