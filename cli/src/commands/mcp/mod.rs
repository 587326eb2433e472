//! `profclaw mcp`: MCP servers, installed tools and connected bridges.

mod add;
mod clients;
mod servers;
mod tools;

use profclaw_api::ApiError;

use crate::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Connect the server to an MCP server, whose tools agents can then call
    Add(add::Args),
    /// List the MCP servers, with their status and last error
    List,
    /// Show what an MCP server that someone else added would run, and let it
    Approve {
        /// Its id or name
        server: String,
    },
    /// Disconnect an MCP server and forget it
    Remove {
        /// Its id or name
        server: String,
    },
    /// List the tools on offer, and any plugins that failed to load
    Tools,
    /// Call a plugin's or an MCP server's tool
    Call {
        /// Its name, as OWNER__TOOL
        tool: String,
        /// A JSON object, or - for standard input
        #[arg(default_value = "{}")]
        arguments: String,
    },
    /// List the connected bridges. With --project, that project's alone
    Clients,
}

impl Command {
    pub(super) async fn run(self, context: &Context) -> Result<(), ApiError> {
        match self {
            Self::Add(args) => args.run(context).await,
            Self::List => servers::list(context).await,
            Self::Approve { server } => servers::approve(context, &server).await,
            Self::Remove { server } => servers::remove(context, &server).await,
            Self::Tools => tools::list(context).await,
            Self::Call { tool, arguments } => tools::call(context, tool, arguments).await,
            Self::Clients => clients::list(context).await,
        }
    }
}
