//! Connected bridges. They are kept in the database, so that every replica sees them all.

use profclaw_api::{
    Empty, Timestamp,
    operations::clients::{
        CheckIn, CheckOut, ClientList, ConnectedClient, CurrentTask, ListClients, SILENCE_SECONDS,
    },
    task::DEFAULT_PROJECT,
};

use crate::{
    call::Call,
    error::Result,
    store::{FromRow, Row, Tx, json},
};

impl FromRow for ConnectedClient {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, title, started_at): (Option<_>, Option<_>, _) =
            (row.take()?, row.take()?, row.take()?);
        Ok(Self {
            current_task: id.zip(title).map(|(id, title)| CurrentTask { id, title, started_at }),
            session_id: row.take()?,
            agent: row.take()?,
            project: row.take()?,
            folder: row.take()?,
            token_usage: row.take_json()?,
            connected_at: row.take()?,
            last_seen_at: row.take()?,
        })
    }
}

pub(crate) async fn check_in(tx: &mut Tx, call: &Call<CheckIn>) -> Result<Empty> {
    let (said, now, cutoff) = (&call.input, tx.now(), cutoff(tx));
    let project = call.caller.project.as_deref().or(said.project.as_deref());
    tx.execute("DELETE FROM mcp_clients WHERE last_seen_at < ?1", &[&cutoff]).await?;
    tx.execute(
        "INSERT INTO mcp_clients (credential, session_id, agent, project, folder, task_id,
                                  token_usage, connected_at, last_seen_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8)
         ON CONFLICT (credential, session_id) DO UPDATE
         SET agent = excluded.agent, project = excluded.project, folder = excluded.folder,
             task_id = excluded.task_id, token_usage = excluded.token_usage,
             last_seen_at = excluded.last_seen_at",
        &[
            &call.caller.credential.to_string(),
            &said.session_id,
            &said.agent,
            &project.unwrap_or(DEFAULT_PROJECT),
            &said.folder,
            &said.current_task,
            &json(&said.token_usage),
            &now,
        ],
    )
    .await?;
    Ok(Empty {})
}

pub(crate) async fn check_out(tx: &mut Tx, call: &Call<CheckOut>) -> Result<Empty> {
    let sql = "DELETE FROM mcp_clients WHERE credential = ?1 AND session_id = ?2";
    tx.execute(sql, &[&call.caller.credential.to_string(), &call.target]).await?;
    Ok(Empty {})
}

/// A bridge's word for its task counts only while that task runs, and the caller may see it.
pub(crate) async fn list(tx: &mut Tx, call: &Call<ListClients>) -> Result<ClientList> {
    let sql = "SELECT t.id, b.title, t.started_at, c.session_id, c.agent, c.project, c.folder,
                      c.token_usage, c.connected_at, c.last_seen_at
               FROM mcp_clients c
               LEFT JOIN tasks t ON t.id = c.task_id AND t.status = 'in_progress'
                                AND t.project = coalesce(?3, t.project)
               LEFT JOIN task_briefs b ON b.task_id = t.id
               WHERE c.last_seen_at >= ?1 AND c.project = coalesce(?2, c.project)
               ORDER BY c.connected_at, c.session_id LIMIT 1000";
    let (cutoff, project) = (cutoff(tx), call.caller.project_filter(call.input.project.as_deref()));
    Ok(ClientList { clients: tx.all(sql, &[&cutoff, &project, &call.caller.project]).await? })
}

/// A bridge last seen before this is gone.
fn cutoff(tx: &Tx) -> Timestamp {
    tx.now().plus_millis(-1000 * i64::from(SILENCE_SECONDS))
}
