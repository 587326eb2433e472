use crate::support::Server;

const COMMITTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi.yaml");

#[tokio::test]
async fn the_committed_document_is_the_one_that_the_code_makes() {
    let server = Server::start().await;
    let served = server.request("GET", "/openapi.yaml").send().await.unwrap().text().await.unwrap();
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(COMMITTED, &served).unwrap();
    }
    let is_current = std::fs::read_to_string(COMMITTED).unwrap().lines().eq(served.lines());
    assert!(is_current, "openapi.yaml is out of date. Run: UPDATE_OPENAPI=1 cargo test openapi");
}
