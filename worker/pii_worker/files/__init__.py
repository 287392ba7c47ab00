"""Redacting files and pipes of any size: bytes to text, text to pieces, pieces to masked segments."""
