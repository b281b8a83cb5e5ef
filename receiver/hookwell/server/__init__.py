"""The receiver: the delivery port, the control port, and the work behind them."""
