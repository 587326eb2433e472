use std::{fs::File, ops::Deref, process::ExitStatus};

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tokio::process::Child;

use super::{PROFCLAW, Rest, Sandbox, eventually, signal};

/// A real `profclaw serve` in a sandbox of its own. It dereferences to a caller with no token.
pub(crate) struct Server {
    process: Option<Child>,
    pub(crate) sandbox: Sandbox,
    variables: Vec<(String, String)>,
    rest: Rest,
}

impl Deref for Server {
    type Target = Rest;

    fn deref(&self) -> &Rest {
        &self.rest
    }
}

/// A failing test shows the end of its server's log, which often holds the cause.
impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking()
            && let Ok(log) = std::fs::read_to_string(self.sandbox.path("server.log"))
        {
            let lines = Vec::from_iter(log.lines());
            let last = &lines[lines.len().saturating_sub(8)..];
            eprintln!("The log of {} ends:\n{}", self.sandbox.url(), last.join("\n"));
        }
    }
}

impl Server {
    pub(crate) async fn start() -> Self {
        Self::start_with(&[]).await
    }

    /// For a test that is about the libSQL file, whichever engine the suite runs on.
    pub(crate) async fn start_on_libsql() -> Self {
        Self::start_in(Sandbox::on_libsql(), &[]).await
    }

    pub(crate) async fn start_with(variables: &[(&str, &str)]) -> Self {
        Self::start_in(Sandbox::new(), variables).await
    }

    pub(crate) async fn start_in(sandbox: Sandbox, variables: &[(&str, &str)]) -> Self {
        let mut variables: Vec<_> =
            variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        if !variables.iter().any(|(name, _)| name == "PROFCLAW_DATABASE_URL")
            && let Some(url) = sandbox.postgres_url()
        {
            variables.push(("PROFCLAW_DATABASE_URL".into(), url));
            if !variables.iter().any(|(name, _)| name == "PROFCLAW_ADMIN_TOKEN") {
                variables.push(("PROFCLAW_ADMIN_TOKEN".into(), saved_admin_token(&sandbox)));
            }
        }
        let rest = Rest::new(sandbox.url());
        let mut server = Self { process: None, sandbox, variables, rest };
        server.start_again().await;
        server
    }

    /// They take effect at the next start.
    pub(crate) fn set_variables(&mut self, variables: &[(&str, &str)]) {
        self.variables.extend(variables.iter().map(|&(name, value)| (name.into(), value.into())));
    }

    /// Starts a stopped server on the same data and port.
    pub(crate) async fn start_again(&mut self) {
        let log = File::options().create(true).append(true).open(self.sandbox.path("server.log"));
        let mut command = self.sandbox.command(PROFCLAW);
        command.arg("serve").envs(self.variables.clone()).stderr(log.unwrap());
        let mut process = command.spawn().unwrap();
        eventually("the server is up", async || {
            assert!(process.try_wait().unwrap().is_none(), "the server exited: {}", self.log());
            self.try_send("GET", "/api/health", None).await.ok()
        })
        .await;
        self.process = Some(process);
    }

    /// Another server on the same data, if the engine allows one.
    pub(crate) async fn replica(&self) -> Option<Self> {
        let variables: Vec<_> = self.variables.iter().map(|(a, b)| (&**a, &**b)).collect();
        variables.iter().find(|(_, value)| value.starts_with("postgres"))?;
        Some(Self::start_with(&variables).await)
    }

    pub(crate) fn pid(&self) -> u32 {
        self.process.as_ref().and_then(Child::id).expect("the server is running")
    }

    pub(crate) fn signal(&self, which: Signal) {
        signal(self.process.as_ref().expect("the server is running"), which);
    }

    /// Sends a signal and waits for the exit.
    pub(crate) async fn stop(&mut self, which: Signal) -> ExitStatus {
        self.signal(which);
        self.process.take().unwrap().wait().await.unwrap()
    }

    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(self.sandbox.path("server.log")).unwrap()
    }

    pub(crate) fn admin(&self) -> Rest {
        let given = self.variables.iter().find(|(name, _)| name == "PROFCLAW_ADMIN_TOKEN");
        let token = given.map_or_else(
            || std::fs::read_to_string(self.sandbox.path("home/admin-token")).unwrap(),
            |(_, token)| token.clone(),
        );
        self.with_token(token.trim())
    }

    /// Creates an API token and returns its secret.
    pub(crate) async fn token(&self, role: &str, project: Option<&str>) -> String {
        let body = json!({"name": role, "role": role, "project": project});
        let created: Value = self.admin().post("/api/tokens", body).await.ok();
        created["token"]["secret"].as_str().unwrap().to_owned()
    }
}

/// A server on PostgreSQL makes no admin token, so this leaves one where the clients look for it.
fn saved_admin_token(sandbox: &Sandbox) -> String {
    let token = format!("pclaw_{:032x}", fastrand::u128(..));
    std::fs::create_dir_all(sandbox.path("home")).unwrap();
    std::fs::write(sandbox.path("home/admin-token"), &token).unwrap();
    token
}
