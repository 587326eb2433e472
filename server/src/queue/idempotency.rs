//! `Idempotency-Key`: a repeated request gets its first answer. The answer is stored in the
//! transaction that earned it, so errors are never remembered.

use std::sync::Arc;

use profclaw_api::{ApiError, ErrorCode, Operation, Target, Timestamp};

use crate::{
    access::tokens::hash,
    app::App,
    call::Call,
    error::{Error, Result},
    store::{Tx, Work, json},
};

const KEPT_MILLIS: i64 = 24 * 60 * 60 * 1000;

/// Runs a write under the call's key, if it has one.
pub(crate) async fn write<O: Operation>(
    app: &App,
    call: Arc<Call<O>>,
    work: impl Work<Call<O>, O::Output>,
) -> Result<O::Output> {
    if call.key.is_none() {
        return app.store.write(call, work).await;
    }
    app.store.write(Arc::new((call, work)), at_most_once).await
}

async fn at_most_once<O: Operation, W: Work<Call<O>, O::Output>>(
    tx: &mut Tx,
    (call, work): &(Arc<Call<O>>, W),
) -> Result<O::Output> {
    if let Some(first) = recall(tx, call).await? {
        return Ok(first);
    }
    let output = work.start(tx, call).await?;
    remember(tx, call, &output).await?;
    Ok(output)
}

pub(super) async fn recall<O: Operation>(tx: &mut Tx, call: &Call<O>) -> Result<Option<O::Output>> {
    let Some(key) = &call.key else { return Ok(None) };
    let (credential, oldest) = (call.caller.credential.to_string(), oldest_kept(tx));
    tx.lock_name(&["idempotency", &credential, key]).await?;
    let sql = "SELECT fingerprint, reply FROM idempotency_keys
               WHERE credential = ?1 AND key = ?2 AND created_at >= ?3";
    match tx.optional::<(String, String)>(sql, &[&credential, key, &oldest]).await? {
        // Read only now, since another route's reply has another shape.
        Some((first, reply)) if first == fingerprint(call)? => {
            serde_json::from_str(&reply).map(Some).map_err(Error::internal)
        }
        Some(_) => {
            let message = "This Idempotency-Key was used for a different request. Use a new key.";
            let error = ApiError::new(ErrorCode::IdempotencyConflict, message);
            Err(error.at_field("Idempotency-Key").into())
        }
        None => Ok(None),
    }
}

pub(super) async fn remember<O: Operation>(
    tx: &mut Tx,
    call: &Call<O>,
    reply: &O::Output,
) -> Result<()> {
    let Some(key) = &call.key else { return Ok(()) };
    let (credential, now) = (call.caller.credential.to_string(), tx.now());
    tx.send(
        "INSERT INTO idempotency_keys (credential, key, fingerprint, created_at, reply)
         VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT (credential, key) DO UPDATE SET fingerprint = ?3, created_at = ?4, reply = ?5",
        &[&credential, key, &fingerprint(call)?, &now, &json(reply)],
    )
    .await
}

/// Removes some expired keys, and says whether there may be more.
pub(super) async fn forget_old(tx: &mut Tx, (): &()) -> Result<bool> {
    let sql = "DELETE FROM idempotency_keys WHERE (credential, key) IN (
                   SELECT credential, key FROM idempotency_keys WHERE created_at < ?1 LIMIT 500)";
    let oldest = oldest_kept(tx);
    Ok(tx.execute(sql, &[&oldest]).await? > 0)
}

fn oldest_kept(tx: &Tx) -> Timestamp {
    tx.now().plus_millis(-KEPT_MILLIS)
}

fn fingerprint<O: Operation>(call: &Call<O>) -> Result<String> {
    let request = (O::ROUTE.name, call.target.to_segment(), &call.input);
    Ok(hash(&serde_json::to_string(&request).map_err(Error::internal)?))
}
