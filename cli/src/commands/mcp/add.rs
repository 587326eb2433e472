use profclaw_api::{
    ApiError,
    operations::servers::{AddServer, NewServer, Secrets},
};

use super::servers;
use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    /// Its tools are offered as NAME__TOOL
    name: String,
    /// A variable for the program. NAME alone passes on this shell's value
    #[arg(long, short, value_name = "NAME[=VALUE]", conflicts_with = "url")]
    env: Vec<String>,
    /// A Streamable HTTP endpoint, instead of a program
    #[arg(long, conflicts_with = "command")]
    url: Option<String>,
    /// A header for every request to the URL
    #[arg(long, short = 'H', value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,
    /// The program and its arguments, which run on the server's machine
    #[arg(last = true, required_unless_present = "url")]
    command: Vec<String>,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<(), ApiError> {
        let mut words = self.command.into_iter();
        let new = NewServer {
            name: self.name,
            command: words.next(),
            args: words.collect(),
            env: Secrets(self.env.into_iter().map(variable).collect::<Result<_, _>>()?),
            url: self.url,
            headers: Secrets(self.header.iter().map(|h| header(h)).collect::<Result<_, _>>()?),
        };
        let client = context.admin_client()?;
        let added = client.call::<AddServer>((), &new).await?.server;
        servers::report_first_attempt(context, &client, added).await
    }
}

// These are not clap's parsers, whose errors would print the secret.

fn variable(given: String) -> Result<(String, String), ApiError> {
    if let Some((name, value)) = given.split_once('=') {
        return Ok((name.to_owned(), value.to_owned()));
    }
    let problem = "takes NAME=VALUE, or the NAME of a variable that is set in this shell";
    let value = std::env::var(&given).map_err(|_| ApiError::invalid("--env", problem))?;
    Ok((given, value))
}

fn header(given: &str) -> Result<(String, String), ApiError> {
    let (name, value) =
        given.split_once(':').ok_or_else(|| ApiError::invalid("--header", "takes NAME: VALUE"))?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}
