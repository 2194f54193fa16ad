"""The parts of tests/bench/requests."""
