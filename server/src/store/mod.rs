//! Transactions, locks and wake-ups. No rules live here.

mod identities;
mod job;
mod libsql;
mod postgres;
mod tx;
mod value;

use std::{path::Path, sync::Arc, time::Instant};

pub(crate) use job::Work;
pub(crate) use postgres::is_postgres_url;
use profclaw_api::{ApiError, ErrorCode};
pub(crate) use tx::{RowLock, Tx};
pub(crate) use value::{FromRow, FromValue, Json, Named, Params, Row, ToValue, Value, json, name};

use crate::{
    error::{Error, Result},
    metrics::METRICS,
    wakeups::Wakeups,
};

pub(crate) struct Store(Engine);

enum Engine {
    Libsql(libsql::Engine),
    Postgres(postgres::Engine),
}

impl Store {
    /// Opens and migrates a database. `address` tells a second server where this one listens.
    /// The error is a sentence for the person who started the server.
    pub(crate) async fn open(
        database: &str,
        address: &str,
        wakeups: Arc<Wakeups>,
    ) -> Result<Self, String> {
        if is_postgres_url(database) {
            return postgres::Engine::open(database, wakeups).await.map(Engine::Postgres).map(Self);
        }
        let path = libsql::path_of(database)?;
        libsql::Engine::open(Path::new(&path), address, wakeups).map(Engine::Libsql).map(Self)
    }

    /// Runs `work` and commits it, or rolls it back if it fails. The answer comes after the flush.
    pub(crate) async fn write<I: ?Sized + Send + Sync + 'static, T: Send + 'static>(
        &self,
        input: Arc<I>,
        work: impl Work<I, T>,
    ) -> Result<T> {
        let started = Instant::now();
        let (job, answer) = job::new(input, work);
        match &self.0 {
            Engine::Libsql(engine) => engine.write(job)?,
            Engine::Postgres(engine) => engine.write(job)?,
        }
        let outcome = answer.await.map_err(|_| Error::shutting_down())?;
        outcome.inspect(|_| METRICS.committed(started.elapsed()))
    }

    /// Runs `work` on one snapshot of what has been committed.
    pub(crate) async fn read<I: ?Sized + Send + Sync + 'static, T: Send + 'static>(
        &self,
        input: Arc<I>,
        work: impl Work<I, T>,
    ) -> Result<T> {
        let (job, answer) = job::new(input, work);
        match &self.0 {
            Engine::Libsql(engine) => engine.read(job)?,
            Engine::Postgres(engine) => engine.read(job)?,
        }
        answer.await.map_err(|_| Error::shutting_down())?
    }

    /// A consistent copy of the whole database.
    pub(crate) async fn backup(&self) -> Result<std::fs::File> {
        match &self.0 {
            Engine::Libsql(engine) => engine.backup().await,
            Engine::Postgres(_) => {
                let message =
                    "This server keeps its data in PostgreSQL. Back that up with pg_dump.";
                Err(ApiError::new(ErrorCode::InvalidState, message).into())
            }
        }
    }

    /// Finishes the work already accepted, and lets go of the database.
    pub(crate) async fn close(&self) {
        match &self.0 {
            Engine::Libsql(engine) => engine.close().await,
            Engine::Postgres(engine) => engine.close().await,
        }
    }
}
