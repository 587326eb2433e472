use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use indicatif::HumanBytes;
use profclaw_api::{
    ApiError, ErrorCode, archive,
    home::file_error,
    limits,
    operations::transfer::{ExportOptions, ExportTasks},
};
use serde::Serialize;
use tempfile::NamedTempFile;
use tokio::time::timeout;

use super::import::progress_bar;
use crate::{Context, output};

/// How long a download may bring nothing, once it has begun.
const SILENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The file to write or replace [default: standard output]
    file: Option<PathBuf>,
    /// Leave out the event log, which is most of an export. Notes and results stay
    #[arg(long)]
    no_events: bool,
}

#[derive(Serialize)]
struct Saved {
    file: String,
    bytes: u64,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<(), ApiError> {
        // Only the flag narrows an export: the folder that one stands in must not.
        let project = context.flags.project.clone();
        let options = ExportOptions { project, no_events: self.no_events };
        match self.file.filter(|file| file != Path::new("-")) {
            Some(file) => save(context, &options, &file).await,
            None if context.flags.json || io::stdout().is_terminal() => {
                let message = "Name a file to export to, or redirect the output without --json.";
                Err(ApiError::new(ErrorCode::InvalidInput, message))
            }
            None => {
                download(context, &options, &mut io::stdout(), Path::new("the output")).await?;
                Ok(())
            }
        }
    }
}

/// The file gets its name only once it is whole and on disk.
async fn save(context: &Context, options: &ExportOptions, file: &Path) -> Result<(), ApiError> {
    let unable = |error| file_error("write", file, error);
    if file.exists() && !file.is_file() {
        return Err(file_error("write", file, "it is not a regular file. Name one."));
    }
    let path = file.canonicalize().or_else(|_| std::path::absolute(file)).map_err(unable)?;
    let mut partial = NamedTempFile::new_in(path.parent().unwrap_or(&path)).map_err(unable)?;
    let bytes = download(context, options, partial.as_file_mut(), file).await?;
    partial.as_file().sync_all().map_err(unable)?;
    partial.persist(&path).map_err(|failure| unable(failure.error))?;
    let saved = Saved { file: file.display().to_string(), bytes };
    context
        .print(&saved, |page| page.line(format!("Saved {} ({}).", saved.file, HumanBytes(bytes))))
}

async fn download(
    context: &Context,
    options: &ExportOptions,
    sink: &mut impl Write,
    name: &Path,
) -> Result<u64, ApiError> {
    let client = context.client()?;
    let mut response = client.send(client.request_for::<ExportTasks>(&(), options)?).await?;
    if response.headers().get("content-type").is_none_or(|kind| kind != archive::MEDIA_TYPE) {
        let message = format!("{} did not send an export. Check PROFCLAW_API_URL.", client.url);
        return Err(ApiError::new(ErrorCode::Unreachable, message));
    }
    let bar = progress_bar(context, "Exporting", response.content_length().unwrap_or_default());
    let mut bytes = 0;
    loop {
        let Ok(Ok(chunk)) = timeout(SILENCE, response.chunk()).await else {
            let message = "The download broke off, so the export is not whole. Try again.";
            return Err(ApiError::new(ErrorCode::Unreachable, message));
        };
        let Some(chunk) = chunk else { break };
        match sink.write_all(&chunk) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            written => written.map_err(|error| file_error("write", name, error))?,
        }
        bytes += chunk.len() as u64;
        bar.set_position(bytes);
    }
    bar.finish_and_clear();
    if bytes > limits::IMPORT_BYTES as u64 {
        output::notice(&format!(
            "This export is over the {} MiB that one import takes. To restore it, export with \
             --no-events, or one --project at a time.",
            limits::IMPORT_BYTES >> 20
        ));
    }
    Ok(bytes)
}
