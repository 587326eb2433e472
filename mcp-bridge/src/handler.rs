//! The MCP methods, dispatched to toolsets.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{join, join_all},
};
use profclaw_api::{ApiError, ErrorCode, decode, text::excerpt};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse,
        Implementation, ListPromptsResult, ListToolsResult, PaginatedRequestParams,
        ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{
    presence::Announcer,
    session::Session,
    tasks,
    toolset::{Call, Toolset, failure},
};

/// Shutting down takes milliseconds. This bounds the wait for a server that never answers.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Handler {
    session: Arc<Session>,
    toolsets: Arc<[Box<dyn Toolset>]>,
    announcer: Arc<Announcer>,
    /// Cancelled at the end of input or on a signal. It ends every wait.
    pub(crate) closing: CancellationToken,
}

impl Handler {
    pub(crate) fn new(session: Arc<Session>, toolsets: Vec<Box<dyn Toolset>>) -> Self {
        let (announcer, closing) = (Arc::default(), CancellationToken::new());
        let handler = Self { session, toolsets: toolsets.into(), announcer, closing };
        tokio::spawn(handler.clone().announce());
        handler
    }

    async fn announce(self) {
        let announcing = self.announcer.keep_up(&self.session, &self.toolsets);
        self.closing.run_until_cancelled(announcing).await;
    }

    pub(crate) async fn shut_down(&self) {
        self.closing.cancel();
        let all = join_all(self.toolsets.iter().map(|toolset| toolset.shut_down()));
        let all = join(all, self.announcer.leave(&self.session));
        if tokio::time::timeout(SHUTDOWN_LIMIT, all).await.is_err() {
            tracing::warn!("gave up on a clean exit; held tasks come back as their leases expire");
        }
    }

    async fn find(&self, name: &str) -> Option<(&dyn Toolset, Tool)> {
        for toolset in self.toolsets.iter() {
            let listed = toolset.tools().await.into_iter().find(|tool| tool.name == name);
            if let Some(tool) = listed.or_else(|| toolset.unlisted_tool(name)) {
                return Some((toolset.as_ref(), tool));
            }
        }
        None
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        let mut config = ServerConfig::new(capabilities.enable_prompts().build())
            .with_server_info(Implementation::new("profclaw", env!("CARGO_PKG_VERSION")));
        config.instructions = self.toolsets.iter().find_map(|toolset| toolset.instructions());
        config
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let client = context.peer.peer_info();
        self.session.meet(client.as_ref().map(|client| client.client_info.name.as_str()));
        self.announcer.nudge();
        // After a handshake, changes are announced unasked. With none, a client must `listen`.
        let mut changes = self.session.tools_changed.subscribe();
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                _ = context.peer.notify_tool_list_changed().await;
            }
        });
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.session.meet(context.client_info().map(|client| client.name).as_deref());
        self.announcer.nudge();
        let lists = join_all(self.toolsets.iter().map(|toolset| toolset.tools())).await;
        Ok(ListToolsResult::with_all_items(lists.concat()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.session.touch(context.client_info().map(|client| client.name).as_deref());
        let name = request.name.into_owned();
        let Some((toolset, tool)) = self.find(&name).await else {
            let message = format!(
                "There is no tool named {:?}. PROFCLAW_TOOLS chooses the toolsets on offer.",
                excerpt(&name, 100)
            );
            return Err(ErrorData::invalid_params(message, None));
        };
        let mut arguments = Value::Object(request.arguments.unwrap_or_default());
        if !toolset.forwards_arguments() {
            decode::coerce(&mut arguments, &tool.schema_as_json_value());
        }
        let call = Call { name, arguments, context, closing: self.closing.clone() };
        // Uncaught, a panic would leave the client waiting for ever.
        let outcome =
            AssertUnwindSafe(toolset.call(call)).catch_unwind().await.unwrap_or_else(|_| {
                let message =
                    "The bridge hit a bug of its own. Its standard error has the details.";
                Err(ApiError::new(ErrorCode::Internal, message))
            });
        self.announcer.nudge();
        Ok(outcome.unwrap_or_else(failure).into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(tasks::prompts()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        tasks::prompt(&request.name, &request.arguments.unwrap_or_default()).map(Into::into)
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.session.tools_changed.subscribe();
        let announcing = async {
            while changes.changed().await.is_ok() {
                _ = subscription.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! {
            () = announcing => {}
            () = subscription.cancelled() => {}
            () = self.closing.cancelled() => {}
        }
        Ok(())
    }
}
