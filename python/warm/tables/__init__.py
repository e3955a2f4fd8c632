"""Tables as people save them, read as batches of facts. docs/cli.md states the rules.

Every format is read as cells of text, and only the encoder's own columns are parsed further.
That is why one table gives one digest, whichever format it was saved in.
"""
