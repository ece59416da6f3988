//! One task holds a lock for 3 seconds while another waits. Prints both sides as folded stacks.

use std::time::Duration;

use pyrometer::sync::Mutex;
use pyrometer::{Format, Kind, Profiler};

static STOCK: Mutex<u32> = Mutex::const_new(0);

async fn restock() {
    let mut stock = STOCK.lock().await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    *stock += 1;
}

async fn sell() {
    *STOCK.lock().await -= 1;
}

#[tokio::main]
async fn main() -> pyrometer::Result<()> {
    let profiler = Profiler::start(Kind::Lock)?;
    tokio::join!(biased; restock(), sell());
    let profile = profiler.report()?;
    for side in ["delay", "holder_delay"] {
        let folded = profile.encode(Format::Folded, Some(side))?;
        println!("# {side}\n{}", String::from_utf8_lossy(&folded));
    }
    Ok(())
}
