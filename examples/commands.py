"""Learns shell commands from a few lines of history, and writes the ones that it never saw."""

import shlex
import tempfile
from pathlib import Path

import warm

HISTORY = {
    "install": [
        (
            {"goal": "install", "tool": "apt", "package": "jq"},
            "sudo apt update && sudo apt install -y jq",
        ),
        (
            {"goal": "install", "tool": "dnf", "package": "git"},
            "sudo dnf update && sudo dnf install -y git",
        ),
    ],
    "remove": [
        ({"goal": "remove", "tool": "apt", "package": "nano"}, "sudo apt remove nano"),
        ({"goal": "remove", "tool": "dnf", "package": "jq"}, "sudo dnf remove jq"),
    ],
    "clone": [
        ({"url": "git@lab:site.git", "into": "site"}, "git clone git@lab:site.git site"),
        ({"url": "git@lab:api.git", "into": "api"}, "git clone git@lab:api.git api"),
        (
            {"url": "git@lab:api.git", "into": "old", "tag": "v1.2"},
            "git clone git@lab:api.git old -b v1.2",
        ),
    ],
    "logs": [
        ({"pod": "web-0", "space": "prod", "by": "ada"}, "kubectl logs -n prod web-0 --tail 50"),
        ({"pod": "db-1", "space": "test", "by": "bo"}, "kubectl logs -n test db-1 --tail 50"),
    ],
}
REQUESTS = [
    {"goal": "install", "tool": "zypper", "package": "ripgrep"},
    {"goal": "remove", "tool": "yum", "package": "vim"},
    {"url": "git@lab:docs.git", "into": "docs"},
    {"url": "git@lab:docs.git", "into": "draft", "tag": "v3"},
    {"pod": "cache-2", "space": "stage", "by": "cy"},
    {"goal": "upgrade", "tool": "apt", "package": "jq"},
    {"pod": "cache-2"},
]


def main() -> None:
    shell = warm.MnemonicCollection()
    for family, lines in HISTORY.items():
        examples = [(situation, shlex.split(line)) for situation, line in lines]
        shell.learn_many(family, examples)
        print(f"{family}: the examples can be dropped: {shell.regenerates(examples)}")

    with tempfile.TemporaryDirectory() as folder:
        shell.save(Path(folder, "shell.warm"))
        shell = warm.load(Path(folder, "shell.warm"))

    for request in REQUESTS:
        command = shell.derive(request)
        print(f"\n{request}\n  {'it does not know' if command is None else ' '.join(command)}")


if __name__ == "__main__":
    main()
