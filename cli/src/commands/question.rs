use profclaw_api::{
    ApiError,
    operations::people::{
        Answer, AnswerQuestion, AnswerWait, GetQuestion, ListQuestions, QuestionFilter,
    },
};

use crate::{Context, input, output::Tone, values, views::question};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the open questions of every project, or of --project, oldest first
    List,
    /// Show a question and its answer
    Show {
        /// The question's number, from `profclaw question list`
        id: i64,
        /// Wait this long, up to 5m, while it is open
        #[arg(long, value_name = "DURATION", value_parser = values::seconds)]
        wait: Option<u32>,
    },
    /// Answer a question
    Answer {
        /// The question's number, from `profclaw question list`
        id: i64,
        /// Any text, or - for standard input
        answer: String,
    },
}

impl Command {
    pub(super) async fn run(self, context: &Context) -> Result<(), ApiError> {
        let reply = match self {
            Self::List => return list(context).await,
            Self::Show { id, wait } => {
                context.call::<GetQuestion>(id, &AnswerWait { wait_seconds: wait }).await?
            }
            Self::Answer { id, answer } => {
                context.call::<AnswerQuestion>(id, &Answer { answer: input::text(answer)? }).await?
            }
        };
        context.print(&reply, |page| question::render(page, &reply.question))
    }
}

async fn list(context: &Context) -> Result<(), ApiError> {
    let client = context.client()?;
    let mut filter = QuestionFilter { project: context.flags.project.clone(), after: None };
    let mut open = client.call::<ListQuestions>((), &filter).await?;
    while open.next_cursor.is_some() {
        filter.after = open.next_cursor;
        let more = client.call::<ListQuestions>((), &filter).await?;
        open.questions.extend(more.questions);
        open.next_cursor = more.next_cursor;
    }
    context.print(&open, |page| {
        let Some(first) = open.questions.first() else {
            return page.line("No open questions.");
        };
        open.questions.iter().for_each(|asked| question::render(page, asked));
        page.gap();
        page.line(
            Tone::Faint.paint(format!("To answer: profclaw question answer {} TEXT", first.id)),
        );
    })
}
