//! The tool that Claude Code's hooks call. It is not listed, so it costs the model nothing.

use serde::{Deserialize, Serialize};

pub const TOOL: &str = "record_hook";

/// The event that follows each tool call.
pub const AFTER_TOOL: &str = "PostToolUse";
/// The events that begin or end a turn of the conversation.
pub const TURN_EDGES: [&str; 2] = ["UserPromptSubmit", "Stop"];
/// The event that names a subagent's transcript.
pub const AFTER_SUBAGENT: &str = "SubagentStop";

/// The tool's arguments. Claude Code fills in an empty text for what an event lacks.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct HookReport {
    pub event: String,
    pub transcript: String,
    pub subagent_transcript: String,
    pub tool: String,
    pub file: String,
    pub notebook: String,
    /// `create` for a new file.
    pub change: String,
}

impl HookReport {
    /// The `input` of the hook. It names paths and nothing that a file or a prompt holds.
    pub fn template() -> Self {
        Self {
            event: "${hook_event_name}".into(),
            transcript: "${transcript_path}".into(),
            subagent_transcript: "${agent_transcript_path}".into(),
            tool: "${tool_name}".into(),
            file: "${tool_input.file_path}".into(),
            notebook: "${tool_input.notebook_path}".into(),
            change: "${tool_response.type}".into(),
        }
    }
}
