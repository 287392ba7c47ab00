"""Redacting files and pipes of any size: which are read, how each is opened, masked and written."""
