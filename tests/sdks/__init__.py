"""One small program, the shop, in each language that has a stock Pyroscope SDK."""
