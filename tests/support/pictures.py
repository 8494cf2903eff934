from hashlib import sha256


def png(seed="", size=0):
    """Enough of a PNG for libfx, which reads only the signature."""
    return (b"\x89PNG\r\n\x1a\n" + f"pixels {seed}".encode()).ljust(size, b"\0")


def image(data, **more):
    return {"type": "image", "data": data, **more}


def name_of(data):
    return sha256(data).hexdigest()
