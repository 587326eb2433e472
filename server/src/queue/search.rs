//! Full-text search. The index follows the event log, so that writes do not pay for it.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use profclaw_api::TaskId;
use tokio::time::{Instant, timeout_at};

use super::{events, records};
use crate::{
    app::App,
    error::Result,
    store::{RowLock, Tx},
};

const CURSOR: &str = "search";
const EVENTS_PER_STEP: i64 = 256;
const TICK: Duration = Duration::from_secs(1);
/// How long a search waits for the index to take in the newest changes.
const CATCH_UP: Duration = Duration::from_secs(2);
const WORD_CHARS: usize = 40;
const QUERY_WORDS: usize = 32;

/// Takes one step a second while the server is busy, and as many as it needs while it is quiet.
pub(crate) async fn follow(app: Arc<App>) {
    let mut commits = app.wakeups.events.subscribe();
    loop {
        commits.mark_unchanged();
        tokio::time::sleep(TICK).await;
        let is_current = loop {
            match step(&app).await {
                Ok(false) if !commits.has_changed().unwrap_or(true) => {}
                Ok(is_current) => break is_current,
                Err(error) => {
                    tracing::warn!("cannot update the search index: {error}");
                    break false;
                }
            }
        };
        if is_current {
            _ = commits.changed().await;
        }
    }
}

/// Says whether the index now has every change.
pub(crate) async fn catch_up(app: &App) -> Result<bool> {
    // The writer may be taken for long, by an import for instance.
    let deadline = Instant::now() + CATCH_UP;
    loop {
        match timeout_at(deadline, step(app)).await {
            Ok(Ok(true)) => return Ok(true),
            Ok(Ok(false)) if Instant::now() < deadline => {}
            // What is indexed can still be read, with a full disk for instance.
            _ => return Ok(false),
        }
    }
}

async fn step(app: &App) -> Result<bool> {
    app.store.write(Arc::new(()), index_next_events).await
}

/// Says whether it reached the end of the log.
async fn index_next_events(tx: &mut Tx, (): &()) -> Result<bool> {
    tx.lock_name(&[CURSOR]).await?;
    let (after, last) = (events::cursor(tx, CURSOR).await?, events::last_seq(tx).await?);
    if after >= last {
        return Ok(true);
    }
    let through = last.min(after + EVENTS_PER_STEP);
    let sql = "SELECT DISTINCT task_id FROM events WHERE seq > ?1 AND seq <= ?2 AND type IN (
                   'task.created', 'task.updated', 'task.deleted', 'task.noted', 'task.parked',
                   'task.review_requested', 'task.completed')";
    for id in tx.column(sql, &[&after, &through]).await? {
        index(tx, id).await?;
    }
    tx.send("UPDATE cursors SET seq = ?2 WHERE name = ?1", &[&CURSOR, &through]).await?;
    Ok(through == last)
}

pub(super) async fn index(tx: &mut Tx, id: TaskId) -> Result<()> {
    tx.send("DELETE FROM task_search WHERE rowid = ?1", &[&id]).await?;
    let Some(task) = records::load(tx, id, RowLock::None).await? else { return Ok(()) };
    let mut notes: Vec<String> = Vec::new();
    if task.has_remarks {
        notes = tx
            .column("SELECT text FROM remarks WHERE task_id = ?1 AND kind = 'note'", &[&id])
            .await?;
    }
    let output = task.result.as_ref().and_then(|result| result.output.as_ref());
    let brief = &task.brief;
    let texts = [&brief.title].into_iter().chain(&brief.description).chain(&brief.prompt);
    let found: BTreeSet<_> =
        texts.chain(output).chain(&notes).flat_map(|text| words(text, true)).collect();
    let sql = "INSERT INTO task_search (rowid, words) VALUES (?1, ?2)";
    tx.send(sql, &[&id, &Vec::from_iter(found).join(" ")]).await
}

/// A condition on `tasks` and the value of its `?`, for tasks that have a word starting with each
/// word of the query. `None` if the query has no words.
pub(super) fn condition(tx: &Tx, query: &str) -> Option<(&'static str, String)> {
    let mut terms = words(query, false);
    terms.truncate(QUERY_WORDS);
    let condition = if tx.is_postgres() {
        "id IN (SELECT tasks_with_prefixes(?))"
    } else {
        terms.iter_mut().for_each(|word| *word = format!("\"{word}\"*"));
        "id IN (SELECT rowid FROM task_search WHERE task_search MATCH ?)"
    };
    (!terms.is_empty()).then(|| (condition, terms.join(" ")))
}

/// Runs of letters and digits, in lower case. Scripts that are written without spaces become
/// overlapping pairs, and in the index also their last character, so that any part is found.
fn words(text: &str, for_index: bool) -> Vec<String> {
    let letters: Vec<_> = text.chars().flat_map(char::to_lowercase).collect();
    let mut words = Vec::new();
    for word in letters.split(|letter| !letter.is_alphanumeric()) {
        for run in word.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            if run.len() > 1 && is_unspaced(run[0]) {
                words.extend(run.windows(2).map(String::from_iter));
                words.extend(run.last().filter(|_| for_index).map(char::to_string));
            } else {
                words.push(run.iter().take(WORD_CHARS).collect());
            }
        }
    }
    words
}

/// Thai and Lao, and the Chinese, Japanese and Korean scripts.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{0e00}'..='\u{0eff}' | '\u{2e80}'..='\u{d7af}' | '\u{20000}'..='\u{323af}')
}
