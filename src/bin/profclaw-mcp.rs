fn main() -> std::process::ExitCode {
    profclaw_mcp_bridge::main()
}
