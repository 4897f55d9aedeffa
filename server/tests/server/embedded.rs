//! The embedded database.

use backroom_testkit::until;
use nix::sys::signal::Signal;

use crate::support::*;

async fn sql(backroom: &Backroom, statement: &str) -> String {
    backroom.output(&["psql", "-XAtqc", statement]).await
}

#[tokio::test]
async fn it_is_durable_private_shared_by_commands_and_stops_with_the_last() {
    let scratch = tempfile::tempdir().unwrap();
    // Too long for a socket's path, and with characters that a shell or a setting would split on.
    let folder = scratch.path().join(format!("it's, {}", "long ".repeat(20)).trim());
    let backroom = Backroom("BACKROOM_DATA_DIR", folder.to_str().unwrap().to_owned());
    let is_running = || folder.join("postgres/postmaster.pid").exists();

    let settings = "select current_setting('fsync'), current_setting('synchronous_commit'), current_setting('is_superuser'), inet_server_port()";
    assert_eq!(sql(&backroom, settings).await, "on|on|off|");
    assert!(!is_running());

    let (first, second) = tokio::join!(backroom.serve(&[]), backroom.serve(&[]));
    sql(&backroom, "create table kept as select 7 as n").await;
    first.signal(Signal::SIGTERM);
    assert_eq!(first.exit_code().await, Some(0));
    assert!(is_running());
    assert_eq!(second.get("/readyz").send().await.unwrap().status(), 200);

    second.signal(Signal::SIGKILL);
    until("the server has stopped", async || !is_running()).await;
    assert_eq!(sql(&backroom, "table kept").await, "7");
    assert_eq!(
        backroom.output(&["--demo", "psql", "-XAtqc", "select to_regclass('kept') is null"]).await,
        "t"
    );
}
