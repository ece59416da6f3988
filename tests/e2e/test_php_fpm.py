"""Pre-forked workers that serve short requests, and reuse their memory for other code each time."""

import re
import signal
from collections import Counter

import pytest
from support import fastcgi, profiling
from support.interpreters import Samples

PAGES = 8
WORK_SECONDS = 0.8

# The pages are alike but for one digit, so each one's names get the addresses of the last one's.
PAGE = """<?php
class Page{n} {{
    static function render{n}() {{
        return (function () {{ return work{n}(); }})();
    }}
}}
function work{n}() {{
    for ($i = $sum = 0; $i < 100000; $i++) $sum = ($sum * 31 + $i) % 65521;
    return $sum;
}}
function seconds() {{
    $used = getrusage();
    return $used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec']
        + ($used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec']) / 1e6;
}}
$start = seconds();
$sum = Page{n}::render{n}();
echo seconds() - $start;
"""
OPCACHE = {
    "no opcache": ["-d", "opcache.enable=0"],
    "opcache": ["-d", "opcache.enable=1", "-d", "opcache.file_update_protection=0"],
}


@pytest.fixture(scope="module", params=OPCACHE)
def served(request, php, reading_mode):
    """Gives the samples of a pool that was joined while it ran, and each page's own CPU time."""
    folder, seconds = profiling.open_folder(), Counter()
    pages = [folder / f"page{n}.php" for n in range(PAGES)]
    for n, page in enumerate(pages):
        page.write_text(PAGE.format(n=n))
    with fastcgi.pool(php.path, folder, *OPCACHE[request.param], lifetime=100) as pool:
        if not pool:
            pytest.skip("this PHP has no FastCGI server")
        output = folder / "profile.pb.gz"
        flags = ["--sample-rate", 2000, "-o", output, "--pid", pool.process.pid]
        run = profiling.start(reading_mode, "record", *flags)
        assert "recording in" in run.stderr.readline()
        while seconds.total() < WORK_SECONDS:
            for page in pages:
                seconds[page] += float(pool.request(page))
        run.send_signal(signal.SIGINT)
        stderr = run.communicate(timeout=240)[1]
        assert run.returncode == 0, stderr
    return Samples.of_pprof(output), seconds


def working(samples):
    return samples.where(lambda sample: any(re.match(r"work\d", name) for name in sample.names))


def test_no_page_gets_the_names_of_another(served):
    samples, seconds = served

    def is_right(sample):
        frames = [frame for frame in sample.frames if frame.file.endswith(".php")]
        n = frames[0].file[-5]
        names = ["{main}", f"Page{n}::render{n}", f"Page{n}::{{closure}}", f"work{n}"]
        places = [(frame.file[-9:], frame.line) for frame in frames[:3]]
        return [frame.name for frame in frames] == names and places == [
            (f"page{n}.php", line) for line in (17, 4, 4)
        ]

    assert working(samples).by(is_right)[True] > 0.995
    assert all(samples.through(f"work{n}") for n in range(len(seconds)))


def test_the_requests_time_arrives_with_names(served, reading_mode):
    samples, seconds = served
    # A reader that waits for a CPU misses requests, but BPF sees each at its own moment.
    assert working(samples).ns() / 1e9 > (0.9 if reading_mode == "bpf" else 0.5) * seconds.total()
    assert samples.through("[unknown]").ns() < 0.01 * samples.ns()
