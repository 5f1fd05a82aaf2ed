"""The default codec: predict each reading, quantise what is left, and range-code it.

Everything that a decoder computes is integer arithmetic, so that all machines agree to the last bit.
docs/reference/packets.md specifies it.
"""
