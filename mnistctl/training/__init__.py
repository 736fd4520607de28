"""Feeding Python programs: `keywords` reads their arguments, and `Dataset` and `Loader` serve training loops."""
