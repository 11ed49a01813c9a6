"""GIF's blocks."""

_IMAGE, _END = b",", b";"


def gif_table_bytes(flags: int) -> int:
    """Return the size of the colour table that these flags announce."""
    return 6 << (flags & 7) if flags & 0x80 else 0


def gif_blocks(data: bytes) -> tuple[bytes, list[bytes], bytes]:
    """Return the header with its colours, the blocks, and what follows the last."""
    start = 13 + gif_table_bytes(data[10])
    header, size = data[:start], len(data)
    blocks: list[bytes] = []
    while start < size:
        if data.startswith(_END, start):
            return header, [*blocks, _END], data[start + 1 :]
        if data[start] == 0:  # Some encoders end a block twice.
            start += 1
            continue
        if data.startswith(_IMAGE, start):
            end = start + 11 + gif_table_bytes(int.from_bytes(data[start + 9 : start + 10]))
        elif data.startswith(b"!", start):
            end = start + 2
        else:
            raise ValueError("a block is damaged")
        while end < size and (length := data[end]):
            end += length + 1
        blocks.append(data[start : end + 1])
        start = end + 1
    return header, blocks, b""


def gif_payload(blocks: bytes) -> bytes:
    """Join a run of sub-blocks, each of which opens with its length."""
    parts, start = [], 0
    while start < len(blocks):
        parts.append(blocks[start + 1 : start + 1 + blocks[start]])
        start += blocks[start] + 1
    return b"".join(parts)
