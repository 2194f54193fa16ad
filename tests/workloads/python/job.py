"""A job so short that its process has often ended before its last samples are read."""
import os

first, last = lambda: sum(range(200000)), lambda: sum(range(200000))
first()
last()
os._exit(0)
