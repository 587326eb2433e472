//! The subcommands, one to a file. Each has its arguments and a `run`.

mod completions;
mod token;

use profclaw_api::ApiError;

use crate::{Context, runner};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have agents work through the queue, and merge what passes a check
    Work(runner::Args),
    #[command(hide = true)]
    Supervise(runner::Supervisor),
    /// Create, list and revoke API tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub(crate) async fn run(
        self,
        context: &Context,
        parser: fn() -> clap::Command,
    ) -> Result<(), ApiError> {
        match self {
            Self::Work(args) => args.run(context).await,
            Self::Supervise(supervisor) => supervisor.run(),
            Self::Token(command) => command.run(context).await,
            Self::Completions(args) => args.run(context, parser()),
        }
    }
}
