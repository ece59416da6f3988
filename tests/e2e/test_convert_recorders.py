"""convert reads what the real recorders write, and counts as their own tools do."""

import json
import re
import shutil
import subprocess
from collections import Counter

import pytest
from support import pyrometer

# It ends once the recorder has seen it, however slow the machine is.
JAVA = """
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import jdk.jfr.consumer.RecordingStream;
import jdk.jfr.Recording;

public class Shop {
    static volatile long sink;
    static final AtomicInteger seen = new AtomicInteger();

    static void spin() {
        for (int goal = seen.get() + 5; seen.get() < goal; ) sink++;
    }

    public static void main(String[] args) throws Exception {
        try (var file = new Recording(); var stream = new RecordingStream()) {
            file.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(20));
            file.enable("jdk.ThreadPark").withStackTrace().withoutThreshold();
            file.enable("jdk.ActiveSetting");
            stream.onEvent("jdk.ExecutionSample", event -> seen.incrementAndGet());
            file.start();
            LockSupport.parkNanos(5_000_000);
            stream.startAsync(); // this begins a second chunk
            spin();
            file.dump(Path.of(args[0]));
        }
    }
}
"""


def run(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"no {command[0]} on PATH")
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout


def self_values(path, sample_type):
    values = Counter()
    text = pyrometer("convert", path, "-o", "-", "--sample-type", sample_type).stdout
    for line in text.splitlines():
        stack, count = line.rsplit(" ", 1)
        values[stack.split(";")[-1]] += int(count)
    return values


def test_a_recording_by_the_jdk_gives_the_events_that_its_own_tool_lists(tmp_path):
    source, path = tmp_path / "Shop.java", tmp_path / "shop.jfr"
    source.write_text(JAVA)
    if not shutil.which("jfr"):
        pytest.skip("no JDK on PATH")
    run("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", source, path)
    assert path.read_bytes().count(b"FLR\0") >= 2
    kinds = "jdk.ExecutionSample,jdk.ThreadPark"
    listed = json.loads(
        run("jfr", "print", "--json", "--stack-depth", "1", "--events", kinds, path)
    )
    samples, parks = Counter(), []
    for event in listed["recording"]["events"]:
        if not (trace := event["values"]["stackTrace"]):
            continue
        if event["type"] == "jdk.ThreadPark":
            parts = re.findall(r"([\d.]+)([MS])", event["values"]["duration"])
            parks.append(sum(float(n) * {"M": 60e9, "S": 1e9}[unit] for n, unit in parts))
        else:
            samples[(trace["frames"][0]["method"] or {}).get("name", "[unknown]")] += 20_000_000
    ours = Counter()
    for name, nanoseconds in self_values(path, "cpu").items():
        ours[name.rpartition(".")[2]] += nanoseconds
    assert ours == samples != {}
    assert sum(self_values(path, "block_contentions").values()) == len(parks)
    assert sum(self_values(path, "block_delay").values()) == pytest.approx(sum(parks), rel=1e-3)


def test_a_profile_by_node_gives_every_sample_to_its_function(tmp_path):
    program = "function spin() { while (process.cpuUsage().user < 2e5) for (let i = 1e6; i--; ); }"
    run("node", "--cpu-prof", f"--cpu-prof-dir={tmp_path}", "-e", f"{program} spin()")
    (path,) = tmp_path.glob("*.cpuprofile")
    listed = json.loads(path.read_text())
    names = {node["id"]: node["callFrame"]["functionName"] for node in listed["nodes"]}
    samples = Counter(names[node] for node in listed["samples"])
    ours = self_values(path, "samples")
    assert sum(ours.values()) == len(listed["samples"]) > 0
    assert all(ours[name] == count for name, count in samples.items() if name.isidentifier())


@pytest.mark.parametrize("graphs", [["-g"], []], ids=["call graphs", "leaves"])
def test_the_text_of_perf_gives_every_sample_and_its_period(tmp_path, graphs):
    data, path = tmp_path / "perf.data", tmp_path / "perf.txt"
    program = ["sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"]
    try:
        run("perf", "record", "-N", "-B", "-e", "cpu-clock:u", *graphs, "-o", data, *program)
    except subprocess.CalledProcessError as failure:
        pytest.skip(f"perf cannot record here: {failure.stderr}")
    periods = [
        int(n) for n in re.findall(r"\d+", run("perf", "script", "-i", data, "-F", "period"))
    ]
    path.write_text(run("perf", "script", "-i", data, "--header"))
    assert sum(self_values(path, "samples").values()) == len(periods) > 0
    assert sum(self_values(path, "cpu").values()) == sum(periods)
