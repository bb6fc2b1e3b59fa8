"""Runs each form of PTX instruction on a GPU and on the simulator. __main__.py has the commands."""
