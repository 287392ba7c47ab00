"""What Office and OpenDocument files share. They are ZIP archives of XML parts, which are edited in place.

    archive -> the format's own reader -> sweep of all that is left -> Document -> edits -> archive

A format's reader takes the texts whose meaning it knows, such as paragraphs and cells, and puts them in a
`Contents`, each with a way to write it back. `sweep` then takes every text that nobody claimed, so a part
that is new to us is still read. A part that cannot be read is named and left out. `package` runs the steps.
"""
