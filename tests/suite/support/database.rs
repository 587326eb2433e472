use reqwest::Url;
use tokio_postgres::{Client, NoTls};

/// The URL of a scratch cluster. If it is set, servers use that instead of libSQL.
pub(super) fn suite_cluster() -> Option<String> {
    std::env::var("PROFCLAW_TEST_POSTGRES").ok()
}

pub(crate) async fn connect_to_postgres(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

/// An empty PostgreSQL database, which lasts as long as this value.
pub(super) struct Database {
    cluster: String,
    name: String,
}

impl Database {
    pub(super) fn create(cluster: &str) -> Self {
        let name = format!("test_{:x}", fastrand::u64(..));
        let database = Self { cluster: cluster.to_owned(), name };
        database.administer(&format!("CREATE DATABASE {}", database.name)).unwrap();
        database
    }

    pub(super) fn url(&self) -> String {
        let mut url = Url::parse(&self.cluster).unwrap();
        url.set_path(&self.name);
        url.into()
    }

    /// Uses a thread of its own, because a drop cannot await.
    fn administer(&self, sql: &str) -> std::thread::Result<()> {
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                connect_to_postgres(&self.cluster).await.batch_execute(sql).await.unwrap();
            });
        };
        std::thread::scope(|scope| scope.spawn(run).join())
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        _ = self.administer(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}
