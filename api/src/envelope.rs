use serde::Serialize;

use crate::{ApiError, ErrorCode, ErrorDetails};

/// How MCP tools and `--json` commands report an outcome.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Envelope<T> {
    Success {
        success: bool,
        data: T,
    },
    Failure {
        success: bool,
        error: String,
        code: ErrorCode,
        #[serde(skip_serializing_if = "Option::is_none")]
        details: Option<Box<ErrorDetails>>,
    },
}

impl<T> From<Result<T, ApiError>> for Envelope<T> {
    fn from(outcome: Result<T, ApiError>) -> Self {
        match outcome {
            Ok(data) => Self::Success { success: true, data },
            Err(ApiError { error, code, details }) => Self::Failure {
                success: false,
                error,
                code,
                details: (*details != ErrorDetails::default()).then_some(details),
            },
        }
    }
}
