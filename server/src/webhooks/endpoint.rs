//! A webhook as it is stored.

use profclaw_api::{
    Role, Timestamp,
    event::{Event, EventKind},
    operations::webhooks::{Delivery, Webhook, WebhookFormat},
};

use super::progress::Progress;
use crate::{
    error::{Error, Result},
    outbound::Destination,
    store::{FromRow, Named, Row, RowLock, Tx, json},
};

const KEPT_DELIVERIES: usize = 10;
pub(super) const COLUMNS: &str = "
    id, url, secret, events, project, format, created_at, seq, failures, retry_at, disabled,
    sender, lease_expires_at, deliveries";

impl Named for WebhookFormat {}

pub(super) struct Endpoint {
    pub(super) id: i64,
    pub(super) destination: Destination,
    pub(super) secret: String,
    events: Vec<EventKind>,
    pub(super) project: Option<String>,
    pub(super) format: WebhookFormat,
    created_at: Timestamp,
    pub(super) progress: Progress,
    /// The one sender that may call the endpoint, and until when.
    pub(super) lease: Option<(String, Timestamp)>,
    deliveries: Vec<Delivery>,
}

impl FromRow for Endpoint {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.take()?,
            destination: Destination::parse("url", &row.take::<String>()?)
                .map_err(Error::internal)?,
            secret: row.take()?,
            events: row.take_json()?,
            project: row.take()?,
            format: row.take()?,
            created_at: row.take()?,
            progress: Progress {
                seq: row.take()?,
                failures: row.take()?,
                retry_at: row.take()?,
                disabled: row.take()?,
            },
            lease: row.take::<Option<String>>()?.zip(row.take::<Option<Timestamp>>()?),
            deliveries: row.take_json()?,
        })
    }
}

impl Endpoint {
    pub(super) async fn load(tx: &mut Tx, id: i64, lock: RowLock) -> Result<Option<Self>> {
        let sql = format!("SELECT {COLUMNS} FROM webhooks WHERE id = ?1 {}", tx.locking(lock));
        tx.optional(&sql, &[&id]).await
    }

    /// Writes what sending changes. The row must have been locked since it was loaded.
    pub(super) async fn save(&self, tx: &mut Tx) -> Result<()> {
        let Progress { seq, failures, retry_at, disabled } = self.progress;
        let (sender, expiry) = self.lease.clone().unzip();
        let deliveries = json(&self.deliveries);
        tx.execute(
            "UPDATE webhooks SET seq = ?2, failures = ?3, retry_at = ?4, disabled = ?5,
                 sender = ?6, lease_expires_at = ?7, deliveries = ?8
             WHERE id = ?1",
            &[&self.id, &seq, &failures, &retry_at, &disabled, &sender, &expiry, &deliveries],
        )
        .await
        .map(drop)
    }

    pub(super) fn wants(&self, event: &Event) -> bool {
        !event.data.imported
            && (self.events.is_empty() || self.events.contains(&event.kind))
            && self.project.as_ref().is_none_or(|project| *project == event.project)
    }

    pub(super) fn is_held_by(&self, sender: &str) -> bool {
        self.lease.as_ref().is_some_and(|(holder, _)| holder == sender)
    }

    pub(super) fn is_ready_for(&self, sender: &str, now: Timestamp) -> bool {
        let is_free = self.lease.as_ref().is_none_or(|(_, expiry)| *expiry <= now);
        self.progress.is_due(now) && (is_free || self.is_held_by(sender))
    }

    pub(super) fn remember(&mut self, delivery: Delivery) {
        self.deliveries.insert(0, delivery);
        self.deliveries.truncate(KEPT_DELIVERIES);
    }

    pub(super) fn shown_to(mut self, role: Role) -> Webhook {
        if role < Role::Admin {
            self.deliveries.iter_mut().for_each(|delivery| delivery.response = None);
        }
        Webhook {
            id: self.id,
            url: self.destination.shown_to(role),
            events: self.events,
            project: self.project,
            format: self.format,
            status: self.progress.status(),
            retry_at: self.progress.retry_at,
            created_at: self.created_at,
            deliveries: self.deliveries,
            secret: None,
        }
    }
}
