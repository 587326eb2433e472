//! What the bridge asks of a group of tools, and what it gives one.

use futures_util::future::BoxFuture;
use profclaw_api::{
    ApiError, Envelope, decode,
    tools::{Declaration, Effect},
};
use rmcp::{
    RoleServer,
    model::{CallToolResult, ContentBlock, ProgressNotificationParam, Tool, ToolAnnotations},
    service::RequestContext,
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub trait Toolset: Send + Sync {
    /// Asked for at every call as well as every listing, so it must be cheap.
    fn tools(&self) -> BoxFuture<'_, Vec<Tool>>;

    /// Runs one of [`Self::tools`]. Calls run concurrently, on one thread, and none is dropped
    /// half-way: one that waits should also wait for [`Call::interrupted`]. An error reaches the
    /// model in the failure envelope.
    fn call(&self, call: Call) -> BoxFuture<'_, Result<CallToolResult, ApiError>>;

    /// Gives back whatever the toolset holds. Calls may still be running, and it may run twice.
    /// A client may kill the process half a second after it begins.
    fn shut_down(&self) -> BoxFuture<'_, ()>;
}

pub struct Call {
    pub name: String,
    /// An object, already coerced toward the tool's schema.
    pub arguments: Value,
    pub(crate) context: RequestContext<RoleServer>,
    pub(crate) closing: CancellationToken,
}

impl Call {
    /// The arguments as a `T`, or an error that names the one at fault.
    pub fn typed<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        decode::typed(self.arguments.clone())
    }

    /// Ends when the client cancels this call or the bridge begins to close.
    pub async fn interrupted(&self) {
        self.closing.run_until_cancelled(self.context.ct.cancelled()).await;
    }

    /// Tells a client that asked for progress that the call is still alive.
    pub async fn notify_progress(&self, done: u32, total: u32, message: &str) {
        if let Some(token) = self.context.meta.get_progress_token() {
            let progress = ProgressNotificationParam::new(token, done.into())
                .with_total(total.into())
                .with_message(message);
            // A client that has gone is noticed at the end of input.
            _ = self.context.peer.notify_progress(progress).await;
        }
    }
}

pub fn declared(declarations: &[Declaration]) -> Vec<Tool> {
    let tool = |declaration: &Declaration| {
        let hints = ToolAnnotations::new()
            .read_only(declaration.effect == Effect::ReadOnly)
            .destructive(declaration.effect == Effect::Destructive);
        Tool::new(declaration.name, declaration.description, declaration.input_schema())
            .annotate(hints)
    };
    declarations.iter().map(tool).collect()
}

pub(crate) fn failure(error: ApiError) -> CallToolResult {
    let envelope = Envelope::<()>::from(Err(error));
    let text = serde_json::to_string(&envelope).expect("an envelope serialises");
    CallToolResult::error(vec![ContentBlock::text(text)])
}
