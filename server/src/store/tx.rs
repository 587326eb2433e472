use profclaw_api::Timestamp;

use super::{FromRow, FromValue, Params, Row, libsql};
use crate::{
    error::{Error, Result},
    wakeups::Signal,
};

/// An open transaction, which also gives the time.
///
/// SQL is written once for both engines, with `?1`-style parameters.
pub(crate) struct Tx {
    pub(super) connection: Connection,
    pub(super) now: Timestamp,
    pub(super) signals: Vec<Signal>,
}

pub(super) enum Connection {
    Libsql(libsql::Connection),
}

/// How a `SELECT` treats a row that another transaction is changing.
#[derive(Debug, Clone, Copy)]
pub(crate) enum RowLock {
    /// Reads the row as last committed.
    None,
    /// Waits for the row, and keeps others from changing it until the commit.
    Wait,
    /// Like `Wait`, but passes over a row instead of waiting for it.
    Skip,
}

impl Tx {
    pub(super) fn new(connection: Connection) -> Self {
        Self { connection, now: Timestamp::now(), signals: Vec::new() }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.now
    }

    /// Wakes whoever waits for this, once the transaction has committed.
    pub(crate) fn signal(&mut self, signal: Signal) {
        if self.signals.last() != Some(&signal) {
            self.signals.push(signal);
        }
    }

    /// The clause that ends a `SELECT` to lock its rows of the table called `t`.
    /// libSQL has one writer, and so needs no locks.
    pub(crate) fn locking(&self, _lock: RowLock) -> &'static str {
        match self.connection {
            Connection::Libsql(_) => "",
        }
    }

    /// Keeps every other transaction from taking the same name until the commit.
    pub(crate) async fn lock_name(&mut self, _name: &[&str]) -> Result<()> {
        match self.connection {
            Connection::Libsql(_) => Ok(()),
        }
    }

    /// Runs a statement that returns no rows, and says how many it changed.
    pub(crate) async fn execute(&mut self, sql: &str, params: Params<'_>) -> Result<u64> {
        match &mut self.connection {
            Connection::Libsql(connection) => connection.execute(sql, params),
        }
    }

    async fn rows(&mut self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        match &mut self.connection {
            Connection::Libsql(connection) => connection.rows(sql, params),
        }
    }

    pub(crate) async fn all<R: FromRow>(
        &mut self,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<R>> {
        self.rows(sql, params).await?.iter_mut().map(R::from_row).collect()
    }

    pub(crate) async fn optional<R: FromRow>(
        &mut self,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Option<R>> {
        self.rows(sql, params).await?.first_mut().map(R::from_row).transpose()
    }

    pub(crate) async fn one<R: FromRow>(&mut self, sql: &str, params: Params<'_>) -> Result<R> {
        let row = self.optional(sql, params).await?;
        row.ok_or_else(|| Error::internal(format!("no row came from {sql}")))
    }

    /// The first column of every row.
    pub(crate) async fn column<T: FromValue>(
        &mut self,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<T>> {
        self.rows(sql, params).await?.iter_mut().map(Row::take).collect()
    }

    /// The first column of the only row.
    pub(crate) async fn value<T: FromValue>(&mut self, sql: &str, params: Params<'_>) -> Result<T> {
        self.one(sql, params).await.map(|(value,)| value)
    }
}
