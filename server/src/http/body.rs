//! Reading a request's body within limits of size, time and total memory.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use profclaw_api::{ApiError, ErrorCode, limits};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::error::{Error, Result};

/// Room for one import beside ordinary requests.
const BYTES_IN_FLIGHT: usize = limits::IMPORT_BYTES + (32 << 20);
/// A sender has this long, and a second more for each `SLOWEST_BYTES_PER_SECOND` that it sends.
const GRACE: Duration = Duration::from_secs(20);
const SLOWEST_BYTES_PER_SECOND: usize = 64 << 10;

/// Bounds the bytes of all the requests being served, so that overload is a 503 and not growth.
pub(crate) struct BodyBudget(Semaphore);

impl Default for BodyBudget {
    fn default() -> Self {
        Self(Semaphore::new(BYTES_IN_FLIGHT))
    }
}

impl BodyBudget {
    /// The body, and its share of the budget. Keep the share until the request is answered.
    pub(crate) async fn read(
        &self,
        body: Body,
        limit: usize,
    ) -> Result<(Vec<u8>, SemaphorePermit<'_>)> {
        if body.size_hint().lower() > limit as u64 {
            return Err(limits::body_too_large(limit).into());
        }
        let reserve =
            |bytes: usize| self.0.try_acquire_many(bytes as u32).map_err(|_| Error::overloaded());
        let (mut bytes, mut share) = (Vec::new(), reserve(0)?);
        let started = tokio::time::Instant::now();
        let mut chunks = body.into_data_stream();
        loop {
            let earned = Duration::from_secs((bytes.len() / SLOWEST_BYTES_PER_SECOND) as u64);
            let chunk = match tokio::time::timeout_at(started + GRACE + earned, chunks.next()).await
            {
                Ok(None) => return Ok((bytes, share)),
                Ok(Some(Ok(chunk))) => chunk,
                Ok(Some(Err(_))) | Err(_) => {
                    let message = "The request body broke off or came too slowly. Send it again.";
                    return Err(ApiError::new(ErrorCode::InvalidInput, message).into());
                }
            };
            if bytes.len() + chunk.len() > limit {
                return Err(limits::body_too_large(limit).into());
            }
            share.merge(reserve(chunk.len())?);
            bytes.extend_from_slice(&chunk);
        }
    }
}
