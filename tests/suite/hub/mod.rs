//! Connected bridges, MCP servers and plugins.

mod clients;
