//! Short runs of the harness, with short leases. Set `FAULTS_SEED` to try others.

use std::io::Write;
use std::process::Command;

fn run(arguments: &[&str]) {
    let seed = std::env::var("FAULTS_SEED").unwrap_or_else(|_| "1".into());
    let mut harness = Command::new(env!("CARGO_BIN_EXE_backroom-faults"));
    let output = harness.args(["run", "--lease", "1s", "--seed", &seed]).args(arguments).output().unwrap();
    println!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Earlier releases do not track prepared statements.
fn has_pgbouncer() -> bool {
    let Ok(output) = Command::new("pgbouncer").arg("--version").output() else { return false };
    let text = String::from_utf8_lossy(&output.stdout);
    text.split([' ', '.', '\n']).filter_map(|word| word.parse::<u32>().ok()).take(2).ge([1, 21])
}

#[test]
fn the_promises_hold_through_faults() {
    run(&[]);
}

#[test]
fn the_promises_hold_through_pgbouncer() {
    if has_pgbouncer() {
        run(&["--pooler", "--only", "kill,freeze,rolling-restart,database-crash,drop-replies,pooler-crash"]);
    } else {
        // Unlike `eprintln!`, this shows when the test passes.
        let note = b"skipped: no PgBouncer 1.21 or later was found. scripts/faults installs one.\n";
        std::io::stderr().write_all(note).unwrap();
    }
}
