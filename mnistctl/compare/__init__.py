"""Comparing data item by item, for `diff`, `stats` and `verify`.

`levels` puts pixels on one scale, and `items` reduces each image to a digest. `matching` finds equal digests, and
`near` finds near copies. `label_checks` compares classes, and tests whether labels belong to their images.
"""
