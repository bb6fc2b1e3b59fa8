c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "cuda"

# nbgrader has a stub only for the languages that it knows. This one fails its tests.
c.ClearSolutions.code_stub = {"cpp": "#error Replace this line with your code."}

# A submission's answers come from its notebook, never from files that an earlier run saved.
c.CourseDirectory.ignore = [".ipynb_checkpoints", "cuda_groups", "feedback"]

# This covers compiling too. The test cells stop an endless loop much sooner, with --timeout.
c.Execute.timeout = 120
