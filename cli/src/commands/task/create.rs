use profclaw_api::{
    ApiError, TaskRef,
    operations::tasks::{CreateTask, NewTask},
};

use super::{change, fields::Fields, relative};
use crate::{Context, input};

#[derive(clap::Args)]
pub struct Args {
    /// What is to be done, in a line
    title: String,
    #[command(flatten)]
    fields: Fields,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<(), ApiError> {
        let Self { title, fields } = self;
        let task = NewTask {
            title,
            description: input::optional_text(fields.description)?,
            prompt: input::optional_text(fields.prompt)?,
            project: context.project()?,
            priority: fields.priority,
            labels: fields.label.unwrap_or_default(),
            assigned_agent: fields.assign,
            source: fields.source,
            source_id: fields.source_id,
            source_url: fields.source_url,
            repository: fields.repository,
            branch: fields.branch,
            metadata: fields.metadata.unwrap_or_default(),
            run_at: fields.run_at,
            hold: fields.hold,
            max_attempts: fields.max_attempts,
            timeout_seconds: fields.timeout,
            depends_on: fields.depends_on.into_iter().flatten().map(TaskRef::from).collect(),
            parent_id: fields.parent.map(TaskRef::from),
            paths: relative(context, &fields.path.unwrap_or_default()),
            requires_review: fields.review,
            reference: None,
        };
        change::<CreateTask>(context, (), &task, "Created").await
    }
}
