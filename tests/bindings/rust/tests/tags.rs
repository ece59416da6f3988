use std::collections::BTreeSet;
use std::future::Future;

use pyrometer::{tag, Kind, Options, Profiler, TagFuture, TagLayer};
use tracing::{info_span, Instrument};
use tracing_subscriber::layer::SubscriberExt;
use user::{alone, burn, through};

async fn steps() {
    for _ in 0..100 {
        burn(1);
        tokio::task::yield_now().await;
    }
}

async fn apples() {
    steps().await;
}

async fn pears() {
    steps().await;
}

async fn plain() {
    steps().await;
}

/// Returns, for each of those three, the sets of tags that its samples had.
fn tags_seen(threads: usize, work: impl Future) -> [Vec<String>; 3] {
    let _turn = alone();
    let profiler = Profiler::start(Options::from(Kind::Cpu).frequency(2000)).unwrap();
    let mut builder = match threads {
        1 => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    builder
        .worker_threads(threads)
        .build()
        .unwrap()
        .block_on(work);
    let profile = profiler.report().unwrap();
    ["tags::apples", "tags::pears", "tags::plain"].map(|name| {
        let sets = through(&profile, name).into_iter().map(|mut sample| {
            sample.tags.sort();
            let pairs = sample
                .tags
                .iter()
                .map(|(name, value)| format!("{name}={value}"));
            pairs.collect::<Vec<_>>().join(",")
        });
        sets.collect::<BTreeSet<_>>().into_iter().collect()
    })
}

#[test]
fn tasks_that_alternate_never_get_each_others_tags() {
    for threads in [1, 3] {
        let seen = tags_seen(threads, async {
            let inner = async { tokio::spawn(pears().in_current_tags()).await.unwrap() };
            let tasks = (
                tokio::spawn(apples().with_tags([("fruit", "apple")])),
                tokio::spawn(inner.with_tags([("fruit", "pear")])),
                tokio::spawn(plain()),
            );
            let _ = tokio::join!(tasks.0, tasks.1, tasks.2);
        });
        assert_eq!(seen, [["fruit=apple"], ["fruit=pear"], [""]]);
    }
}

#[test]
fn a_tag_that_a_tagged_future_adds_follows_it_and_may_end_out_of_order() {
    let own = async {
        let (first, _second) = (tag("a", "1"), tag("b", "2"));
        apples().await;
        drop(first);
        pears().await;
    };
    let seen = tags_seen(1, async {
        tokio::join!(own.with_tags([("c", "3")]), plain())
    });
    assert_eq!(seen, [["a=1,b=2,c=3"], ["b=2,c=3"], [""]]);
}

#[test]
fn spans_become_tags_with_the_chosen_fields_of_their_parents() {
    let layer = TagLayer::new().fields(&["route"]);
    let _default = tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));
    let request = info_span!("request", route = "/cart", user = 7);
    let (query, other) = (
        info_span!(parent: &request, "query"),
        info_span!("job", route = 1),
    );
    other.record("route", 2);
    let seen = tags_seen(1, async {
        tokio::join!(
            apples().instrument(query),
            pears().instrument(other),
            plain()
        )
    });
    assert_eq!(
        seen,
        [
            ["route=/cart,span_name=query"],
            ["route=2,span_name=job"],
            [""]
        ]
    );
}
