use std::collections::HashMap;

use super::Rest;

impl Rest {
    /// Each sample, by its name and labels without `profclaw_`.
    pub(crate) async fn metrics(&self) -> HashMap<String, f64> {
        let response = self.request("GET", "/metrics").send().await.unwrap();
        assert!(response.headers()["content-type"].to_str().unwrap().contains("openmetrics-text"));
        let page = response.text().await.unwrap();
        assert!(page.ends_with("# EOF\n"), "{page}");
        let sample = |line: &str| {
            let (name, value) = line.strip_prefix("profclaw_").unwrap().rsplit_once(' ').unwrap();
            (name.to_owned(), value.parse().unwrap())
        };
        page.lines().filter(|line| !line.starts_with('#')).map(sample).collect()
    }
}
