"""Bytes wherever they are: on disk, in archives, under compression, and on their way out."""
