"""What every toolchain uses to ask for the outcome of each test, and to read the answer."""
