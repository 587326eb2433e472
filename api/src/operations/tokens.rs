//! API tokens.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ApiError, Empty, Input, Method, Operation, Role, Route, Timestamp, limits};

pub struct GetIdentity;

impl Operation for GetIdentity {
    const ROUTE: Route = Route::new(
        "getIdentity",
        Method::Get,
        "/api/whoami",
        "Say who the server takes the caller for",
    );
    type Target = ();
    type Input = Empty;
    type Output = Identity;
}

pub struct CreateToken;

impl Operation for CreateToken {
    const ROUTE: Route =
        Route::new("createToken", Method::Post, "/api/tokens", "Create an API token")
            .creates()
            .needs(Role::Admin);
    type Target = ();
    type Input = NewToken;
    type Output = TokenReply;
}

pub struct ListTokens;

impl Operation for ListTokens {
    const ROUTE: Route =
        Route::new("listTokens", Method::Get, "/api/tokens", "List API tokens").needs(Role::Admin);
    type Target = ();
    type Input = Empty;
    type Output = TokenList;
}

pub struct RevokeToken;

impl Operation for RevokeToken {
    const ROUTE: Route =
        Route::new("revokeToken", Method::Delete, "/api/tokens/{id}", "Revoke an API token")
            .needs(Role::Admin);
    type Target = i64;
    type Input = Empty;
    type Output = TokenReply;
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// The token's name, or `local` for a loopback caller that sent none.
    pub name: String,
    pub role: Role,
    pub project: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    pub role: Role,
    /// To this token, no other project exists.
    pub project: Option<String>,
}

impl Input for NewToken {
    fn check(&self) -> Result<(), ApiError> {
        if self.role == Role::Admin && self.project.is_some() {
            let problem = "cannot bind an admin, who could make an unbound token; use an operator";
            return Err(ApiError::invalid("project", problem));
        }
        limits::name("name", &self.name)?;
        limits::optional_name("project", &self.project)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub id: i64,
    pub name: String,
    pub role: Role,
    pub project: Option<String>,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
    /// The bearer token. Only creation shows it; the server keeps its hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenReply {
    pub token: Token,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenList {
    pub tokens: Vec<Token>,
}
