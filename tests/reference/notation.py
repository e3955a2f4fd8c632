"""The operators and byte strings that the pages are written in."""

from blake3 import blake3


def towards_zero(a, b):
    """a ÷ b, for a positive b."""
    return a // b if a >= 0 else -(-a // b)


def ilog2(n):
    return n.bit_length() - 1


def pow2(n):
    return 1 << max(n - 1, 0).bit_length()


def u32(n):
    return n.to_bytes(4, "little")


def u64(n):
    return n.to_bytes(8, "little")


def sized(data):
    return u32(len(data)) + data


def pack_bits(numbers, width):
    """Numbers end to end in `width` bits each, filling bytes from the lowest bit."""
    digits = "".join(f"{n:0{width}b}" for n in reversed(numbers))
    return int(digits, 2).to_bytes((width * len(numbers) + 7) // 8, "little")


def hashed(purpose, data, length=32):
    """H(purpose, data), or more of its extended output."""
    return blake3(b"warm/" + purpose.encode() + b"\0" + data).digest(length)


class Reader:
    """Takes bytes apart again, from the front."""

    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def take(self, count):
        if self.at + count > len(self.data):
            raise ValueError("the bytes end too soon")
        self.at += count
        return self.data[self.at - count : self.at]

    def rest(self):
        return self.take(len(self.data) - self.at)

    def byte(self):
        return self.take(1)[0]

    def u64(self):
        return int.from_bytes(self.take(8), "little")

    def bits(self, count, width):
        """The numbers that `pack_bits` was given."""
        total = count * width
        digits = f"{int.from_bytes(self.take((total + 7) // 8), 'little'):0{total}b}"[::-1]
        return [int("0" + digits[i * width : (i + 1) * width][::-1], 2) for i in range(count)]

    def sized(self):
        return self.take(int.from_bytes(self.take(4), "little"))
