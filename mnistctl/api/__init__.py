"""The Python interface. It runs the commands' own code, and its keywords are the commands' options."""
