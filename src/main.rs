//! `profclaw`: the server, and the command line that talks to it.

fn main() {}
