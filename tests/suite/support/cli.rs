use std::process::{Output, Stdio};

use serde_json::Value;
use tokio::{io::AsyncWriteExt, process::Command};

use super::{PATIENCE, PROFCLAW, Sandbox, Server};

/// Runs the real `profclaw` in a sandbox.
#[derive(Clone)]
pub(crate) struct Cli<'a> {
    sandbox: &'a Sandbox,
    variables: Vec<(String, String)>,
    folder: String,
    input: Option<Vec<u8>>,
}

/// A command that has ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    pub(crate) fn cli(&self) -> Cli<'_> {
        Cli { sandbox: self, variables: Vec::new(), folder: "checkout".into(), input: None }
    }
}

impl Server {
    pub(crate) fn cli(&self) -> Cli<'_> {
        self.sandbox.cli()
    }
}

impl Cli<'_> {
    pub(crate) fn with_variable(&self, name: &str, value: &str) -> Self {
        let mut cli = self.clone();
        cli.variables.push((name.into(), value.into()));
        cli
    }

    /// Runs in another folder of the sandbox than `checkout`.
    pub(crate) fn in_folder(&self, folder: &str) -> Self {
        Self { folder: folder.into(), ..self.clone() }
    }

    pub(crate) fn with_input(&self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(input.into()), ..self.clone() }
    }

    /// For a test that drives the process itself.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(PROFCLAW);
        command.args(arguments).envs(self.variables.clone());
        command.current_dir(self.sandbox.path(&self.folder));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) async fn run(&self, arguments: &[&str]) -> Ran {
        let mut process = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = process.stdin.take().unwrap();
        let feed = async move {
            // A command may rightly end before it has read everything.
            let _ = stdin.write_all(self.input.as_deref().unwrap_or_default()).await;
        };
        let finish = async { tokio::join!(feed, process.wait_with_output()).1.unwrap() };
        let ended = tokio::time::timeout(PATIENCE, finish).await;
        ended.unwrap_or_else(|_| panic!("profclaw {arguments:?} did not end")).into()
    }

    /// What a person sees of a command that must succeed.
    pub(crate) async fn text(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments).await;
        assert_eq!(ran.status, Some(0), "{arguments:?}: {ran:?}");
        ran.stdout
    }

    /// Runs with `--json`, and checks that the exit status agrees with the envelope.
    pub(crate) async fn envelope(&self, arguments: &[&str]) -> Value {
        let ran = self.run(&[&["--json"], arguments].concat()).await;
        let envelope: Value = serde_json::from_str(&ran.stdout)
            .unwrap_or_else(|error| panic!("{arguments:?}: {error}: {ran:?}"));
        let status = if envelope["success"] == true { 0 } else { 1 };
        assert_eq!(ran.status, Some(status), "{arguments:?}: {ran:?}");
        envelope
    }

    /// The `data` of a command that must succeed.
    pub(crate) async fn ok(&self, arguments: &[&str]) -> Value {
        let mut envelope = self.envelope(arguments).await;
        assert_eq!(envelope["success"], true, "{arguments:?}: {envelope}");
        envelope["data"].take()
    }

    /// The message of a command that must be refused with this code.
    pub(crate) async fn refused(&self, arguments: &[&str], code: &str) -> String {
        let envelope = self.envelope(arguments).await;
        assert_eq!(envelope["code"], code, "{arguments:?}: {envelope}");
        envelope["error"].as_str().unwrap().to_owned()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }
}
