//! The bridges that are connected.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    ApiError, Empty, Input, Method, Operation, Repeat, Route, TaskId, Timestamp, limits,
    task::TokenUsage,
};

/// How often a bridge checks in when nothing has changed.
pub const CHECK_IN_SECONDS: u32 = 5;
/// A bridge that has been silent for this long is taken for dead.
pub const SILENCE_SECONDS: u32 = 4 * CHECK_IN_SECONDS;

pub struct ListClients;

impl Operation for ListClients {
    const ROUTE: Route =
        Route::new("listClients", Method::Get, "/api/mcp/clients", "List connected bridges");
    type Target = ();
    type Input = ClientFilter;
    type Output = ClientList;
}

pub struct CheckIn;

impl Operation for CheckIn {
    const ROUTE: Route =
        Route::new("checkIn", Method::Post, "/api/mcp/clients", "Check a bridge in")
            .repeat(Repeat::Harmless);
    type Target = ();
    type Input = Presence;
    type Output = Empty;
}

pub struct CheckOut;

impl Operation for CheckOut {
    const ROUTE: Route =
        Route::new("checkOut", Method::Delete, "/api/mcp/clients/{id}", "Check a bridge out")
            .repeat(Repeat::Harmless);
    /// The session id.
    type Target = String;
    type Input = Empty;
    type Output = Empty;
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ClientFilter {
    /// All projects if absent.
    pub project: Option<String>,
}

impl Input for ClientFilter {
    fn check(&self) -> Result<(), ApiError> {
        limits::optional_name("project", &self.project)
    }
}

/// What a bridge says of itself. It replaces what that session said before.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Presence {
    pub session_id: String,
    pub agent: String,
    pub project: Option<String>,
    pub folder: Option<String>,
    pub current_task: Option<TaskId>,
    /// The session's total so far.
    #[serde(default)]
    pub token_usage: TokenUsage,
}

impl Input for Presence {
    fn check(&self) -> Result<(), ApiError> {
        limits::name("sessionId", &self.session_id)?;
        limits::name("agent", &self.agent)?;
        limits::optional_name("project", &self.project)?;
        limits::paths("folder", self.folder.as_slice())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConnectedClient {
    pub session_id: String,
    pub agent: String,
    pub project: String,
    pub folder: Option<String>,
    pub current_task: Option<CurrentTask>,
    pub token_usage: TokenUsage,
    pub connected_at: Timestamp,
    pub last_seen_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CurrentTask {
    pub id: TaskId,
    pub title: String,
    pub started_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientList {
    /// The longest connected first, and 1,000 at most.
    pub clients: Vec<ConnectedClient>,
}
