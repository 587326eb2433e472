use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use indicatif::HumanBytes;
use profclaw_api::{
    ApiError, Empty, ErrorCode, client::Client, home::file_error, operations::upkeep::GetBackup,
};
use serde::Serialize;
use tempfile::NamedTempFile;
use tokio::time::timeout;

use crate::Context;

/// How long a download may bring nothing, once it has begun.
const SILENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// Where to save the copy. It must not exist yet
    file: PathBuf,
}

#[derive(Serialize)]
struct Saved {
    file: String,
    bytes: u64,
}

impl Args {
    /// The file gets its name only once it is whole and on disk.
    pub(super) async fn run(self, context: &Context) -> Result<(), ApiError> {
        let unable = |error| file_error("write", &self.file, error);
        if self.file.exists() {
            return Err(file_error("write", &self.file, "it exists already. Choose a new name."));
        }
        let path = std::path::absolute(&self.file).map_err(unable)?;
        let folder = path.parent().unwrap_or(&path);
        let mut partial = NamedTempFile::new_in(folder).map_err(unable)?;
        let client = context.admin_client()?;
        let bytes = tokio::select! {
            bytes = download(&client, partial.as_file_mut(), &self.file) => bytes?,
            // Returning removes the partial file, which dying of the signal would not.
            Ok(()) = tokio::signal::ctrl_c() => {
                return Err(file_error("write", &self.file, "the backup was interrupted."));
            }
        };
        partial.as_file().sync_all().map_err(unable)?;
        partial.persist_noclobber(&path).map_err(|failure| unable(failure.error))?;
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(unable)?;

        let saved = Saved { file: self.file.display().to_string(), bytes };
        context.print(&saved, |page| {
            page.line(format!("Saved {} ({}).", saved.file, HumanBytes(bytes)));
        })
    }
}

async fn download(client: &Client, file: &mut File, name: &Path) -> Result<u64, ApiError> {
    let mut response = client.send(client.request_for::<GetBackup>(&(), &Empty {})?).await?;
    if response.headers().get("content-type").is_none_or(|kind| kind != GetBackup::MEDIA_TYPE) {
        let message = format!("{} did not send a database. Check PROFCLAW_API_URL.", client.url);
        return Err(ApiError::new(ErrorCode::Unreachable, message));
    }
    let mut bytes = 0;
    loop {
        match timeout(SILENCE, response.chunk()).await {
            Ok(Ok(None)) => return Ok(bytes),
            Ok(Ok(Some(chunk))) => {
                file.write_all(&chunk).map_err(|error| file_error("write", name, error))?;
                bytes += chunk.len() as u64;
            }
            Ok(Err(_)) | Err(_) => {
                let message = "The download broke off, so nothing was saved. Try again.";
                return Err(ApiError::new(ErrorCode::Unreachable, message));
            }
        }
    }
}
