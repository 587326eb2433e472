use std::{
    fs,
    os::unix::fs::{MetadataExt, chown},
    process::Command,
};

use serde_json::json;

use super::cluster::{ADMIN_TOKEN, Cluster, replica_at};
use crate::support::{PROFCLAW, Sandbox, free_port};

/// Starts a server that must refuse to, and gives what it says.
async fn refusal(url: &str, admin_token: Option<&str>) -> String {
    let sandbox = Sandbox::new();
    let mut serve = sandbox.command(PROFCLAW);
    serve.arg("serve").env("PROFCLAW_DATABASE_URL", url);
    serve.envs(admin_token.map(|token| ("PROFCLAW_ADMIN_TOKEN", token)));
    let output = serve.output().await.unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{message}");
    message
}

#[tokio::test]
async fn a_missing_admin_token_or_database_is_named_and_the_password_is_not() {
    let place = format!("127.0.0.1:{}/queue", free_port());
    let url = format!("postgres://me:hunter2@{place}");
    for (token, cause) in [(None, "PROFCLAW_ADMIN_TOKEN"), (Some(ADMIN_TOKEN), &*place)] {
        let message = refusal(&url, token).await;
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}

#[tokio::test]
async fn a_placeholder_is_no_admin_token_and_a_connection_string_is_no_file_name() {
    let url = format!("postgres://me@127.0.0.1:{}/queue", free_port());
    let message = refusal(&url, Some("...")).await;
    assert!(message.contains("at least 12 characters"), "{message}");
    for keywords in ["host=127.0.0.1 password=hunter2", "User Id=me;Password=hunter2"] {
        let message = refusal(keywords, Some(ADMIN_TOKEN)).await;
        assert!(message.contains("postgres://") && !message.contains("hunter2"), "{message}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_start_together_migrate_once() {
    let cluster = Cluster::start();
    let gate = "SELECT pg_advisory_lock(hashtextextended('profclaw schema', 0))";
    let gate = cluster.session(gate).await;
    let opening = async {
        cluster.until_waiting_for_locks(4).await;
        drop(gate);
    };
    let (servers, ()) = tokio::join!(cluster.replicas::<4>(), opening);
    let url = reqwest::Url::parse(&cluster.url).unwrap();
    for server in &servers {
        server.create(json!({"title": "t"})).await;
        assert!(!server.log().contains(url.password().unwrap()));
    }
    assert_eq!(servers[0].get("/api/tasks").await.ok()["total"], 4);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_newer_schema_stops_running_servers_and_new_ones() {
    let cluster = Cluster::start();
    let [running] = cluster.replicas().await;
    cluster.session("UPDATE profclaw_schema SET version = 9999").await;
    running.post("/api/tasks", json!({"title": "t"})).await.refused(503, "unavailable");
    let message = refusal(&cluster.url, Some(ADMIN_TOKEN)).await;
    assert!(message.contains("a newer profClaw"), "{message}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_programs_tables_or_another_encoding_are_refused() {
    let cluster = Cluster::start();
    cluster.session("CREATE TABLE events (name TEXT)").await;
    let message = refusal(&cluster.url, Some(ADMIN_TOKEN)).await;
    assert!(message.contains("\"events\" already exists"), "{message}");

    cluster.session("CREATE DATABASE postgres_latin ENCODING 'LATIN1' TEMPLATE template0").await;
    let message = refusal(&format!("{}_latin", cluster.url), Some(ADMIN_TOKEN)).await;
    assert!(message.contains("LATIN1"), "{message}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and openssl"]
async fn tls_is_used_and_verified_as_the_url_asks() {
    let cluster = Cluster::start();
    let with = |query: &str| format!("{}?{query}", cluster.url);
    let message = refusal(&with("sslmode=require"), Some(ADMIN_TOKEN)).await;
    assert!(message.contains("TLS"), "{message}");

    let data = cluster.folder.join("data");
    let owner = fs::metadata(&data).unwrap().uid();
    for name in ["server", "stranger"] {
        let arguments = format!(
            "req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.crt \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
        );
        let made = Command::new("openssl").args(arguments.split(' ')).current_dir(&data).output();
        assert!(made.unwrap().status.success());
    }
    for file in ["server.key", "server.crt"] {
        chown(data.join(file), Some(owner), None).unwrap();
    }
    cluster.session("ALTER SYSTEM SET ssl = on").await;
    fs::write(data.join("pg_hba.conf"), "hostssl all all 127.0.0.1/32 scram-sha-256\n").unwrap();
    cluster.pg_ctl(&["restart"]).await;

    let trusting = |name| format!("sslmode=verify-full&sslrootcert={}/{name}.crt", data.display());
    for query in ["", "sslmode=require", &trusting("server")] {
        replica_at(&with(query)).await.create(json!({"title": "t"})).await;
    }
    for (url, cause) in [
        (with("sslmode=disable"), "no encryption"),
        (with("sslmode=verify-full"), "certificate"),
        (with(&trusting("stranger")), "certificate"),
        (with(&trusting("server")).replace("127.0.0.1", "localhost"), "not valid for name"),
    ] {
        let message = refusal(&url, Some(ADMIN_TOKEN)).await;
        assert!(message.contains(cause), "{message}");
    }
}
