//! Starting a program in a scratch folder, and reading what it uses.

use std::{ffi::OsStr, fs, net::TcpListener, path::Path, process::Stdio};

use tempfile::TempDir;
use tokio::process::{Child, Command};

/// Under `target/`, since the system's temporary folder may be in memory, where a flush is free.
pub(crate) fn scratch() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// A command that sees none of the caller's settings.
pub(crate) fn command(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("HOME", folder).env("PROFCLAW_HOME", folder).current_dir(folder);
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn read_proc(process: &Child, file: &str) -> String {
    fs::read_to_string(format!("/proc/{}/{file}", process.id().unwrap())).unwrap()
}

fn status_mib(process: &Child, field: &str) -> f64 {
    let status = read_proc(process, "status");
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

pub(crate) fn resident_mib(process: &Child) -> f64 {
    status_mib(process, "VmRSS:")
}

pub(crate) fn peak_mib(process: &Child) -> f64 {
    status_mib(process, "VmHWM:")
}

/// Linux reports user and system time in hundredths of a second, as fields 14 and 15.
pub(crate) fn cpu_seconds(process: &Child) -> f64 {
    let stat = read_proc(process, "stat");
    let from_third = stat.rsplit_once(") ").unwrap().1.split(' ');
    from_third.skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}
