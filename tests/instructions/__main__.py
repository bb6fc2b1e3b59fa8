"""
Run these in tests/. `record` needs a GPU of architecture sm_90, and no build of cucell.

    python3 -m instructions record
    python3 -m instructions check LIBRARY
    python3 -m instructions show FORM [LIBRARY]

LIBRARY is the path of libcucell-simulator.so. `check` names each form whose results differ from the
recorded ones. `show` prints that form's operands and results, from the GPU if there is no LIBRARY.
To find the values that differ, compare its output from two libraries, or from a library and a GPU.
"""

import sys

from . import answers
from .device import Device, valid
from .forms import Form, patterns


def record():
    forms = valid([Form(text) for texts in patterns().values() for text in texts])
    answers.write(Device().run(forms))


def check(library):
    words = answers.read()
    failures = 0
    for form, results in Device(library).run(list(words)):
        if difference := answers.difference(form, results, words[form]):
            print(f"{form.text}\n    {difference}")
            failures += 1
    print(f"{len(words) - failures} of {len(words)} forms agree")
    return failures > 0


def show(text, library=None):
    [(form, results)] = Device(library).run([Form(text)])
    inputs = form.values(form.inputs, form.input_bytes())
    outputs = form.values(form.results, results)
    for thread in range(form.threads):
        sides = (" ".join(f"{each[thread]:x}" for each in side) for side in (inputs, outputs))
        print(*sides, sep=" -> ")


commands = {"record": record, "check": check, "show": show}
if len(sys.argv) < 2 or sys.argv[1] not in commands:
    sys.exit(__doc__)
sys.exit(commands[sys.argv[1]](*sys.argv[2:]))
