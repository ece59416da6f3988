"""manual.py BINARY SHARE writes the man page and shells' completions, from the binary's help."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FLAG = re.compile(r"  (?:-\w, )?(--[\w-]+) ('[^']*'|[A-Z][^ ]*)? *(.*)")


@dataclass
class Command:
    words: list[str]
    synopsis: str
    description: str
    flags: list[tuple[str, str, str]]  # name, value and help
    choices: dict[str, str]  # for the next word, with their help


def read_commands(binary: str, words: list[str]) -> Iterator[Command]:
    text = subprocess.check_output([binary, *words, "--help"], text=True)
    about, _, listed = text.partition("\nFlags:\n")
    usage, _, description = about[about.index("Usage: ") :].partition("\n")
    synopsis = usage.removeprefix("Usage: ")
    has_choices = not words or (len(words) == 1 and re.match(r"\w+ \w+ \w+\|\w+\|", synopsis))
    choices = (
        dict(re.findall(r"^  ([a-z]+)\b.*?  +(\S.*)", description, re.M)) if has_choices else {}
    )
    flags = [(m[1], m[2] or "", m[3]) for m in map(FLAG.match, listed.splitlines()) if m]
    yield Command(words, synopsis, description.strip("\n"), flags, choices)
    for choice in choices:
        if choice != "version":
            yield from (
                c for c in read_commands(binary, [*words, choice]) if c.synopsis != synopsis
            )


def roff(text: str) -> str:
    return re.sub(r"^([.'])", r"\\&\1", text.replace("\\", "\\e").replace("-", "\\-"), flags=re.M)


def man_page(commands: list[Command], version: str) -> Iterator[str]:
    yield f'.TH PYROMETER 1 "" "{version}" "User Commands"'
    yield ".SH NAME\npyrometer \\- continuous profiler"
    yield f".SH SYNOPSIS\n{roff(commands[0].synopsis)}"
    yield ".SH DESCRIPTION\nPyrometer shows where programs spend CPU time, memory and waiting time."
    yield "The manual is in /usr/share/doc/pyrometer.\n.SH COMMANDS"
    for command in commands[1:]:
        yield f".SS {roff(command.synopsis)}\n.nf\n{roff(command.description)}\n.fi"
        for name, value, text in command.flags:
            yield f".TP\n\\fB{roff(name)}\\fR \\fI{roff(value)}\\fR\n{roff(text)}"
    yield ".SH ENVIRONMENT\nEach flag can also be a variable:"
    yield roff("--log-level is PYROMETER_LOG_LEVEL or PYROSCOPE_LOG_LEVEL.")


def cases(commands: list[Command]) -> Iterator[str]:
    """For bash and zsh. They match the words so far, and the longest comes first."""
    for command in sorted(commands, key=lambda each: -len(each.words)):
        before = " ".join(command.words)
        if command.choices:
            yield f"    {shlex.quote(before)}) next='{' '.join(command.choices)}' ;;"
        if before:
            flags = " ".join(name for name, _, _ in command.flags)
            yield f"    '{before}' | '{before} '*) [[ $word != -* ]] || next='{flags}' ;;"


def bash(commands: list[Command]) -> Iterator[str]:
    yield '_pyrometer() {\n    local word=${COMP_WORDS[COMP_CWORD]} next=""'
    yield '    case "${COMP_WORDS[*]:1:COMP_CWORD-1}" in'
    yield from cases(commands)
    yield '    esac\n    mapfile -t COMPREPLY < <(compgen -W "$next" -- "$word")\n}'
    yield "complete -o default -F _pyrometer pyrometer pyroscope"


def zsh(commands: list[Command]) -> Iterator[str]:
    yield '#compdef pyrometer pyroscope\nlocal word=$words[CURRENT] next=""'
    yield 'case "${words[2,CURRENT-1]}" in'
    yield from cases(commands)
    yield "esac\nif [[ -n $next ]]; then compadd -- ${=next}; else _files; fi"


def fish(commands: list[Command]) -> Iterator[str]:
    for command in commands:
        seen = [f"__fish_seen_subcommand_from {word}" for word in command.words]
        unchosen = f"not __fish_seen_subcommand_from {' '.join(command.choices)}"
        for choice, text in command.choices.items():
            condition = "; and ".join([*seen, unchosen])
            yield f"complete -c pyrometer -n '{condition}' -f -a {choice} -d {shlex.quote(text)}"
        for name, value, text in command.flags:
            option = f"-l {name[2:]}{' -r' if value else ''}"
            condition = "; and ".join(seen)
            yield f"complete -c pyrometer -n '{condition}' {option} -d {shlex.quote(text)}"


def main(binary: str, share: Path) -> None:
    commands = list(read_commands(binary, []))
    version = subprocess.check_output([binary, "version"], text=True).strip()
    files = {
        "man/man1/pyrometer.1": man_page(commands, version),
        "bash-completion/completions/pyrometer": bash(commands),
        "zsh/vendor-completions/_pyrometer": zsh(commands),
        "fish/vendor_completions.d/pyrometer.fish": fish(commands),
    }
    for name, lines in files.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
