//! `backroom serve`.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::response::Redirect;
use axum::routing::get;
use backroom::Site;
use backroom_app::paths;
use backroom_engine::{Node, NodeBuilder, read_rules};
use backroom_listeners::Listeners;
use backroom_model::operations::{ApplyMode, ApplyRules, Operation};
use backroom_model::{QueueProcessorRule, Rules};
use clap::Args;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::client::{Client, Location};
use super::output::say;
use crate::demo::Demo;

#[derive(Args)]
pub struct Options {
    /// The address of the console and the API [default: 127.0.0.1:3000]
    #[arg(long, env = "BACKROOM_LISTEN", value_name = "ADDRESS")]
    listen: Option<String>,
    /// Serve everything under this path, such as /ops/jobs
    #[arg(long, env = "BACKROOM_BASE_PATH", value_name = "PATH", value_parser = Site::parse_base_path)]
    base_path: Option<String>,
    /// Run the rules of this type. May be repeated. A WebUser node only serves the console and the API
    #[arg(long = "node-type", value_name = "TYPE", default_value = QueueProcessorRule::DEFAULT_NODE_TYPE)]
    node_types: Vec<String>,
    /// What listings and `stop --node` call this node [default: HOST:PID]
    #[arg(long, env = "BACKROOM_NODE_NAME", value_name = "NAME")]
    node_name: Option<String>,
    /// Apply this rules file at start-up. May be repeated
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// Also run this built-in application
    #[arg(long, value_name = "NAME", value_parser = ["kyc"])]
    app: Option<String>,
    /// Where the KYC application sends the metadata of documents
    #[arg(long, env = "BACKROOM_KYC_DMS_URL", value_name = "URL")]
    kyc_dms_url: Option<String>,
    /// Let file listeners use this folder and those inside it, as well as those that --rules name. May be repeated
    #[arg(long = "allow-folder", env = "BACKROOM_ALLOW_FOLDER", value_name = "FOLDER")]
    allowed_folders: Vec<PathBuf>,
    /// How long running items get to finish after SIGTERM [default: 25s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    grace: Option<Duration>,
    /// How long this node may be silent before others take its work [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    lease: Option<Duration>,
    /// How many activities may be in a transaction at once [default: 20]
    #[arg(long, value_name = "NUMBER")]
    activity_connections: Option<u32>,
}

pub async fn run(options: Options, location: &Location, is_demo: bool) -> Result<()> {
    // What can be wrong with the arguments is found before anything is changed.
    let mut rules = read_rules(&options.rules)?;
    let commands = rules.take_commands();
    let mut listeners = options
        .allowed_folders
        .iter()
        .fold(Listeners::default().allow_folders_of(&rules), Listeners::allow_folder);
    let listener = bind(options.listen.as_deref()).await?;
    let mut client = Client::open(location).await?;
    client.database().migrate().await?;

    let mut node = node(&options, &client).commands(commands);
    let (mut demo, mut applications) = (None, Vec::new());
    if is_demo || options.app.is_some() {
        backroom_kyc::migrate(client.database()).await?;
        (client.admin, node) = (backroom_kyc::register(client.admin), backroom_kyc::add_to(node));
        let mut console = backroom_kyc::console();
        if is_demo {
            let prepared = Demo::prepare(&client.admin, &client.actor).await?;
            listeners = listeners.allow_folder(&prepared.inbox);
            (demo, console.outline.tour) = (Some(prepared), crate::demo::tour());
        } else {
            apply(&client, backroom_kyc::rules(options.kyc_dms_url.as_deref())?).await?;
        }
        applications.push(console);
    }
    // These may name the application's rules.
    apply(&client, rules).await?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let node = backroom_cases::add_to(listeners.add_to(node)).start().await?;

    let (shutdown, base_path) = (CancellationToken::new(), options.base_path.unwrap_or_default());
    let url = format!("http://{}{base_path}", reachable(listener.local_addr()?));
    let home = (!base_path.is_empty()).then(|| Redirect::to(&base_path));
    let is_ready = Box::new(node.readiness());
    let router = backroom::router(Site {
        admin: client.admin.clone(),
        base_path,
        is_ready,
        shutdown: shutdown.clone(),
        applications,
    });
    let router = home.into_iter().fold(router.await?, |router, home| router.route("/", get(home)));
    let serving = axum::serve(listener, router).with_graceful_shutdown(shutdown.clone().cancelled_owned());
    let serving = tokio::spawn(serving.into_future());

    say(format!("Backroom is running at {url}{}", paths::QUEUE_PROCESSORS))?;
    if let Some(demo) = demo {
        say(demo.instructions(&url)?)?;
        tokio::spawn(shutdown.clone().run_until_cancelled_owned(demo.run()));
    }
    if let Some(invitation) = client.admin.invite_first_administrator().await? {
        say(format!(
            "\nOpen this one-time link to create the first administrator:\n\n  {url}{}\n",
            paths::setup(&invitation)
        ))?;
    }

    let mut signalled = async || tokio::select! { _ = terminate.recv() => (), _ = interrupt.recv() => () };
    signalled().await;
    tracing::info!("stopping: running items may finish. A second signal stops at once");
    shutdown.cancel();
    let stopping =
        async { tokio::join!(node.shutdown(), tokio::time::timeout(Duration::from_secs(10), serving)) };
    tokio::select! {
        _ = stopping => Ok(()),
        () = signalled() => Err(anyhow!("stopped at once, so running items start again when the lease runs out")),
    }
}

async fn bind(address: Option<&str>) -> Result<TcpListener> {
    let usual = Site::leptos_options()?.site_addr.to_string();
    let address = address.unwrap_or(&usual);
    TcpListener::bind(address).await.map_err(|cause| match cause.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("{address} is already in use: stop the program that has it, or choose another with --listen HOST:PORT")
        }
        _ => anyhow!("cannot listen on {address}: {cause}. Give --listen an address such as {usual}."),
    })
}

async fn apply(client: &Client, rules: Rules) -> Result<()> {
    if rules != Rules::default() {
        let request = ApplyRules { rules, mode: ApplyMode::StartUp };
        let changes = client.admin.call(&client.actor, &request).await?;
        request.summary(&changes).lines().for_each(|line| tracing::info!("{line}"));
    }
    Ok(())
}

fn node(options: &Options, client: &Client) -> NodeBuilder {
    let node = Node::builder(client.database()).node_types(&options.node_types);
    let node = options.node_name.as_deref().into_iter().fold(node, NodeBuilder::name);
    let node = options.grace.into_iter().fold(node, NodeBuilder::grace);
    let node = options.lease.into_iter().fold(node, NodeBuilder::lease);
    options.activity_connections.into_iter().fold(node, NodeBuilder::activity_connections)
}

/// "All addresses" is not one that a browser can open.
fn reachable(address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() { (Ipv4Addr::LOCALHOST, address.port()).into() } else { address }
}
