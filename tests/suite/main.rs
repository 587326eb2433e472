//! Black-box tests of the real binaries, built as one program so that it links once.

mod server;
mod support;
