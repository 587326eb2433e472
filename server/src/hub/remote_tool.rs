//! A connected server's tool: how it is offered, and calling it.

use std::{collections::HashSet, sync::Arc, time::Duration};

use profclaw_api::{
    decode,
    operations::tools::{
        CALL_SECONDS, ListedTool, SEPARATOR, ToolResult, ToolSource, fits_in_name,
    },
};
use rmcp::{
    ServiceError,
    model::{CallToolRequestParams, CallToolResult, JsonObject, Tool},
};
use serde_json::Value;
use tokio::time::timeout;

use super::{connection::Connection, plain_schema, redaction::Redactor, tools::text_result};

const CALL_LIMIT: Duration = Duration::from_secs(CALL_SECONDS as u64);
const TOOL_NAME_CHARS: usize = 64;

pub(super) struct RemoteTool {
    pub(super) listed: ListedTool,
    pub(super) original: Tool,
    connection: Arc<Connection>,
}

impl RemoteTool {
    pub(super) fn all(connection: &Arc<Connection>, mut tools: Vec<Tool>) -> Vec<Arc<Self>> {
        // A name that needs no mending is kept, whatever other names are mended into.
        tools.sort_by_key(|tool| !tool.name.chars().all(fits_in_name));
        let mut taken = HashSet::new();
        tools.into_iter().map(|tool| Arc::new(Self::new(connection, tool, &mut taken))).collect()
    }

    fn new(connection: &Arc<Connection>, original: Tool, taken: &mut HashSet<String>) -> Self {
        let mend = |character| if fits_in_name(character) { character } else { '_' };
        let own_name: String = original.name.chars().take(TOOL_NAME_CHARS).map(mend).collect();
        let mut name = format!("{}{SEPARATOR}{own_name}", connection.name);
        while !taken.insert(name.clone()) {
            name += &format!("_{}", taken.len());
        }
        let mut input_schema = plain_schema::of(&original.schema_as_json_value());
        connection.redactor.schema(&mut input_schema);
        // Where a server gives no hints, MCP says to assume the worst.
        let hints = original.annotations.clone().unwrap_or_default();
        let read_only = hints.read_only_hint == Some(true);
        let listed = ListedTool {
            name,
            server: connection.name.clone(),
            source: ToolSource::External,
            description: connection.redactor.text(original.description.as_deref().unwrap_or("")),
            category: None,
            input_schema,
            read_only,
            destructive: !read_only && hints.destructive_hint != Some(false),
        };
        Self { listed, original, connection: connection.clone() }
    }

    pub(super) async fn call(&self, arguments: JsonObject) -> ToolResult {
        let Connection { name, peer, redactor, list_again } = &*self.connection;
        let request = CallToolRequestParams::new(self.original.name.clone())
            .with_arguments(self.as_meant(arguments));
        let problem = match timeout(CALL_LIMIT, peer.call_tool(request)).await {
            Ok(Ok(result)) => return redacted(result, redactor),
            Ok(Err(ServiceError::McpError(error))) => {
                format!("refused the call: {}", redactor.text(&error.message))
            }
            Ok(Err(ServiceError::TransportClosed | ServiceError::TransportSend(_))) => {
                list_again.notify_one();
                "was lost during the call, which may or may not have had its effect.".to_owned()
            }
            Ok(Err(ServiceError::ResponseTooLarge { .. })) => {
                "gave a result over the limit of 16 MiB.".to_owned()
            }
            Ok(Err(_)) => "gave no result that the hub can pass on.".to_owned(),
            Err(_) => format!("did not answer within {CALL_SECONDS} seconds."),
        };
        text_result(&format!("The MCP server {name} {problem}"), true)
    }

    /// Takes `"65"` for a number and null for an absent field, where the server's own schema names
    /// one type. Checking the arguments is left to the server.
    fn as_meant(&self, mut arguments: JsonObject) -> JsonObject {
        let properties = self.original.input_schema.get("properties").unwrap_or(&Value::Null);
        arguments.retain(|name, value| {
            let schema = &properties[name];
            if value.is_string() {
                decode::coerce(value, schema);
            }
            !value.is_null() || !schema["type"].is_string() || schema["type"] == "null"
        });
        arguments
    }
}

fn redacted(result: CallToolResult, redactor: &Redactor) -> ToolResult {
    let to_json = |block| serde_json::to_value(block).expect("content serialises");
    let mut content: Vec<_> = result.content.into_iter().map(to_json).collect();
    content.iter_mut().for_each(|block| redactor.block(block));
    let structured_content = result.structured_content.map(|data| redactor.data(data));
    ToolResult { content, structured_content, is_error: result.is_error == Some(true) }
}
