"""What the tests of whole folders share."""

MAIL = "maria.keller@fastmail.com"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
