use profclaw_api::ApiError;
use serde::Serialize;

use crate::{Context, output};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

#[derive(Serialize)]
struct Completions {
    script: String,
}

impl Args {
    pub(super) fn run(self, context: &Context, mut parser: clap::Command) -> Result<(), ApiError> {
        // The generator panics on a failed write, so it gets a buffer rather than the pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut parser, "profclaw", &mut script);
        let script = String::from_utf8_lossy(&script).into_owned();
        if context.flags.json {
            output::print_success(&Completions { script })
        } else {
            output::write(&script)
        }
    }
}
