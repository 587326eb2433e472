//! Listing tasks, newest first.

use profclaw_api::{
    TaskId, limits,
    operations::listing::{ListTasks, ListedTask, TaskFilter, TaskPage},
    task::{Status, Task},
};
use std::sync::Arc;

use super::{PAGE_BYTES, records, search, status, visibility};
use crate::{
    app::App,
    call::Call,
    error::Result,
    store::{RowLock, ToValue, Tx, Value},
};

const DEFAULT_LIMIT: u32 = 50;

pub(crate) async fn tasks(app: Arc<App>, call: Arc<Call<ListTasks>>) -> Result<TaskPage> {
    let search_is_behind = query_of(&call.input).is_some() && !search::catch_up(&app).await?;
    Ok(TaskPage { search_is_behind, ..app.store.read(call, page).await? })
}

fn query_of(filter: &TaskFilter) -> Option<&str> {
    filter.q.as_deref().filter(|query| !query.trim().is_empty())
}

/// A `WHERE` clause and its parameters.
#[derive(Default, Clone)]
struct Conditions<'a> {
    sql: String,
    values: Vec<Value<'a>>,
}

impl<'a> Conditions<'a> {
    /// Each `?` in `condition` stands for `value`.
    fn and(&mut self, condition: &str, value: Value<'a>) {
        self.values.push(value);
        self.and_plain(&condition.replace('?', &format!("?{}", self.values.len())));
    }

    fn and_plain(&mut self, condition: &str) {
        self.sql.extend([" AND ", condition]);
    }

    fn params(&self) -> Vec<&dyn ToValue> {
        self.values.iter().map(|value| value as &dyn ToValue).collect()
    }

    async fn newest(mut self, tx: &mut Tx, before: TaskId, limit: usize) -> Result<Vec<TaskId>> {
        self.and("id < ?", Value::Integer(before.0));
        let sql =
            format!("SELECT id FROM tasks WHERE TRUE {} ORDER BY id DESC LIMIT {limit}", self.sql);
        tx.column(&sql, &self.params()).await
    }

    async fn count(&self, tx: &mut Tx, cap: u64) -> Result<u64> {
        let matches = format!("SELECT 1 FROM tasks WHERE TRUE {} LIMIT {cap}", self.sql);
        tx.value(&format!("SELECT count(*) FROM ({matches}) AS matches"), &self.params()).await
    }
}

pub(crate) async fn page(tx: &mut Tx, call: &Call<ListTasks>) -> Result<TaskPage> {
    let (caller, filter) = (&call.caller, &call.input);
    let limit = filter.limit.unwrap_or(DEFAULT_LIMIT) as usize;
    let project = caller.project_filter(filter.project.as_deref());
    let mut conditions = narrowing(tx, filter);
    if let Some(parent) = filter.parent_id
        && !visibility::is_visible(tx, caller, parent).await?
    {
        conditions.and_plain("FALSE");
    }
    let (ids, total) = find(tx, filter, project, conditions, limit + 1).await?;

    let (mut tasks, mut bytes) = (Vec::new(), 0);
    for &id in ids.iter().take(limit) {
        let task = match filter.full {
            true => records::load(tx, id, RowLock::None).await?,
            false => records::load_summary(tx, id).await?,
        };
        let Some(task) = task else { continue };
        let task = visibility::present(tx, caller, task).await?;
        bytes += weight(&task, filter.full);
        tasks
            .push(ListedTask { summary: task.summary, detail: filter.full.then_some(task.detail) });
        if bytes > PAGE_BYTES {
            break;
        }
    }
    let next_cursor = tasks.last().map(|task| task.id).filter(|id| Some(id) != ids.last());
    let (total, total_is_capped) = match total {
        Total::Stored(total) => (total, false),
        Total::Counted(total) => (total.min(limits::COUNTED_TOTAL), total > limits::COUNTED_TOTAL),
    };
    let count = tasks.len();
    Ok(TaskPage { tasks, count, total, total_is_capped, next_cursor, search_is_behind: false })
}

/// The filters that the stored counts do not cover.
fn narrowing<'a>(tx: &Tx, filter: &'a TaskFilter) -> Conditions<'a> {
    let mut conditions = Conditions::default();
    if !filter.priority.is_empty() {
        let levels = (1..=4).filter(|n| filter.priority.iter().any(|p| p.level() == *n));
        let levels: Vec<_> = levels.map(|level| level.to_string()).collect();
        conditions.and_plain(&format!("priority IN ({})", levels.join(", ")));
    }
    if let Some(agent) = &filter.agent {
        conditions.and("(assigned_agent = ? OR attempt_agent = ?)", agent.to_value());
    }
    if let Some(parent) = &filter.parent_id {
        conditions.and("parent_id = ?", parent.to_value());
    }
    for label in &filter.labels {
        conditions.and("id IN (SELECT task_id FROM task_labels WHERE label = ?)", label.to_value());
    }
    if let Some(query) = query_of(filter) {
        match search::condition(tx, query) {
            Some((condition, expression)) => {
                conditions.and(condition, Value::Text(expression.into()))
            }
            None => conditions.and_plain("FALSE"),
        }
    }
    conditions
}

enum Total {
    Stored(u64),
    Counted(u64),
}

async fn find<'a>(
    tx: &mut Tx,
    filter: &TaskFilter,
    project: Option<&'a str>,
    mut conditions: Conditions<'a>,
    limit: usize,
) -> Result<(Vec<TaskId>, Total)> {
    let before = filter.cursor.unwrap_or(TaskId(i64::MAX));
    let wanted = |status: &Status| filter.status.is_empty() || filter.status.contains(status);
    if !conditions.sql.is_empty() {
        if let Some(project) = project {
            conditions.and("project = ?", project.to_value());
        }
        if !filter.status.is_empty() {
            let names = Status::ALL.into_iter().filter(wanted).map(|status| format!("'{status}'"));
            conditions.and_plain(&format!("status IN ({})", Vec::from_iter(names).join(", ")));
        }
        let total = conditions.count(tx, limits::COUNTED_TOTAL + 1).await?;
        return Ok((conditions.newest(tx, before, limit).await?, Total::Counted(total)));
    }

    let projects = status::count(tx, project).await?;
    let groups =
        projects.iter().flat_map(|p| p.counts.iter().map(move |(s, n)| (&p.project, s, *n)));
    let groups: Vec<_> = groups.filter(|(_, status, tasks)| wanted(status) && *tasks > 0).collect();
    let total = Total::Stored(groups.iter().map(|(_, _, tasks)| tasks).sum());
    if project.is_none() && filter.status.is_empty() {
        return Ok((conditions.newest(tx, before, limit).await?, total));
    }
    // The index keeps each project and status in id order, so a page is a merge of their ends.
    let mut ids: Vec<TaskId> = Vec::new();
    for (project, status, _) in groups {
        let mut group = Conditions::default();
        group.and("project = ?", project.to_value());
        group.and_plain(&format!("status = '{status}'"));
        group.and("id > ?", Value::Integer(ids.get(limit - 1).map_or(0, |id| id.0)));
        ids.extend(group.newest(tx, before, limit).await?);
        ids.sort_by(|a, b| b.cmp(a));
        ids.truncate(limit);
    }
    Ok((ids, total))
}

/// About how many bytes a task adds to a page.
fn weight(task: &Task, full: bool) -> usize {
    let detail = full.then(|| serde_json::to_vec(&task.detail).map_or(0, |json| json.len()));
    task.message.as_ref().map_or(0, String::len) + detail.unwrap_or(0)
}
