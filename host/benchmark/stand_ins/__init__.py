"""With `host.sim.board.broker`, this gives an emulated Pico a network. It runs on the board."""
