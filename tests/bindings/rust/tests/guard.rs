//! Code as it is written for the crate pprof.

use pprof::protos::Message;
use pyrometer as pprof;
use user::{alone, assert_near, burn, cpu_time};

fn busy_function() {
    let end = cpu_time() + std::time::Duration::from_millis(400);
    while cpu_time() < end {}
}

fn count_in(report: &pprof::Report, name: &str) -> f64 {
    let has_it = |frames: &pprof::Frames| {
        frames
            .frames
            .iter()
            .flatten()
            .any(|f| f.name().contains(name))
    };
    report
        .data
        .iter()
        .filter(|(frames, _)| has_it(frames))
        .map(|(_, n)| *n as f64)
        .sum()
}

#[test]
fn a_report_has_the_kernels_total_with_names_lines_and_libc() {
    let _turn = alone();
    let guard = pprof::ProfilerGuard::new(1000).unwrap();
    let before = cpu_time();
    busy_function();
    let used = cpu_time() - before;
    let report = guard.report().build().unwrap();
    assert_near(
        count_in(&report, "busy_function"),
        1000. * used.as_secs_f64(),
        0.03,
    );
    assert!(count_in(&report, "clock_gettime") > 0.);
    let mut symbols = report
        .data
        .keys()
        .flat_map(|frames| frames.frames.iter().flatten());
    let symbol = symbols
        .find(|symbol| symbol.name() == "guard::busy_function")
        .unwrap();
    assert!(symbol.filename().ends_with("guard.rs") && (8..=9).contains(&symbol.lineno()));
    assert!(format!("{report:?}").contains("FRAME: guard::busy_function -> "));
    assert_eq!(report.timing.frequency, 1000);
}

#[test]
fn edited_frames_reach_the_flame_graph_and_the_pprof() {
    let _turn = alone();
    let guard = pprof::ProfilerGuardBuilder::default()
        .frequency(500)
        .build()
        .unwrap();
    burn(100);
    let report = guard
        .report()
        .frames_post_processor(|frames| frames.thread_name = "<pool>".into())
        .build()
        .unwrap();
    let mut options = pprof::flamegraph::Options::default();
    options.title = "Tuesday".into();
    let (mut svg, mut content) = (Vec::new(), Vec::new());
    report
        .flamegraph_with_options(&mut svg, &mut options)
        .unwrap();
    let svg = String::from_utf8(svg).unwrap();
    assert!(svg.contains("&lt;pool&gt;") && svg.contains("user::burn") && svg.contains("Tuesday"));
    report.pprof().unwrap().encode(&mut content).unwrap();
    let text = String::from_utf8_lossy(&content);
    assert!(text.contains("<pool>") && text.contains("nanoseconds"));
    assert!(content.ends_with(&[12 << 3, 0x80, 0x89, 0x7a])); // a period of 2 ms
}

#[test]
fn an_unresolved_report_gets_its_names_later() {
    let _turn = alone();
    let guard = pprof::ProfilerGuard::new(1000).unwrap();
    busy_function();
    let report = guard.report().build_unresolved().unwrap();
    drop(guard);
    let mut frames = report.data.keys().flat_map(|stack| &stack.frames);
    assert!(!frames.any(|frame| frame.name.contains("busy_function")));
    assert_near(
        count_in(&report.resolve().unwrap(), "busy_function"),
        400.,
        0.1,
    );
}

#[test]
fn a_blocklisted_library_keeps_its_time_but_not_its_frames() {
    let _turn = alone();
    let builder = pprof::ProfilerGuardBuilder::default().frequency(1000);
    let guard = builder.blocklist(&["libc", "vdso"]).build().unwrap();
    while cpu_time().as_millis() < 300 {}
    assert!(count_in(&guard.report().build().unwrap(), "[blocklisted]") > 100.);
}

#[test]
fn a_bad_frequency_is_an_error() {
    for hz in [-1, 0, 10_001] {
        let error = pprof::ProfilerGuard::new(hz).unwrap_err();
        assert!(matches!(error, pprof::Error::Invalid(cause) if cause.contains("1 to 10,000")));
    }
}

#[test]
fn criterion_writes_a_flame_graph_for_a_benchmark() {
    use pprof::criterion::{Output, PProfProfiler};
    let _turn = alone();
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("criterion");
    let _ = std::fs::remove_dir_all(&folder);
    criterion::Criterion::default()
        .with_profiler(PProfProfiler::new(1000, Output::Flamegraph(None)))
        .output_directory(&folder)
        .profile_time(Some(std::time::Duration::from_secs(1)))
        .bench_function("burn", |bencher| bencher.iter(|| burn(1)));
    let svg = std::fs::read_to_string(folder.join("burn/profile/flamegraph.svg")).unwrap();
    assert!(svg.contains("user::burn"));
}
