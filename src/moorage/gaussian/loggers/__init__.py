"""What the readings say of their own loggers: their errors, their faults, and which of them to believe."""
