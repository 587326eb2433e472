mod mermaid;
mod tree;

use std::collections::{BTreeMap, HashMap};

use profclaw_api::{
    ApiError, Empty, TaskId, limits,
    operations::{
        listing::{ListTasks, TaskFilter},
        tasks::GetTask,
    },
    task::{Status, TaskSummary},
};
use serde::Serialize;

use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    /// Only the tasks connected to this one [default: the whole project]
    id: Option<TaskId>,
    /// Leave out completed tasks
    #[arg(long)]
    open: bool,
    /// Print a Mermaid flowchart
    #[arg(long)]
    mermaid: bool,
}

/// Edges may point outside it: at a completed task, or into another project.
type Plan = BTreeMap<TaskId, TaskSummary>;

#[derive(Serialize)]
struct Graph<'a> {
    tasks: Vec<&'a TaskSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mermaid: Option<String>,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<(), ApiError> {
        let client = context.client()?;
        let project = match self.id {
            Some(id) => client.call::<GetTask>(id, &Empty {}).await?.task.summary.project,
            None => context.current_project(&client).await?,
        };
        let shown = |status: &Status| !self.open || *status != Status::Completed;
        let mut filter = TaskFilter {
            project: Some(project.clone()),
            limit: Some(limits::PAGE),
            ..TaskFilter::default()
        };
        // What is connected to one task may be so through completed ones.
        if self.open && self.id.is_none() {
            filter.status = Status::ALL.into_iter().filter(shown).collect();
        }
        let mut plan = Plan::new();
        loop {
            let found = client.call::<ListTasks>((), &filter).await?;
            plan.extend(found.tasks.into_iter().map(|task| (task.id, task.summary)));
            filter.cursor = found.next_cursor;
            if filter.cursor.is_none() {
                break;
            }
        }
        if let Some(id) = self.id {
            plan = connected_to(id, plan);
        }
        plan.retain(|_, task| shown(&task.status));

        let mermaid = self.mermaid.then(|| mermaid::flowchart(&plan));
        let graph = Graph { tasks: plan.values().collect(), mermaid };
        context.print(&graph, |page| match &graph.mermaid {
            Some(flowchart) => page.block(0, flowchart),
            None if plan.is_empty() => page.line(format!("No tasks found in project {project}.")),
            None => tree::render(page, &plan),
        })
    }
}

fn connected_to(start: TaskId, mut plan: Plan) -> Plan {
    let mut neighbours: HashMap<TaskId, Vec<TaskId>> = HashMap::new();
    for task in plan.values() {
        for &other in task.depends_on.iter().chain(&task.parent_id) {
            neighbours.entry(task.id).or_default().push(other);
            neighbours.entry(other).or_default().push(task.id);
        }
    }
    let mut connected = Plan::new();
    let mut frontier = vec![start];
    while let Some(id) = frontier.pop() {
        connected.extend(plan.remove_entry(&id));
        frontier.extend(neighbours.remove(&id).unwrap_or_default());
    }
    connected
}
