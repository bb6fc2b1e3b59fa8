"""Small cells and steps that the tests of the magics share."""

HELLO = '#include <stdio.h>\nint main() { puts("hello"); }\n'
SHOW_N = '#include <stdio.h>\nint main() { printf("%d\\n", N); }\n'
SHOW_VALUE = '#include <stdio.h>\nint value();\nint main() { printf("%d\\n", value()); }\n'


def ok(notebook, code, **options):
    result = notebook.run(code, **options)
    assert result.status == "ok", result
    return result


def refusal(notebook, code):
    result = notebook.run(code)
    assert result.ename == "UsageError", result
    return result.evalue


def save(notebook, group, name, text):
    return ok(notebook, f'%%cuda_group_save -n "{name}" -g "{group}"\n{text}')


def value_is(number):
    return f"int value() {{ return {number}; }}\n"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())
