"""The operations behind the commands and the Python interface. They print nothing."""
