//! The network between a server and its database, which a test can silence or cut.

use std::{
    collections::VecDeque,
    io,
    sync::{Arc, Mutex},
};

use reqwest::Url;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};

/// For each cut to come, how many of the server's packets pass before it.
#[derive(Clone, Default)]
struct Cuts(Arc<Mutex<VecDeque<u32>>>);

impl Cuts {
    fn spare_packet(&self) -> bool {
        let mut cuts = self.0.lock().unwrap();
        match cuts.front_mut() {
            Some(packets @ 1..) => {
                *packets -= 1;
                true
            }
            _ => cuts.pop_front().is_none(),
        }
    }
}

pub(super) struct Relay {
    pub(super) url: String,
    is_silent: watch::Sender<bool>,
    cuts: Cuts,
}

impl Relay {
    pub(super) async fn start(database: &str) -> Self {
        let mut url = Url::parse(database).unwrap();
        let port = url.port().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let relay =
            Self { url: url.into(), is_silent: watch::Sender::new(false), cuts: Cuts::default() };
        let (is_silent, cuts) = (relay.is_silent.subscribe(), relay.cuts.clone());
        tokio::spawn(async move {
            while let Ok((server, _)) = listener.accept().await {
                tokio::spawn(forward(server, port, is_silent.clone(), cuts.clone()));
            }
        });
        relay
    }

    /// While it is silent, connections stay up and nothing passes.
    pub(super) fn set_silent(&self, is_silent: bool) {
        self.is_silent.send_replace(is_silent);
    }

    /// Lets each number of packets through in turn, and ends the connection that sends the next.
    /// The database still acts on that one, but its answer is lost.
    pub(super) fn cut_after(&self, packets: impl IntoIterator<Item = u32>) {
        self.cuts.0.lock().unwrap().extend(packets);
    }

    pub(super) fn has_cuts_left(&self) -> bool {
        !self.cuts.0.lock().unwrap().is_empty()
    }
}

async fn forward(
    mut server: TcpStream,
    port: u16,
    mut is_silent: watch::Receiver<bool>,
    cuts: Cuts,
) -> io::Result<()> {
    let mut database = TcpStream::connect(("127.0.0.1", port)).await?;
    loop {
        let (mut request, mut answer) = (Vec::with_capacity(8192), Vec::with_capacity(8192));
        let length = tokio::select! {
            length = server.read_buf(&mut request) => length?,
            length = database.read_buf(&mut answer) => length?,
        };
        _ = is_silent.wait_for(|is_silent| !is_silent).await;
        if length == 0 {
            return Ok(());
        }
        database.write_all(&request).await?;
        if !request.is_empty() && !cuts.spare_packet() {
            drop(server);
            database.shutdown().await?;
            return tokio::io::copy(&mut database, &mut tokio::io::sink()).await.map(drop);
        }
        server.write_all(&answer).await?;
    }
}
