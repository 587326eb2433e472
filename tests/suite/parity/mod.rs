//! REST, the command line and MCP offer the same operations, with the same outcomes.

mod interfaces;
mod offers;
mod script;

use std::collections::{BTreeMap, BTreeSet};

use interfaces::{Interface, Session};
use offers::{OFFERS, Offer};
use serde_json::Value;

use crate::support::{Bridge, Server};

struct Route {
    method: String,
    path: String,
    needs_admin: bool,
}

/// The server's own list of its operations, by name.
async fn routes(server: &Server) -> BTreeMap<String, Route> {
    let response = server.request("GET", "/openapi.yaml").send().await.unwrap();
    let document: Value = serde_norway::from_str(&response.text().await.unwrap()).unwrap();
    let mut routes = BTreeMap::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let needs_admin = operation["description"].as_str().unwrap().contains("role: admin");
            let route = Route { method: method.to_uppercase(), path: path.clone(), needs_admin };
            routes.insert(operation["operationId"].as_str().unwrap().to_owned(), route);
        }
    }
    routes
}

#[tokio::test]
async fn every_operation_has_a_command_and_a_tool_or_a_reason() {
    let server = Server::start().await;
    let served: BTreeSet<String> = routes(&server).await.into_keys().collect();
    let listed: BTreeSet<String> = OFFERS.iter().map(|(name, ..)| name.to_string()).collect();
    let differing: Vec<_> = served.symmetric_difference(&listed).collect();
    assert!(differing.is_empty(), "add or remove these in parity/offers.rs: {differing:?}");

    let tools = Bridge::start(&server.sandbox).await.tools().await;
    let scripted: BTreeSet<_> = script::steps().iter().map(|step| step.operation).collect();
    for (operation, command, tool) in OFFERS {
        if let Offer::As(name) | Offer::Within(name) = command {
            let arguments: Vec<_> = name.split(' ').chain(["--help"]).collect();
            assert!(server.cli().text(&arguments).await.contains(&format!("profclaw {name}")));
        }
        if let Offer::As(name) | Offer::Within(name) = tool {
            assert!(tools.iter().any(|tool| tool["name"] == *name), "{name} is not a tool");
        }
        for offer in [command, tool] {
            match offer {
                Offer::As(_) => assert!(scripted.contains(operation), "{operation} has no step"),
                Offer::Not(reason) => assert!(!reason.is_empty(), "{operation} needs a reason"),
                Offer::Within(_) => {}
            }
        }
    }
}

/// Three servers live through one script, each driven through another interface.
#[tokio::test]
async fn every_interface_gives_the_same_replies_refusals_and_tasks() {
    let (mut rest, mut cli, mut mcp) = tokio::join!(
        Session::start(Interface::Rest),
        Session::start(Interface::CommandLine),
        Session::start(Interface::Mcp),
    );
    for step in script::steps() {
        let (full, printed, trimmed) =
            tokio::join!(rest.take(&step), cli.take(&step), mcp.take(&step));
        let full = full.expect("REST offers everything");
        assert_eq!(full.as_ref().err().map(String::as_str), step.refusal, "{step:?}: {full:?}");
        if let Some(printed) = printed {
            assert_eq!(printed, full, "the command line differs in {step:?}");
        }
        match (trimmed, &full) {
            (Some(Ok(trimmed)), Ok(full)) => {
                assert!(agree(&trimmed, full), "MCP differs in {step:?}: {trimmed} against {full}");
            }
            (Some(refused), _) => assert_eq!(refused, full, "MCP differs in {step:?}"),
            (None, _) => {}
        }
        let (expected, by_cli, by_mcp) = tokio::join!(rest.tasks(), cli.tasks(), mcp.tasks());
        assert_eq!(by_cli, expected, "the command line left other tasks after {step:?}");
        assert_eq!(by_mcp, expected, "MCP left other tasks after {step:?}");
    }
}

/// Whether a tool's reply, which leaves fields out and adds advice, says what the route's does.
fn agree(trimmed: &Value, full: &Value) -> bool {
    match (trimmed, full) {
        (Value::Object(trimmed), Value::Object(full)) => {
            let shared = || trimmed.iter().filter_map(|(key, value)| Some((value, full.get(key)?)));
            (full.is_empty() || shared().count() > 0) && shared().all(|(a, b)| agree(a, b))
        }
        (Value::Array(trimmed), Value::Array(full)) => {
            trimmed.len() == full.len() && trimmed.iter().zip(full).all(|(a, b)| agree(a, b))
        }
        _ => trimmed == full,
    }
}
