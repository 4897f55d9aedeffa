//! A TCP proxy on loopback that drops, delays or swallows traffic.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use parking_lot::Mutex;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    Pass,
    /// Closes every connection, old or new.
    Drop,
    /// Holds each read back for up to this long.
    Delay(Duration),
    /// A connection that sends anything goes silent for good, and neither end learns of it.
    Swallow,
    /// Closes connections in place of a reply: often a commit's, and now and then any other.
    DropReplies,
    /// The next commit lands, and its connection then goes silent for good.
    SwallowCommitReply,
}

#[derive(Default)]
struct State {
    mode: Mode,
    /// `None` while nothing of ours listens there.
    target: Option<u16>,
    open: CancellationToken,
    connections: u32,
    lost_commit_replies: u32,
}

pub struct Proxy {
    pub port: u16,
    state: Arc<Mutex<State>>,
    _accepting: AbortOnDropHandle<()>,
}

impl Proxy {
    pub async fn start(target: u16, mut random: Rng) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let port = listener.local_addr()?.port();
        let state = Arc::new(Mutex::new(State { target: Some(target), ..State::default() }));
        let shared = state.clone();
        let accepting = tokio::spawn(async move {
            loop {
                let Ok((client, _)) = listener.accept().await else { continue };
                let open = shared.lock().open.clone();
                tokio::spawn(open.run_until_cancelled_owned(relay(client, shared.clone(), random.fork())));
            }
        });
        Ok(Self { port, state, _accepting: AbortOnDropHandle::new(accepting) })
    }

    pub fn set(&self, mode: Mode) {
        let mut state = self.state.lock();
        state.mode = mode;
        if mode == Mode::Drop {
            std::mem::take(&mut state.open).cancel();
        }
    }

    pub fn lead_to(&self, target: Option<u16>) {
        self.state.lock().target = target;
    }

    pub fn connections(&self) -> u32 {
        self.state.lock().connections
    }

    pub fn lost_commit_replies(&self) -> u32 {
        self.state.lock().lost_commit_replies
    }
}

async fn relay(mut client: TcpStream, state: Arc<Mutex<State>>, mut random: Rng) -> io::Result<()> {
    let (mode, target) = {
        let mut state = state.lock();
        state.connections += 1;
        (state.mode, state.target)
    };
    // A dropped connection must not reach the server, which would start a process for it.
    let Some(target) = target.filter(|_| mode != Mode::Drop) else { return Ok(()) };
    let mut server = TcpStream::connect(("127.0.0.1", target)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut request, mut reply) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        let (is_reply, bytes) = tokio::select! {
            read = client.read(&mut request) => (false, &request[..read?]),
            read = server.read(&mut reply) => (true, &reply[..read?]),
        };
        // The server sends this tag once the commit is durable.
        let confirms_commit = is_reply && bytes.windows(7).any(|tag| tag == b"COMMIT\0");
        let mode = state.lock().mode;
        match mode {
            Mode::Swallow => break,
            _ if bytes.is_empty() => return Ok(()),
            Mode::Drop => return Ok(()),
            Mode::Delay(most) => tokio::time::sleep(most.mul_f64(random.f64().powi(3))).await,
            Mode::DropReplies if is_reply && random.u8(..if confirms_commit { 5 } else { 50 }) == 0 => {
                state.lock().lost_commit_replies += u32::from(confirms_commit);
                return Ok(());
            }
            Mode::SwallowCommitReply if confirms_commit => {
                let mut state = state.lock();
                state.mode = Mode::Pass;
                state.lost_commit_replies += 1;
                break;
            }
            _ => {}
        }
        if is_reply { &mut client } else { &mut server }.write_all(bytes).await?;
    }
    let _ = tokio::join!(discard(&mut client), discard(&mut server));
    Ok(())
}

async fn discard(stream: &mut TcpStream) -> io::Result<u64> {
    io::copy(stream, &mut io::sink()).await
}
