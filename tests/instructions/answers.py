"""
The GPU's answers. Each pattern of forms.txt is followed by a word for each of its forms: a
checksum of exact results, the whole of approximate ones, or "-" if ptxas rejects the form.
"""

import base64
import textwrap
import zlib
from pathlib import Path

from .bounds import outside_bounds
from .forms import Form, patterns

PATH = Path(__file__).resolve().parent.parent / "fixtures/instruction_answers.txt"
REJECTED = "-"


def word_for(form, results):
    if form.is_approximate:
        return base64.b64encode(zlib.compress(results, 9)).decode()
    return f"{zlib.crc32(results):08x}"


def write(results_of_forms):
    words = {form.text: word_for(form, results) for form, results in results_of_forms}
    lines = []
    for pattern, texts in patterns().items():
        row = [words.get(text.removeprefix("~"), REJECTED) for text in texts]
        assert set(row) != {REJECTED}, f"ptxas rejects every form of {pattern}"
        wrapped = textwrap.wrap(" ".join(row), 96, break_long_words=False, break_on_hyphens=False)
        lines += [pattern, *(f"    {line}" for line in wrapped)]
    PATH.write_text("\n".join(lines) + "\n")


def read():
    """The word of each valid form."""
    rows = [line.split("\t") for line in PATH.read_text().replace("\n    ", "\t").splitlines()]
    recorded = {pattern: " ".join(lines).split() for pattern, *lines in rows}
    found = {}
    for pattern, texts in patterns().items():
        assert pattern in recorded, f"record the answers again, for {pattern}"
        words = zip(texts, recorded[pattern], strict=True)
        found |= {Form(text): word for text, word in words if word != REJECTED}
    return found


def difference(form, results, word):
    """None if the results agree with the GPU's."""
    if not form.is_approximate:
        return None if word_for(form, results) == word else "the results differ from the GPU's"
    return next(outside_bounds(form, results, zlib.decompress(base64.b64decode(word))), None)
