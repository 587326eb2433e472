//! Adding, listing, testing and removing webhooks.

use std::sync::Arc;

use profclaw_api::{
    ApiError, ErrorCode, Role,
    operations::webhooks::{
        CreateWebhook, DeleteWebhook, Delivery, ListWebhooks, TestWebhook, Webhook, WebhookList,
        WebhookReply, WebhookTest,
    },
};

use super::{
    endpoint::{COLUMNS, Endpoint},
    message::Message,
    signature,
    transport::Transport,
};
use crate::{
    app::App,
    call::Call,
    error::Result,
    outbound::Destination,
    queue::events,
    store::{RowLock, Tx, json, name},
};

const MOST_WEBHOOKS: i64 = 100;

pub(crate) async fn create(tx: &mut Tx, call: &Call<CreateWebhook>) -> Result<WebhookReply> {
    let given = &call.input;
    let destination = Destination::parse("url", &given.url)?;
    tx.lock_name(&["webhooks"]).await?;
    if tx.value::<i64>("SELECT count(*) FROM webhooks", &[]).await? >= MOST_WEBHOOKS {
        let message = format!("The limit of {MOST_WEBHOOKS} webhooks is reached. Remove one.");
        return Err(ApiError::new(ErrorCode::InvalidInput, message).into());
    }
    let sql = format!(
        "INSERT INTO webhooks
             (url, secret, events, project, format, created_at, seq, failures, disabled, deliveries)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 0, 0, '[]') RETURNING {COLUMNS}"
    );
    let (url, secret, now) = (destination.url(), signature::new_secret(), tx.now());
    let kinds = json(&given.events.as_deref().unwrap_or_default());
    let format = name(&given.format.unwrap_or_default());
    let seq = events::last_seq(tx).await?;
    let endpoint: Endpoint =
        tx.one(&sql, &[&url, &secret, &kinds, &given.project, &format, &now, &seq]).await?;
    let webhook = Webhook { secret: Some(secret), ..endpoint.shown_to(call.caller.role) };
    Ok(WebhookReply { webhook })
}

/// A token bound to a project sees only that project's, since deliveries name tasks.
pub(crate) async fn list(tx: &mut Tx, call: &Call<ListWebhooks>) -> Result<WebhookList> {
    let caller = &call.caller;
    let sql = format!("SELECT {COLUMNS} FROM webhooks ORDER BY id");
    let mut endpoints: Vec<Endpoint> = tx.all(&sql, &[]).await?;
    endpoints.retain(|endpoint| caller.project.is_none() || caller.project == endpoint.project);
    let webhooks = endpoints.into_iter().map(|endpoint| endpoint.shown_to(caller.role)).collect();
    Ok(WebhookList { webhooks })
}

pub(crate) async fn delete(tx: &mut Tx, call: &Call<DeleteWebhook>) -> Result<WebhookReply> {
    let endpoint = find(tx, call.target, RowLock::Wait).await?;
    tx.execute("DELETE FROM webhooks WHERE id = ?1", &[&endpoint.id]).await?;
    Ok(WebhookReply { webhook: endpoint.shown_to(call.caller.role) })
}

pub(crate) async fn test(app: Arc<App>, call: Arc<Call<TestWebhook>>) -> Result<WebhookTest> {
    async fn target(tx: &mut Tx, id: &i64) -> Result<Endpoint> {
        find(tx, *id, RowLock::None).await
    }
    let endpoint = app.store.read(Arc::new(call.target), target).await?;
    let mut transport = Transport::default();
    let sending = transport.send(&endpoint, Message::test(&endpoint));
    let (_, delivery) = app.unless_stopping(sending).await??;
    app.store.write(Arc::new((endpoint.id, delivery)), record_test).await
}

async fn record_test(tx: &mut Tx, (id, delivery): &(i64, Delivery)) -> Result<WebhookTest> {
    let mut endpoint = find(tx, *id, RowLock::Wait).await?;
    if delivery.error.is_none() {
        endpoint.progress = endpoint.progress.resumed();
    }
    endpoint.remember(delivery.clone());
    endpoint.save(tx).await?;
    Ok(WebhookTest { delivery: delivery.clone(), webhook: endpoint.shown_to(Role::Admin) })
}

async fn find(tx: &mut Tx, id: i64, lock: RowLock) -> Result<Endpoint> {
    Endpoint::load(tx, id, lock).await?.ok_or_else(|| {
        let message = format!("There is no webhook {id}. List the webhooks to see their ids.");
        ApiError::new(ErrorCode::NotFound, message).into()
    })
}
