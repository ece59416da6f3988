//! The shop under today's SDK.

mod work;

use pyroscope::backend::{pprof_backend, BackendConfig, PprofConfig};
use pyroscope::pyroscope::PyroscopeAgentBuilder;

fn main() -> pyroscope::Result<()> {
    let (url, budget) = work::arguments();
    let backend = pprof_backend(PprofConfig::default(), BackendConfig::default());
    let agent = PyroscopeAgentBuilder::new(url, "shop", 100, "pyroscope-rs", "2.1.5", backend)
        .tags(vec![("region", "eu-west")])
        .build()?
        .start()?;
    let (add_tag, remove_tag) = agent.tag_wrapper();
    work::serve(budget, add_tag, remove_tag)?;
    agent.stop()?.shutdown();
    Ok(())
}
