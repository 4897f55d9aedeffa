//! Waiting for a condition. The deadline is generous, as it only decides how soon a failure shows.

use std::fmt::Debug;
use std::time::{Duration, Instant};

const DEADLINE: Duration = Duration::from_secs(60);

pub async fn until_equal<T: PartialEq + Debug>(what: &str, expected: T, mut actual: impl AsyncFnMut() -> T) {
    let start = Instant::now();
    loop {
        let actual = actual().await;
        if actual == expected {
            return;
        }
        assert!(start.elapsed() < DEADLINE, "{what}: expected {expected:?}, and it is still {actual:?}");
        tokio::time::sleep(Duration::from_millis(10).max(start.elapsed() / 50)).await;
    }
}

pub async fn until(what: &str, condition: impl AsyncFnMut() -> bool) {
    until_equal(what, true, condition).await;
}
