//! guard FILE writes a pprof.

use pprof::protos::Message;
#[cfg(feature = "ours")]
use pyrometer as pprof;

fn main() {
    let path = std::env::args().nth(1).unwrap();
    measure::measure(
        || pprof::ProfilerGuard::new(measure::HZ.into()).unwrap(),
        |guard| {
            let profile = guard.report().build().unwrap().pprof().unwrap();
            std::fs::write(path, profile.encode_to_vec()).unwrap();
        },
    );
}
