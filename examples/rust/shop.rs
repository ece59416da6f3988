//! Profiles two tagged tasks into a server: shop [URL]

use std::hint::black_box;
use std::time::{Duration, Instant};

use pyrometer::{profiler_backend, Kind, Options, PyroscopeAgent, TagFuture};

async fn work(each: Duration) {
    for _ in 0..200 {
        let started = Instant::now();
        while started.elapsed() < each {
            black_box(vec![1_u8; 4096].iter().map(|&n| u64::from(n)).sum::<u64>());
        }
        tokio::task::yield_now().await;
    }
}

async fn search() {
    work(Duration::from_millis(1)).await;
}

async fn checkout() {
    work(Duration::from_millis(3)).await;
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> pyrometer::Result<()> {
    let url = std::env::args().nth(1);
    let agent = PyroscopeAgent::builder(
        url.as_deref().unwrap_or("http://localhost:4040"),
        "rust-shop",
    )
    .backend(profiler_backend(Options::from(Kind::Cpu).frequency(1000)))
    .backend(profiler_backend(Kind::Heap))
    .build()?
    .start()?;
    tokio::join!(
        search().with_tags([("route", "search")]),
        checkout().with_tags([("route", "checkout")]),
    );
    agent.stop()?.shutdown();
    Ok(())
}
