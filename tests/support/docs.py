"""The commands and Python examples of the README and the docs."""

import os
import re
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGE_PATHS = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def parse_page(path):
    return MarkdownIt().enable("table").parse(path.read_text("utf-8"))


def list_examples(page_path):
    """Return the language and the code of each shell command and each Python block, in order."""
    examples = []
    for token in parse_page(page_path):
        if token.type == "fence" and token.info == "python":
            examples.append(("python", token.content))
        elif token.type == "fence" and token.info == "sh":
            lines = re.sub(r"\s*\\\n\s*", " ", token.content).splitlines()
            examples += [("sh", re.sub(r"\s+#.*", "", line)) for line in lines]
    return examples


def run_example(language, code, directory, **environment):
    """Run an example in `directory`, and return its standard output."""
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        [sys.executable if language == "python" else "bash", "-c", code],
        cwd=directory,
        env={**os.environ, "PATH": search_path, **environment},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, f"{code}\n{result.stderr}"
    return result.stdout
