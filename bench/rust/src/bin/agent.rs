//! agent URL uploads its profile.

#[cfg(feature = "ours")]
use {pyrometer as pyroscope, pyrometer as pyroscope_pprofrs};

use pyroscope::PyroscopeAgent;
use pyroscope_pprofrs::{pprof_backend, PprofConfig};

fn main() {
    let url = std::env::args().nth(1).unwrap();
    let backend = pprof_backend(PprofConfig::new().sample_rate(measure::HZ.into()));
    let builder = PyroscopeAgent::builder(url.as_str(), "measured").backend(backend);
    measure::measure(
        || builder.build().unwrap().start().unwrap(),
        |agent| agent.stop().unwrap().shutdown(),
    );
}
