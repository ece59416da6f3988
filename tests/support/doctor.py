"""Runs pyrometer doctor, and reads its report."""

import re
import subprocess

import pytest

from support.profiling import public_binary


class Findings(dict):
    """The text of each finding, from its verdict to its last remedy, by subject."""

    def __init__(self, done):
        self.status = done.returncode
        assert not done.stderr
        for line in done.stdout.splitlines():
            if match := re.fullmatch(r"(.{15})(ok|limited|refused|cause:|remedy:) +(.*)", line):
                if match[1].strip():
                    subject = match[1].strip()
                self[subject] = f"{self.get(subject, '')}{match[2]} {match[3]}\n"

    def works(self, subject):
        return not self[subject].startswith("refused")


def run(*command, **options):
    words = [str(word) for word in command]
    return Findings(subprocess.run(words, capture_output=True, text=True, timeout=240, **options))


def doctor(*args, **options):
    return run(public_binary(), "doctor", *args, **options)


def examine(pid):
    findings = doctor("--pid", pid)
    if not findings.works("access") or not findings.works("mode"):
        pytest.skip(findings["access"] + findings["mode"])
    return findings
