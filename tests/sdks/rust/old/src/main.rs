//! The shop under the last SDK that sent folded text.

#[path = "../../src/work.rs"]
mod work;

use pyroscope::PyroscopeAgent;
use pyroscope_pprofrs::{pprof_backend, PprofConfig};

fn main() -> pyroscope::Result<()> {
    let (url, budget) = work::arguments();
    let agent = PyroscopeAgent::builder(url.as_str(), "shop")
        .backend(pprof_backend(PprofConfig::new().sample_rate(100)))
        .tags(vec![("region", "eu-west")])
        .build()?
        .start()?;
    let (add_tag, remove_tag) = agent.tag_wrapper();
    work::serve(budget, add_tag, remove_tag)?;
    agent.stop()?.shutdown();
    Ok(())
}
