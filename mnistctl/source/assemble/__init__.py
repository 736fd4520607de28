"""The last step of opening a source: from a layout to data. It reads what was decided, and guesses nothing."""
