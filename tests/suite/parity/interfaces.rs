//! Taking one step of the script through one interface.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::{
    Route,
    offers::{OFFERS, Offer},
    routes,
    script::{AGENT, OWN_URL, Step},
};
use crate::support::{Bridge, Server};

const REPORTS: [&str; 6] =
    ["reportProgress", "completeTask", "failTask", "heartbeat", "releaseTask", "askQuestion"];
/// Fields that rightly differ from one run or one interface to the next, besides times.
const INCIDENTAL: [&str; 7] =
    ["leaseToken", "version", "url", "secret", "sessionId", "folder", "source"];

#[derive(Clone, Copy)]
pub(super) enum Interface {
    Rest,
    CommandLine,
    Mcp,
}

/// A reply, or an error's code.
type Outcome = Result<Value, String>;

pub(super) struct Session {
    interface: Interface,
    bridge: Bridge,
    server: Server,
    routes: BTreeMap<String, Route>,
    /// What a REST caller must keep for itself, by task.
    lease_tokens: HashMap<String, Value>,
}

impl Session {
    pub(super) async fn start(interface: Interface) -> Self {
        let server = Server::start().await;
        let bridge = Bridge::start_with(&server.sandbox, &[("PROFCLAW_AGENT", AGENT)]).await;
        let routes = routes(&server).await;
        Self { interface, bridge, server, routes, lease_tokens: HashMap::new() }
    }

    /// Gives `None` if the interface lacks the operation. REST then stands in, to keep the
    /// servers in step.
    pub(super) async fn take(&mut self, step: &Step) -> Option<Outcome> {
        let (_, command, tool) = OFFERS.iter().find(|(name, ..)| *name == step.operation).unwrap();
        let outcome = match (self.interface, command, tool) {
            (Interface::Rest, ..) => self.request(step).await,
            (Interface::CommandLine, Offer::As(command), _) if step.agent == AGENT => {
                self.run(command, step).await
            }
            (Interface::Mcp, _, Offer::As(tool)) if step.agent == AGENT => {
                self.call(tool, step).await
            }
            _ => {
                _ = self.request(step).await;
                return None;
            }
        };
        Some(outcome.map(without_incidentals))
    }

    /// Every task, whole.
    pub(super) async fn tasks(&self) -> Value {
        without_incidentals(self.server.get("/api/tasks?full=true").await.ok())
    }

    async fn request(&mut self, step: &Step) -> Outcome {
        let Route { method, path, needs_admin } = &self.routes[step.operation];
        let caller = if *needs_admin { self.server.admin() } else { (*self.server).clone() };
        let caller = caller.with_header("x-profclaw-agent", step.agent);
        let id = step.id.unwrap_or_default();
        let input = step.input.to_string().replace(OWN_URL, &self.server.url);
        let mut input: Value = serde_json::from_str(&input).unwrap();
        if let Some(token) = self.lease_tokens.get(id).filter(|_| REPORTS.contains(&step.operation))
        {
            input["leaseToken"] = token.clone();
        }
        let request = caller.request(method, &path.replace("{id}", id));
        let has_body = method == "POST" || method == "PATCH";
        let request = if has_body { request.json(&input) } else { request.query(&input) };
        let reply: Value = request.send().await.unwrap().json().await.unwrap();

        for claim in [&reply, &reply["next"]].into_iter().filter(|_| step.agent == AGENT) {
            if let (Some(id), Some(token)) = (claim["task"]["id"].as_str(), claim.get("leaseToken"))
            {
                self.lease_tokens.insert(id.to_owned(), token.clone());
            }
        }
        reply["code"].as_str().map(str::to_owned).map_or(Ok(reply), Err)
    }

    async fn run(&self, command: &str, step: &Step) -> Outcome {
        let given = step.arguments.replace(OWN_URL, &self.server.url);
        let arguments = command.split(' ').chain(step.id).chain(given.split_whitespace());
        let cli = self.server.cli().with_input(step.input.to_string());
        opened(cli.envelope(&arguments.collect::<Vec<_>>()).await)
    }

    async fn call(&mut self, tool: &str, step: &Step) -> Outcome {
        let mut arguments = step.input.clone();
        if let Some(id) = step.id {
            arguments["taskId"] = id.into();
        }
        if tool == "ask_human" {
            arguments["waitSeconds"] = json!(0);
        }
        opened(self.bridge.call(tool, arguments).await.envelope())
    }
}

fn opened(mut envelope: Value) -> Outcome {
    envelope["code"].as_str().map(str::to_owned).map_or(Ok(envelope["data"].take()), Err)
}

fn without_incidentals(value: Value) -> Value {
    let matters = |key: &str| key != "at" && !key.ends_with("At") && !INCIDENTAL.contains(&key);
    match value {
        Value::Array(items) => items.into_iter().map(without_incidentals).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(key, _)| matters(key))
            .map(|(key, value)| (key, without_incidentals(value)))
            .collect(),
        other => other,
    }
}
